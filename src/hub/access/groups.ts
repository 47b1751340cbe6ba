import { type Database, readJson, type Tx } from "../db/index.ts";

export interface Group {
  source: string;
  id: string;
  /** Who may talk there. An empty list admits nobody. */
  allow: string[];
  requireMention: boolean;
}

export class GroupTable {
  constructor(private readonly db: Database) {}

  save(tx: Tx, group: Group): void {
    tx.run("replace into groups values (?, ?, ?)", group.source, group.id, JSON.stringify(group));
  }

  find(source: string, id: string): Group | undefined {
    return readJson(this.db.value<string>("select rules from groups where source = ? and id = ?", source, id));
  }

  all(): Group[] {
    const rows = this.db.all<{ rules: string }>("select rules from groups order by source, id");
    return rows.flatMap(({ rules }) => readJson<Group>(rules) ?? []);
  }

  /** Follows a group to the new id that its platform gave it. False if the group has no access. */
  move(tx: Tx, source: string, from: string, to: string): boolean {
    const group = this.find(source, from);
    if (!group) return false;
    if (!this.find(source, to)) this.save(tx, { ...group, id: to });
    this.remove(tx, source, from);
    tx.run("replace into moved_groups values (?, ?, ?)", source, from, to);
    return true;
  }

  currentId(source: string, id: string): string {
    return this.db.value<string>("select new_id from moved_groups where source = ? and old_id = ?", source, id) ?? id;
  }

  remove(tx: Tx, source: string, id: string): boolean {
    return tx.run("delete from groups where source = ? and id = ?", source, id).changes > 0;
  }
}
