import { DAY, MINUTE, notFound } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import { OWNER } from "../../sources/web/source.ts";
import { readJson, type Tx } from "../db/index.ts";
import type { HomeParts } from "../home/layer.ts";
import type { Access } from "./access.ts";
import { parseChatId } from "./chat-id.ts";
import { hashToken, newToken } from "./people.ts";
import { type Actor, asAccount, OWNER_AT_CONSOLE } from "./principal.ts";

export const SIGN_IN_MS = 30 * DAY;
const LINK_MS = 10 * MINUTE;

export interface SignIn {
  id: string;
  /** The id of the web chat's account that it acts as. */
  account: string;
  browser: string;
  at: number;
}

export function describeSignIn({ id, account, browser }: Omit<SignIn, "at">): string {
  return `${account} (${nameBrowser(browser)}, sign-in ${id})`;
}

/** Browsers that may use the console. A one-time link becomes a cookie and a key. Only a hash of both is kept. */
export class SignIns {
  /** The unused links, by the hashes of their codes. */
  readonly #links = new Map<string, { account: string; expiresAt: number }>();

  constructor(private readonly uses: Pick<HomeParts, "db" | "settings" | "now"> & { access: Access }) {
    // Otherwise they would work again for whoever is next given that name.
    uses.access.onRemoval.add((tx, chat) => {
      const { source, place } = parseChatId(chat);
      if (source !== uses.settings.webSource) return;
      tx.run("delete from sign_ins where account = ?", place.id);
      for (const [key, { account }] of this.#links) if (account === place.id) this.#links.delete(key);
    });
  }

  newLinkCode(account = OWNER): string {
    const code = newToken();
    this.#links.set(hashToken(code), { account, expiresAt: this.uses.now() + LINK_MS });
    return code;
  }

  /** What the browser must keep, unless the link is used, expired or made up. */
  async redeem(code: string, browser: string): Promise<{ cookie: string; key: string } | undefined> {
    const { db, settings, access, now } = this.uses;
    const hash = hashToken(code);
    // The link is looked up in the transaction, since a removal may be waiting ahead of it.
    return db.write((tx) => {
      const { account = "", expiresAt = 0 } = this.#links.get(hash) ?? {};
      this.#links.delete(hash);
      if (expiresAt <= now()) return undefined;
      const [id, cookie, key] = [hash.slice(0, 8), newToken(), newToken() + this.#keyEnding(account)];
      tx.run("delete from sign_ins where at <= ?", now() - SIGN_IN_MS);
      const userAgent = JSON.stringify(excerpt(browser, 300));
      tx.run("insert into sign_ins values (?, ?, ?, ?, ?)", id, hashToken(cookie + key), userAgent, now(), account);
      const by = account === OWNER ? OWNER_AT_CONSOLE : asAccount({ source: settings.webSource ?? "", id: account });
      access.record(tx, by, `Signed in ${describeSignIn({ id, account, browser })}.`);
      return { cookie, key };
    });
  }

  identify(token: string): SignIn | undefined {
    return this.#current("and token_hash = ?", hashToken(token))[0];
  }

  find(id: string): SignIn | undefined {
    return this.#current("and id = ?", id)[0];
  }

  list(): SignIn[] {
    return this.#current("order by at");
  }

  /** "all" also ends the links that have not been used. */
  revoke(tx: Tx, id: string, by: Actor): void {
    const signIn = this.find(id);
    if (id === "all") this.#links.clear();
    else if (!signIn) throw notFound(`There is no sign-in ${id}. See: switchboard console list`);
    tx.run("delete from sign_ins where id = ?1 or ?1 = 'all'", id);
    this.uses.access.record(tx, by, `Signed out ${signIn ? describeSignIn(signIn) : "every browser"}.`);
  }

  /** By it the page knows whose drafts to open before it has reached the hub. Each holder of a name has their own. */
  #keyEnding(account: string): string {
    if (account === OWNER) return "";
    const sql = "select added_at from people where source = ? and id = ?";
    const addedAt = this.uses.db.value<number>(sql, this.uses.settings.webSource ?? "", account);
    return `.${Buffer.from(`${account} ${addedAt}`).toString("base64url")}`;
  }

  #current(rest: string, ...params: string[]): SignIn[] {
    const sql = `select id, account, browser, at from sign_ins where at > ? ${rest}`;
    const rows = this.uses.db.all<SignIn>(sql, this.uses.now() - SIGN_IN_MS, ...params);
    return rows.map((signIn) => ({ ...signIn, browser: readJson<string>(signIn.browser) ?? "" }));
  }
}

/** The first match counts, since browsers also name those that they descend from. */
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrom|CriOS/, Safari: /AppleWebKit/ };
const PHONES = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/ };
const SYSTEMS = { ...PHONES, Windows: /Windows/, macOS: /Macintosh/, ChromeOS: /CrOS/, Linux: /Linux/ };

/** Such as "Safari on iPhone". */
export function nameBrowser(userAgent: string): string {
  const [browser = "An unknown browser", system] = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  return system ? `${browser} on ${system}` : browser;
}
