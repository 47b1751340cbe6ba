import { timingSafeEqual } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { DAY, MINUTE } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Core } from "../core.ts";
import { hashToken, newToken } from "./senders.ts";

export const SIGN_IN_MS = 30 * DAY;
const LINK_MS = 10 * MINUTE;

export interface SignIn {
  id: string;
  browser: string;
  at: number;
}

type Stored = SignIn & { hash: string };

/** Browsers that may use the console. A one-time link becomes a cookie, of which only a hash is kept. */
export class SignIns {
  /** When each unused link expires, by the hash of its code. */
  readonly #links = new Map<string, number>();

  constructor(private readonly core: Core) {}

  newLinkCode(): string {
    const code = newToken();
    this.#links.set(hashToken(code).toString("hex"), this.core.now() + LINK_MS);
    return code;
  }

  /** The cookie's value, unless the link is used, expired or made up. */
  async redeem(code: string, browser: string): Promise<string | undefined> {
    const key = hashToken(code).toString("hex");
    const isValid = (this.#links.get(key) ?? 0) > this.core.now();
    this.#links.delete(key);
    if (!isValid) return undefined;
    const token = newToken();
    const signIn = {
      id: key.slice(0, 8),
      browser: excerpt(browser, 150),
      at: this.core.now(),
      hash: hashToken(token).toString("hex"),
    };
    await this.#save("console", `Signed in a browser as ${signIn.id}.`, (all) => [...all, signIn]);
    return token;
  }

  identify(token: string | undefined): string | undefined {
    const given = hashToken(token ?? "");
    return this.#all().find(({ hash }) => timingSafeEqual(Buffer.from(hash, "hex"), given))?.id;
  }

  list(): SignIn[] {
    return this.#all().map(({ id, browser, at }) => ({ id, browser, at }));
  }

  /** "all" also ends the links that have not been used. */
  revoke(id: string, by: string): Promise<void> {
    if (id === "all") this.#links.clear();
    else if (!this.list().some((each) => each.id === id))
      throw new Refusal("not-found", `There is no sign-in ${id}. See: switchboard console list`);
    return this.#save(by, `Revoked the console sign-in ${id}.`, (all) =>
      all.filter((each) => id !== "all" && each.id !== id),
    );
  }

  #all(): Stored[] {
    const stored = (this.core.kept.get(":hub", "sign-ins") ?? []) as Stored[];
    return stored.filter(({ at }) => this.core.now() - at < SIGN_IN_MS);
  }

  #save(by: string, detail: string, change: (all: Stored[]) => Stored[]): Promise<void> {
    const { db, kept, audit, signals } = this.core;
    return db.write(() => {
      kept.set(":hub", "sign-ins", change(this.#all()));
      audit.add("access", by, detail);
      db.afterCommit(() => signals.emit("access"));
    });
  }
}
