import type { Database } from "./database.ts";

export interface Group {
  source: string;
  id: string;
  /** Who may talk there. An empty list admits nobody. */
  allow: string[];
  requireMention: boolean;
}

export class GroupTable {
  constructor(private readonly db: Database) {}

  save(group: Group): void {
    this.db.run("replace into groups values (?, ?, ?)", group.source, group.id, JSON.stringify(group));
  }

  find(source: string, id: string): Group | undefined {
    const row = this.db.get<{ rules: string }>("select rules from groups where source = ? and id = ?", source, id);
    return row && JSON.parse(row.rules);
  }

  all(): Group[] {
    return this.db
      .all<{ rules: string }>("select rules from groups order by source, id")
      .map(({ rules }) => JSON.parse(rules));
  }

  remove(source: string, id: string): boolean {
    return this.db.run("delete from groups where source = ? and id = ?", source, id).changes > 0;
  }
}
