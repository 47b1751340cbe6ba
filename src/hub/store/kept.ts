import type { Database } from "./database.ts";

/** Small JSON values, such as a source's cursor. */
export class KeptTable {
  constructor(private readonly db: Database) {}

  get(owner: string, key: string): unknown {
    const row = this.db.get<{ value: string }>("select value from kept where owner = ? and key = ?", owner, key);
    return row && JSON.parse(row.value);
  }

  all(owner: string): [key: string, value: unknown][] {
    return this.db
      .all<{ key: string; value: string }>("select key, value from kept where owner = ?", owner)
      .map(({ key, value }) => [key, JSON.parse(value)]);
  }

  /** Undefined removes it. */
  set(owner: string, key: string, value: unknown): void {
    if (value === undefined) this.db.run("delete from kept where owner = ? and key = ?", owner, key);
    else this.db.run("replace into kept values (?, ?, ?)", owner, key, JSON.stringify(value));
  }
}
