import { Changes } from "../../base/index.ts";
import type { Attachment } from "../../sources/source.ts";
import { sqlIsWithin } from "../access/index.ts";
import { type Database, readJson, type Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";

/** It has a `path` once it is in the hub's file folder. */
export type KeptAttachment = Attachment & { path?: string };

interface MessageBody {
  text: string;
  name?: string;
  attachments?: KeptAttachment[];
  /** The session that wrote it. */
  from?: SessionRef;
  /** Its first line only names that session. */
  isLabelled?: boolean;
  /** It is a prompt or a notice, and none of Claude's business. */
  byHub?: boolean;
  /** The prompt that it shows. */
  prompt?: number;
  /** It is a report, which Claude may read when someone quotes it. */
  isReport?: boolean;
  replyTo?: string;
  reaction?: string;
  edited?: boolean;
  eventId?: string;
  /** When it was written, where the platform says. */
  sentAt?: number;
}

export interface Message extends MessageBody {
  seq: number;
  chat: string;
  id: string;
  /** Null for what we sent. */
  sender: string | null;
  at: number;
}

/** What was said in chats, both ways. Only what passed the gate gets here. */
export class HistoryTable {
  /** By chat. */
  readonly changes = new Changes();

  constructor(private readonly db: Database) {}

  /** Adds a message, or changes the given fields of one that is there. Returns its `seq`. */
  save(tx: Tx, chat: string, id: string, sender: string | null, change: Partial<MessageBody>): number {
    const sql = `insert into messages (chat, id, sender, body, at) values (?1, ?2, ?3, ?4, ?5)
      on conflict (chat, id) do update set body = ?4`;
    const before = this.db.value<string>("select body from messages where chat = ? and id = ?", chat, id);
    const body = { text: "", ...readJson<MessageBody>(before), ...change };
    tx.run(sql, chat, id, sender, JSON.stringify(body), tx.now());
    tx.afterCommit(() => this.changes.announce(chat));
    return this.find(chat, id)?.seq ?? 0;
  }

  find(chat: string, id: string): Message | undefined {
    return this.#select("where chat = ? and id = ?", chat, id)[0];
  }

  get(seq: number): Message | undefined {
    return this.#select("where seq = ?", seq)[0];
  }

  /** Oldest first. */
  latest(chat: string, limit: number): Message[] {
    return this.#select("indexed by messages_by_chat where chat = ? order by seq desc limit ?", chat, limit).reverse();
  }

  forget(tx: Tx, source: string): void {
    tx.run("delete from messages where chat > ? and chat < ?", `${source}:`, `${source};`);
  }

  forgetChat(tx: Tx, chat: string): void {
    tx.run(`delete from messages where ${sqlIsWithin("chat")}`, chat);
  }

  prune(tx: Tx, before: number, limit: number): number {
    const sql = "delete from messages where seq in (select seq from messages where at < ? limit ?)";
    return tx.run(sql, before, limit).changes;
  }

  #select(where: string, ...params: (string | number)[]): Message[] {
    type Stored = Omit<Message, keyof MessageBody> & { body: string };
    const rows = this.db.all<Stored>(`select seq, chat, id, sender, body, at from messages ${where}`, ...params);
    return rows.map(({ body, ...row }) => ({ ...(readJson<MessageBody>(body) ?? { text: "(damaged)" }), ...row }));
  }
}
