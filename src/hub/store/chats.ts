import type { Database } from "./database.ts";

/** Enough about a session to find it, or its successor, after it has gone. */
export interface SessionRef {
  id: string;
  name: string;
  project: string;
}

export interface ChatRow {
  /** Chosen with /use. */
  picked?: SessionRef;
  /** The session that last took part. */
  last?: SessionRef;
  /** What the chat was last told about why it waits, so that it is told once. */
  noted?: string;
}

export class ChatTable {
  constructor(private readonly db: Database) {}

  get(id: string): ChatRow {
    const row = this.db.get<Record<keyof ChatRow, string | null>>("select * from chats where id = ?", id);
    const read = <Value>(json?: string | null): Value | undefined => (json ? JSON.parse(json) : undefined);
    return { picked: read(row?.picked), last: read(row?.last), noted: read(row?.noted) };
  }

  set<Field extends keyof ChatRow>(id: string, field: Field, value: ChatRow[Field]): void {
    const sql = `insert into chats (id, ${field}) values (?1, ?2) on conflict do update set ${field} = ?2`;
    this.db.run(sql, id, JSON.stringify(value) ?? null);
  }
}
