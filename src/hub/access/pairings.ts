import { randomBytes } from "node:crypto";
import { HOUR, notFound } from "../../base/index.ts";
import type { Database, Tx } from "../db/index.ts";

/** What a stranger's direct message gets: a code, or silence. "disabled" shuts out everyone. */
export const POLICIES = ["pairing", "allowlist", "disabled"] as const;
export type Policy = (typeof POLICIES)[number];

export interface Pairing {
  code: string;
  source: string;
  person: string;
  name: string | null;
  /** How many times this person has written while the code was valid. */
  asked: number;
  expiresAt: number;
}

const SELECT = "select code, source, person, name, asked, expires_at as expiresAt from pairings where expires_at > ?";

/** Each stranger has a code of their own, and no cap on the total lets anyone use up another's chance for long. */
export class PairingTable {
  constructor(private readonly db: Database) {}

  ask(tx: Tx, source: string, person: string, name: string | null): Pairing | undefined {
    tx.run("delete from pairings where expires_at <= ?", this.db.now());
    const sql =
      "insert into pairings values (?, ?, ?, ?, 1, ?) on conflict (source, person) do update set asked = asked + 1";
    tx.run(sql, randomBytes(3).toString("hex"), source, person, name, this.db.now() + HOUR);
    return this.of(source, person);
  }

  of(source: string, person: string): Pairing | undefined {
    return this.db.all<Pairing>(`${SELECT} and source = ? and person = ?`, this.db.now(), source, person)[0];
  }

  find(code: string): Pairing {
    const [pairing] = this.db.all<Pairing>(`${SELECT} and code = ?`, this.db.now(), code.trim().toLowerCase());
    if (pairing) return pairing;
    throw notFound(`The code ${code} is not waiting. Codes last an hour; a new message to the bot gets a new one.`);
  }

  latest(): Pairing[] {
    return this.db.all(`${SELECT} order by expires_at desc limit 50`, this.db.now());
  }

  remove(tx: Tx, source: string, person: string): void {
    tx.run("delete from pairings where source = ? and person = ?", source, person);
  }
}
