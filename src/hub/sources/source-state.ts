import type { Database, Tx } from "../db/index.ts";

/** The small JSON values that sources save, such as cursors. */
export class SourceState {
  constructor(private readonly db: Database) {}

  load(source: string, key: string): unknown {
    const sql = "select value from source_state where source = ? and key = ? and ifnull(expires_at > ?, true)";
    const json = this.db.value<string>(sql, source, key, this.db.now());
    return json && JSON.parse(json);
  }

  /** Undefined removes it. */
  save(tx: Tx, source: string, key: string, value: unknown, keepMs?: number): void {
    const expiresAt = keepMs === undefined ? null : this.db.now() + keepMs;
    if (value === undefined) tx.run("delete from source_state where source = ? and key = ?", source, key);
    else tx.run("replace into source_state values (?, ?, ?, ?)", source, key, JSON.stringify(value), expiresAt);
  }

  prune(tx: Tx): void {
    tx.run("delete from source_state where expires_at <= ?", this.db.now());
  }
}
