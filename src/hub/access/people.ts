import { hash, randomBytes } from "node:crypto";
import { matchesGlob } from "../../base/index.ts";
import { type Database, readJson, type Tx } from "../db/index.ts";

export type Role = "member" | "approver";

/** One account that has access. */
export interface Person {
  source: string;
  id: string;
  name: string | null;
  role: Role;
  /** The human behind it, in lowercase. A quorum counts these, and not accounts. */
  person?: string | null;
  /** The only sessions and projects that they may talk to, see and approve for. `*` is a wildcard. */
  sessions?: string[] | null;
}

export const accountOf = ({ source, id }: Pick<Person, "source" | "id">): string => `${source}:${id}`;

/** Whether their limit, if they have one, lets them reach the session or project of this name. */
export function mayReach(sessions: readonly string[] | null | undefined, name: string): boolean {
  return !sessions || sessions.some((pattern) => matchesGlob(pattern, name));
}

type Stored = Omit<Person, "sessions"> & { sessions: string | null; tokenHash: string | null };
type Cache = { people: Map<string, Person>; byToken: Map<string, string> };

/** The table is small and is read for every message, so it is also kept in memory. */
export class PeopleTable {
  #cache?: Cache;

  constructor(private readonly db: Database) {}

  /** A name, token, person or limit that is left out stays as it was. Null removes a person or a limit. */
  save(tx: Tx, given: Person, tokenHash: string | null = null): void {
    const before = this.find(given.source, given.id);
    const { source, id, name, role, person = before?.person, sessions = before?.sessions } = given;
    tx.run(
      `insert into people (source, id, name, role, token_hash, added_at, person, sessions)
       values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) on conflict (source, id)
       do update set name = coalesce(?3, name), role = ?4, token_hash = coalesce(?5, token_hash), person = ?7, sessions = ?8`,
      ...[source, id, name, role, tokenHash, tx.now(), person ?? null, sessions ? JSON.stringify(sessions) : null],
    );
    this.#changed(tx);
  }

  find(source: string, id: string): Person | undefined {
    return this.#load().people.get(accountOf({ source, id }));
  }

  all(): Person[] {
    return [...this.#load().people.values()];
  }

  /** Looking up a hash tells a guesser nothing about the token, so this need not take constant time. */
  idWithToken(token: string): string | undefined {
    return this.#load().byToken.get(hashToken(token));
  }

  remove(tx: Tx, source: string, id: string): boolean {
    this.#changed(tx);
    return tx.run("delete from people where source = ? and id = ?", source, id).changes > 0;
  }

  #changed(tx: Tx): void {
    this.#cache = undefined;
    tx.onRollback(() => {
      this.#cache = undefined;
    });
  }

  #load(): Cache {
    if (this.#cache) return this.#cache;
    const cache: Cache = { people: new Map(), byToken: new Map() };
    const columns = "source, id, name, role, person, sessions, token_hash as tokenHash";
    const rows = this.db.all<Stored>(`select ${columns} from people order by source, id`);
    for (const { tokenHash, person, sessions, ...account } of rows) {
      // A damaged limit admits them to nothing, rather than to everything.
      const limit = sessions ? (readJson<string[]>(sessions) ?? []) : undefined;
      cache.people.set(accountOf(account), { ...account, person: person ?? undefined, sessions: limit });
      if (tokenHash) cache.byToken.set(tokenHash, account.id);
    }
    this.#cache = cache;
    return cache;
  }
}

/** Only this is ever stored of a token. */
export const hashToken = (token: string): string => hash("sha256", token, "hex");

export const newToken = (): string => `swb_${randomBytes(24).toString("base64url")}`;
