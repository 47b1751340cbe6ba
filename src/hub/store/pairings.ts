import { randomBytes } from "node:crypto";
import { type Clock, HOUR } from "../../base/units.ts";
import type { Database } from "./database.ts";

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

/** Each stranger has a code of their own, and there is no cap, so nobody can use up another's chance. */
export class PairingTable {
  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {}

  ask(source: string, person: string, name: string | null): Pairing | undefined {
    this.db.run("delete from pairings where expires_at <= ?", this.now());
    this.db.run(
      "insert into pairings values (?, ?, ?, ?, 1, ?) on conflict (source, person) do update set asked = asked + 1",
      ...[randomBytes(3).toString("hex"), source, person, name, this.now() + HOUR],
    );
    return this.db.all<Pairing>(`${SELECT} and source = ? and person = ?`, this.now(), source, person)[0];
  }

  find(code: string): Pairing | undefined {
    return this.db.all<Pairing>(`${SELECT} and code = ?`, this.now(), code)[0];
  }

  latest(): Pairing[] {
    return this.db.all(`${SELECT} order by expires_at desc limit 50`, this.now());
  }

  remove(source: string, person: string): void {
    this.db.run("delete from pairings where source = ? and person = ?", source, person);
  }
}
