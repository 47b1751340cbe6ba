import { obtain } from "../../base/index.ts";
import { sqlIsWithin } from "../access/index.ts";
import { type Database, readJson, type Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";

export type Joined = { ref: SessionRef; title: string };

interface StoredTies {
  /** The conversation whose report it quoted. */
  joined?: Joined;
  /** Chosen with /use. */
  picked?: SessionRef;
  /** The session that last took part. */
  last?: SessionRef;
  /** What the chat was last told about why it waits, so that it is told once. */
  noted?: string;
}

const MAX_CACHED = 50_000;

/** Which session each chat talks to. Routing reads it for every message, so it is cached. */
export class ChatTies {
  /** Called when a chat's messages may need routing again. */
  onChange: (chat: string) => void = () => {};
  readonly #cache = new Map<string, StoredTies>();

  constructor(private readonly db: Database) {}

  get(chat: string): StoredTies {
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    return obtain(this.#cache, chat, () => {
      const sql = "select joined, picked, last, noted from chats where id = ?";
      const row = this.db.get<Record<keyof StoredTies, string | null>>(sql, chat);
      return Object.fromEntries(Object.entries(row ?? {}).map(([field, json]) => [field, readJson(json)]));
    });
  }

  set<Field extends keyof StoredTies>(tx: Tx, chat: string, field: Field, value: StoredTies[Field]): void {
    const json = JSON.stringify(value);
    if (json === JSON.stringify(this.get(chat)[field])) return;
    const sql = `insert into chats (id, ${field}) values (?1, ?2) on conflict do update set ${field} = ?2`;
    tx.run(sql, chat, json ?? null);
    this.#cache.delete(chat);
    tx.onRollback(() => this.#cache.delete(chat));
    if (field !== "noted") this.onChange(chat);
  }

  /** Its threads too. */
  forgetChat(tx: Tx, chat: string): void {
    tx.run(`delete from chats where ${sqlIsWithin("id")}`, chat);
    this.#cache.clear();
    tx.onRollback(() => this.#cache.clear());
  }
}
