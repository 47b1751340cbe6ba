import type { Clock } from "../../base/units.ts";
import type { Database } from "./database.ts";

export type Role = "member" | "approver";

export interface Person {
  source: string;
  id: string;
  name: string | null;
  role: Role;
}

const SELECT = "select source, id, name, role from people";

export class PeopleTable {
  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {}

  /** A name or token that is left out stays as it was. */
  save({ source, id, name, role }: Person, tokenHash: string | null = null): void {
    this.db.run(
      `insert into people values (?1, ?2, ?3, ?4, ?5, ?6) on conflict (source, id)
       do update set name = coalesce(?3, name), role = ?4, token_hash = coalesce(?5, token_hash)`,
      ...[source, id, name, role, tokenHash, this.now()],
    );
  }

  roleOf(source: string, id: string): Role | undefined {
    return this.db.get<Person>("select role from people where source = ? and id = ?", source, id)?.role;
  }

  all(): Person[] {
    return this.db.all(`${SELECT} order by source, id`);
  }

  tokenHashes(source: string): { id: string; hash: string }[] {
    return this.db.all("select id, token_hash as hash from people where source = ? and token_hash is not null", source);
  }

  remove(source: string, id: string): boolean {
    return this.db.run("delete from people where source = ? and id = ?", source, id).changes > 0;
  }
}
