import type { Ticket } from "../../sources/federation.ts";
import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import type { Tx } from "../db/transaction.ts";

type Claim = Ticket & { id: string };

/** What a worker must remember about the events that it has taken from other hubs. */
export class ClaimTable {
  constructor(private readonly db: Database) {}

  all(source: string): Claim[] {
    return this.#select("source = ?", source);
  }

  among(source: string, eventIds: Iterable<string>): Claim[] {
    const ids = JSON.stringify([...eventIds]);
    return this.#select("source = ? and event_id in (select value from json_each(?))", source, ids);
  }

  save(tx: Tx, source: string, eventId: string, ticket: Ticket): void {
    tx.run("replace into claims values (?, ?, ?)", source, eventId, JSON.stringify(ticket));
  }

  remove(tx: Tx, source: string, eventId: string): void {
    tx.run("delete from claims where source = ? and event_id = ?", source, eventId);
  }

  /** Where a chat's replies go, and its latest event. */
  replyRoute(chat: string): { results: string; eventId: string } | undefined {
    const sql = "select results, event_id as eventId from reply_routes where chat = ?";
    return this.db.all<{ results: string; eventId: string }>(sql, chat)[0];
  }

  saveReplyRoute(tx: Tx, chat: string, results: string, eventId: string): void {
    tx.run("replace into reply_routes values (?, ?, ?)", chat, results, eventId);
  }

  #select(where: string, ...params: string[]): Claim[] {
    return this.db
      .all<{ id: string; ticket: string }>(`select event_id as id, ticket from claims where ${where}`, ...params)
      .flatMap(({ id, ticket }) => {
        const whole = readJson<Ticket>(ticket);
        return whole ? { ...whole, id } : [];
      });
  }
}
