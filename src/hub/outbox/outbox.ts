import { randomUUID } from "node:crypto";
import { Changes } from "../../base/index.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { Button } from "../../sources/source.ts";
import type { Passage } from "../../text/passage.ts";
import { isMailbox, sourceOfChat, sqlIsWithin } from "../access/index.ts";
import { readJson, type Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";
import type { StoredFile } from "../home/file-folder.ts";
import type { HomeParts } from "../home/layer.ts";

type OutboxKind = "reply" | "notice" | "report" | "progress" | "pairing" | "prompt" | "closing";
type OutboxState = "pending" | "sent" | "failed" | "cancelled";

export interface OutboxBody {
  passages: Passage[];
  /** Copies in the hub's file folder. */
  files?: StoredFile[];
  replyTo?: string;
  buttons?: Button[];
  silent?: boolean;
  from?: SessionRef;
  /** The run that it reports on. */
  run?: number;
  /** Several sessions were running, so the message says which one it comes from. */
  named?: boolean;
  /** The key of an earlier message that this one updates. If that one never went out, neither does this. */
  replaces?: string;
  /** What the earlier message becomes where it can be edited. Default: `passages`. */
  inPlace?: Passage[];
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

export interface NewMessage extends Pick<OutboxRow, "chat" | "kind" | "body"> {
  /** A message is added once for each key. Default: a new one. */
  key?: string;
  prompt?: number;
  /** The ids of the events that it answers. */
  answers?: readonly string[];
}

const DAMAGED_BODY: OutboxBody = { passages: [{ text: "(A message for you was damaged in the hub's database.)" }] };

/** Everything that goes out to a chat is stored here first. */
export class Outbox {
  /** By chat, after a message for it was added or changed state. */
  readonly changes = new Changes();
  /** A listener runs in the transaction that gives up on a message. */
  readonly onFailure = new Set<(tx: Tx, row: OutboxRow) => void>();

  constructor(private readonly uses: Pick<HomeParts, "db" | "settings">) {}

  /** Whether the hub's own words reach this chat. A thread on a forge gets only Claude's replies. */
  takesNotices(chat: string): boolean {
    const entry = this.uses.settings.sourceEntry(sourceOfChat(chat));
    return !(entry && manifestOf(entry).repliesOnly);
  }

  post(tx: Tx, { key = randomUUID(), chat, kind, body, prompt, answers = [] }: NewMessage): void {
    // On a platform the earlier message may be on its way this moment, so there it is the sender that checks.
    if (body.replaces && isMailbox(chat) && this.find(body.replaces)?.state !== "sent") return;
    tx.run(
      `insert or ignore into outbox (key, chat, kind, state, body, prompt, is_fetched, created_at)
       values (?, ?, ?, 'pending', ?, ?, ?, ?)`,
      ...[key, chat, kind, JSON.stringify(body), prompt ?? null, Number(isMailbox(chat)), tx.now()],
    );
    const link = "insert or ignore into answers select value, outbox.id from json_each(?), outbox where outbox.key = ?";
    if (answers.length > 0) tx.run(link, JSON.stringify(answers), key);
    tx.afterCommit(() => this.changes.announce(chat));
  }

  /** Posts a word from the hub itself. */
  notify(tx: Tx, chat: string, text: string, more?: Partial<Omit<NewMessage, "chat" | "body">>): void {
    this.post(tx, { chat, kind: "notice", body: { passages: [{ text }] }, ...more });
  }

  mark(tx: Tx, row: OutboxRow, state: OutboxState, error: string | null = null): void {
    tx.run("update outbox set state = ?, error = ? where id = ?", state, error, row.id);
    if (state === "failed") for (const listener of this.onFailure) listener(tx, { ...row, state, error });
    tx.afterCommit(() => this.changes.announce(row.chat));
  }

  setSent(tx: Tx, id: number, sent: OutboxRow["sent"]): void {
    tx.run("update outbox set progress = ? where id = ?", JSON.stringify(sent), id);
  }

  /** Deletes what a later holder of the chat's name could fetch, be sent, or see through an update of it. */
  forgetChat(tx: Tx, chat: string): void {
    const couldReach = "is_fetched or state = 'pending' or kind in ('prompt', 'progress')";
    tx.run(`delete from outbox where ${sqlIsWithin("chat")} and (${couldReach})`, chat);
  }

  find(key: string): OutboxRow | undefined {
    return this.#select("where key = ?", key)[0];
  }

  pending(chat: string, limit: number): OutboxRow[] {
    return this.#select(
      "indexed by outbox_pending where state = 'pending' and chat = ? order by id limit ?",
      chat,
      limit,
    );
  }

  after(chat: string, limit: number, afterId: number): OutboxRow[] {
    return this.#select("where chat = ? and id > ? order by id limit ?", chat, afterId, limit);
  }

  about(prompt: number): OutboxRow[] {
    return this.#select("where prompt = ? order by id", prompt);
  }

  answering(eventId: string, limit = -1, afterId = 0): OutboxRow[] {
    const where = "where id in (select outbox_id from answers where event_id = ?) and id > ? order by id limit ?";
    return this.#select(where, eventId, afterId, limit);
  }

  eventsAnsweredBy(id: number): string[] {
    const sql = "select event_id as id from answers where outbox_id = ?";
    return this.uses.db.all<{ id: string }>(sql, id).map((row) => row.id);
  }

  latestIn(state: OutboxState, limit: number): OutboxRow[] {
    return this.#select("where state = ? order by created_at desc limit ?", state, limit);
  }

  lastId(): number {
    return this.uses.db.value<number>("select max(id) from outbox") ?? 0;
  }

  pendingChats(): { chat: string; n: number }[] {
    const sql =
      "select chat, count(*) as n from outbox indexed by outbox_pending where state = 'pending' group by chat";
    return this.uses.db.all(sql);
  }

  /** When the oldest message was made that a platform has yet to take. */
  oldestUnsent(): number | undefined {
    return this.uses.db.value("select min(created_at) from outbox where state = 'pending' and not is_fetched");
  }

  /** What a platform has yet to take stays until it is sent or has failed. What lies unread in a mailbox does not. */
  prune(tx: Tx, before: number, limit: number): number {
    const old = `select id from outbox where state in ('pending', 'sent', 'failed', 'cancelled') and created_at < ?
      and (state != 'pending' or is_fetched) limit ?`;
    return tx.run(`delete from outbox where id in (${old})`, before, limit).changes;
  }

  #select(where: string, ...params: (string | number)[]): OutboxRow[] {
    type Stored = Omit<OutboxRow, "body" | "sent"> & { body: string; sent: string | null };
    const columns = "id, key, chat, kind, state, body, prompt, progress as sent, error, created_at as createdAt";
    return this.uses.db.all<Stored>(`select ${columns} from outbox ${where}`, ...params).map((row) => ({
      ...row,
      body: readJson<OutboxBody>(row.body) ?? DAMAGED_BODY,
      sent: readJson<OutboxRow["sent"]>(row.sent) ?? [],
    }));
  }
}
