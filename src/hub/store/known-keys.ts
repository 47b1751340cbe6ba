import type { Clock } from "../../base/units.ts";
import type { Database } from "./database.ts";

/** The delivery and message ids already handled, so that a repeat has no effect. */
export class KnownKeyTable {
  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {}

  find(source: string, key: string): { eventId: string | null } | undefined {
    const sql = "select event_id as eventId from known_keys where key = ? and expires_at > ?";
    return this.db.get(sql, JSON.stringify([source, key]), this.now());
  }

  add(source: string, key: string, eventId: string | null, keepMs: number): void {
    this.db.run(
      "replace into known_keys values (?, ?, ?)",
      JSON.stringify([source, key]),
      eventId,
      this.now() + keepMs,
    );
  }

  forget(source: string): void {
    const prefix = `[${JSON.stringify(source)}`;
    this.db.run("delete from known_keys where key > ? and key < ?", `${prefix},`, `${prefix}-`);
  }

  prune(limit: number): number {
    const sql = "delete from known_keys where key in (select key from known_keys where expires_at < ? limit ?)";
    return this.db.run(sql, this.now(), limit).changes;
  }
}
