import type { Database, Tx } from "../db/index.ts";

/** The delivery and message ids already handled, so that a repeat has no effect. */
export class KnownKeyTable {
  constructor(private readonly db: Database) {}

  find(source: string, key: string): { eventId: string | null } | undefined {
    const sql = "select event_id as eventId from known_keys where key = ? and expires_at > ?";
    return this.db.get(sql, JSON.stringify([source, key]), this.db.now());
  }

  add(tx: Tx, source: string, key: string, eventId: string | null, keepMs: number): void {
    tx.run("replace into known_keys values (?, ?, ?)", JSON.stringify([source, key]), eventId, this.db.now() + keepMs);
  }

  /** Forgets a source's keys, or those of them that start with `prefix`. */
  forget(tx: Tx, source: string, prefix = ""): void {
    const start = JSON.stringify([source, prefix]).slice(0, -2);
    tx.run("delete from known_keys where key >= ?1 and key < ?1 || char(1114111)", start);
  }

  prune(tx: Tx, limit: number): number {
    const sql = "delete from known_keys where key in (select key from known_keys where expires_at < ? limit ?)";
    return tx.run(sql, this.db.now(), limit).changes;
  }
}

/**
 * SQL that holds for the row of `events` whose sender gave it this delivery id. A webhook's key is `delivery ID`, perhaps
 * with a word after it. As JSON, such a longer key sorts before the bare one.
 */
export function cameAsDelivery(id: string): string {
  return `events.id in (select event_id from known_keys
    where key between json_array(source, 'delivery ' || ${id} || ' ') and json_array(source, 'delivery ' || ${id}))`;
}
