import type { Clock } from "../../base/units.ts";
import type { Button } from "../../sources/source.ts";
import type { Passage } from "../../text/passage.ts";
import type { SessionRef } from "./chats.ts";
import type { Database } from "./database.ts";

export type OutboxKind = "reply" | "notice" | "pairing" | "prompt" | "closing";
export type OutboxState = "pending" | "sent" | "failed" | "cancelled";

export interface OutboxBody {
  passages: Passage[];
  /** Copies in the hub's file folder. */
  files?: { path: string; name: string }[];
  replyTo?: string;
  buttons?: Button[];
  silent?: boolean;
  from?: SessionRef;
  /** Several sessions were running, so the message says which one it comes from. */
  named?: boolean;
}

export interface OutboxRow {
  id: number;
  key: string;
  chat: string;
  kind: OutboxKind;
  state: OutboxState;
  body: OutboxBody;
  prompt: number | null;
  /** The platform's id for each part that has gone out. */
  sent: (string | null)[];
  error: string | null;
  createdAt: number;
}

export type NewOutboxRow = Pick<OutboxRow, "key" | "chat" | "kind" | "body"> & { prompt?: number };

export class OutboxTable {
  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {}

  /** Does nothing if the key is known. */
  insert({ key, chat, kind, body, prompt }: NewOutboxRow): void {
    this.db.run(
      "insert or ignore into outbox (key, chat, kind, state, body, prompt, created_at) values (?, ?, ?, 'pending', ?, ?, ?)",
      ...[key, chat, kind, JSON.stringify(body), prompt ?? null, this.now()],
    );
  }

  linkToEvent(key: string, eventId: string): void {
    this.db.run("insert or ignore into answers select ?, id from outbox where key = ?", eventId, key);
  }

  setState(id: number, state: OutboxState, error: string | null = null): void {
    this.db.run("update outbox set state = ?, error = ? where id = ?", state, error, id);
  }

  setSent(id: number, sent: OutboxRow["sent"]): void {
    this.db.run("update outbox set progress = ? where id = ?", JSON.stringify(sent), id);
  }

  find(key: string): OutboxRow | undefined {
    return this.#select("where key = ?", key)[0];
  }

  pending(chat: string, limit: number, afterId = 0): OutboxRow[] {
    const where = "indexed by outbox_pending where state = 'pending' and chat = ? and id > ? order by id limit ?";
    return this.#select(where, chat, afterId, limit);
  }

  after(chat: string, limit: number, afterId: number): OutboxRow[] {
    return this.#select("where chat = ? and id > ? order by id limit ?", chat, afterId, limit);
  }

  about(prompt: number): OutboxRow[] {
    return this.#select("where prompt = ? order by id", prompt);
  }

  answering(eventId: string): OutboxRow[] {
    return this.#select("where id in (select outbox_id from answers where event_id = ?) order by id", eventId);
  }

  eventsAnsweredBy(id: number): string[] {
    return this.db
      .all<{ id: string }>("select event_id as id from answers where outbox_id = ?", id)
      .map((row) => row.id);
  }

  latestIn(state: OutboxState, limit: number): OutboxRow[] {
    return this.#select("where state = ? order by created_at desc limit ?", state, limit);
  }

  lastId(): number {
    return this.db.get<{ id: number | null }>("select max(id) as id from outbox")?.id ?? 0;
  }

  pendingChats(): { chat: string; n: number }[] {
    return this.db.all(
      "select chat, count(*) as n from outbox indexed by outbox_pending where state = 'pending' group by chat",
    );
  }

  /** When the oldest message was made that a platform has yet to take. `mailboxes` is the source that sends none. */
  oldestUnsent(mailboxes: string): number | undefined {
    const sql = "select min(created_at) as at from outbox where state = 'pending' and chat not glob ?";
    return this.db.get<{ at: number | null }>(sql, `${mailboxes}:*`)?.at ?? undefined;
  }

  /** What a platform has yet to take stays until it is sent or has failed. What lies unread in a mailbox does not. */
  prune(before: number, limit: number, mailboxes: string): number {
    const old = `select id from outbox where state in ('pending', 'sent', 'failed', 'cancelled') and created_at < ?
      and (state != 'pending' or chat glob ?) limit ?`;
    return this.db.run(`delete from outbox where id in (${old})`, before, `${mailboxes}:*`, limit).changes;
  }

  #select(where: string, ...params: (string | number)[]): OutboxRow[] {
    type Stored = Omit<OutboxRow, "body" | "sent"> & { body: string; sent: string | null };
    const columns = "id, key, chat, kind, state, body, prompt, progress as sent, error, created_at as createdAt";
    return this.db
      .all<Stored>(`select ${columns} from outbox ${where}`, ...params)
      .map((row) => ({ ...row, body: JSON.parse(row.body), sent: JSON.parse(row.sent ?? "[]") }));
  }
}
