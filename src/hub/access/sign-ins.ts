import { Refusal } from "../../base/errors.ts";
import { type Clock, DAY, MINUTE } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import type { Tx } from "../db/transaction.ts";
import type { Access } from "./access.ts";
import { type Actor, OWNER_AT_CONSOLE } from "./principal.ts";
import { hashToken, newToken } from "./tokens.ts";

export const SIGN_IN_MS = 30 * DAY;
const LINK_MS = 10 * MINUTE;

export interface SignIn {
  id: string;
  browser: string;
  at: number;
}

/** Browsers that may use the console. A one-time link becomes a cookie and a key. Only a hash of both is kept. */
export class SignIns {
  /** When each unused link expires, by the hash of its code. */
  readonly #links = new Map<string, number>();

  constructor(private readonly uses: { db: Database; access: Access; now: Clock }) {}

  newLinkCode(): string {
    const code = newToken();
    this.#links.set(hashToken(code), this.uses.now() + LINK_MS);
    return code;
  }

  /** What the browser must keep, unless the link is used, expired or made up. */
  async redeem(code: string, browser: string): Promise<{ cookie: string; key: string } | undefined> {
    const { db, access, now } = this.uses;
    const key = hashToken(code);
    const isValid = (this.#links.get(key) ?? 0) > now();
    this.#links.delete(key);
    if (!isValid) return undefined;
    const [id, secrets] = [key.slice(0, 8), { cookie: newToken(), key: newToken() }];
    await db.write((tx) => {
      tx.run("delete from sign_ins where at <= ?", now() - SIGN_IN_MS);
      tx.run(
        "insert into sign_ins values (?, ?, ?, ?)",
        id,
        hashToken(secrets.cookie + secrets.key),
        JSON.stringify(excerpt(browser, 150)),
        now(),
      );
      access.record(tx, OWNER_AT_CONSOLE, `Signed in a browser as ${id}.`);
    });
    return secrets;
  }

  identify(token: string | undefined): string | undefined {
    const sql = "select id from sign_ins where token_hash = ? and at > ?";
    return this.uses.db.get<{ id: string }>(sql, hashToken(token ?? ""), this.uses.now() - SIGN_IN_MS)?.id;
  }

  list(): SignIn[] {
    return this.uses.db
      .all<SignIn>("select id, browser, at from sign_ins where at > ? order by at", this.uses.now() - SIGN_IN_MS)
      .map((signIn) => ({ ...signIn, browser: readJson<string>(signIn.browser) ?? "" }));
  }

  /** "all" also ends the links that have not been used. */
  revoke(tx: Tx, id: string, by: Actor): void {
    const { changes } = tx.run("delete from sign_ins where id = ?1 or ?1 = 'all'", id);
    if (id === "all") this.#links.clear();
    else if (changes === 0) throw new Refusal("not-found", `There is no sign-in ${id}. See: switchboard console list`);
    this.uses.access.record(tx, by, `Revoked the console sign-in ${id}.`);
  }
}
