import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { shellWord } from "../../base/shell.ts";
import type { Clock } from "../../base/units.ts";
import { isWithin } from "../access/chat-id.ts";
import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import type { Param, Tx } from "../db/transaction.ts";
import { unpackAddress } from "../events/address.ts";
import type { EventRow } from "../events/event.ts";
import type { Session } from "../sessions/session.ts";
import type { ListedProject } from "./projects.ts";

/** One of Claude Code's conversations, which any number of processes may carry on, one after another. */
export interface Conversation {
  /** Also the id of the session that carries it on. */
  id: string;
  folder: string;
  /** What it is for: one chat, or one subject of one-way events. */
  topic: string;
  chat?: string;
  /** For one of one-way events: the chat that first quoted its report. No other chat may join it. */
  joinedBy?: string;
  /** Claude Code's own id for it. */
  claudeId: string;
  /** Claude Code has stored it, so it must be resumed and not begun. */
  isStarted?: boolean;
  /** What all its turns have cost. */
  costUsd: number;
  /** The name of its worktree. */
  worktree?: string;
  /** Its worktree holds changes, and was left in place. */
  isWorktreeKept?: boolean;
  /** A turn ran past this `turnMinutes`. Its events wait until the limit changes, or something newer comes. */
  overran?: { minutes: number; throughSeq: number };
}

/** One process of a conversation. */
export interface HostedProcess {
  session: Session;
  project: ListedProject;
  conversation: Conversation;
}

/** The event that `/compact` makes. It waits its turn like any message, and Claude Code gets the command. */
export function isCompaction({ address }: EventRow): boolean {
  return unpackAddress(address).own === "compaction";
}

/** The conversation that an event belongs to, unless it quotes another. */
export function topicOf({ chat, source, id }: EventRow, subject: string | undefined): string {
  // As JSON, since a subject may hold any character.
  return chat ? topicOfChat(chat) : JSON.stringify([source, subject ?? id]);
}

export function topicOfChat(chat: string): string {
  return JSON.stringify([chat]);
}

export function newConversation(
  { folder, settings }: ListedProject,
  topic: string,
  chat: string | undefined,
): Conversation {
  const id = randomUUID();
  return {
    id,
    folder,
    topic,
    chat,
    claudeId: randomUUID(),
    costUsd: 0,
    worktree: settings.worktree ? `switchboard-${id.slice(0, 8)}` : undefined,
  };
}

export function worktreeFolder({ folder, worktree }: Conversation): string | undefined {
  return worktree && join(folder, ".claude", "worktrees", worktree);
}

/** What the owner runs to take the conversation over. */
export function resumeLine({ folder, claudeId, worktree, isStarted }: Conversation): string | undefined {
  return isStarted
    ? `cd ${shellWord(folder)} && claude --resume ${claudeId}${worktree ? ` --worktree ${worktree}` : ""}`
    : undefined;
}

export class Conversations {
  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {}

  /** Also one that has ended. */
  get(id: string): Conversation | undefined {
    return this.#select("where id = ?", id)[0];
  }

  find(folder: string, topic: string): Conversation | undefined {
    return this.#select("where folder = ? and topic = ? and ended_at is null", folder, topic)[0];
  }

  /** Only if it has not ended. */
  findById(folder: string, id: string): Conversation | undefined {
    return this.#select("where id = ? and folder = ? and ended_at is null", id, folder)[0];
  }

  /** Those that have not ended and were last used before `time`, newest first. */
  usedBefore(time: number, limit: number, folder: string | null = null): Conversation[] {
    return this.#select(
      "where ended_at is null and used_at < ?1 and (?3 is null or folder = ?3) order by used_at desc limit ?2",
      time,
      limit,
      folder,
    );
  }

  /** Those that hold words from this chat or its threads. */
  ofChat(chat: string): Conversation[] {
    return this.#select("where ended_at is null").filter((each) => isWithin(each.chat ?? each.joinedBy ?? "", chat));
  }

  withKeptWorktrees(): Conversation[] {
    return this.#select(`where instr(body, '"isWorktreeKept":true')`);
  }

  /** Stores it, as used now. */
  use(tx: Tx, conversation: Conversation): void {
    const sql =
      "insert into conversations values (?1, ?2, ?3, ?4, ?5, null) on conflict (id) do update set body = ?4, used_at = ?5";
    tx.run(sql, conversation.id, conversation.folder, conversation.topic, JSON.stringify(conversation), this.now());
  }

  touch(tx: Tx, id: string): void {
    tx.run("update conversations set used_at = ? where id = ?", this.now(), id);
  }

  change(tx: Tx, id: string, change: Partial<Conversation>): void {
    const conversation = this.get(id);
    if (conversation)
      tx.run("update conversations set body = ? where id = ?", JSON.stringify({ ...conversation, ...change }), id);
  }

  end(tx: Tx, id: string): void {
    tx.run("update conversations set ended_at = ? where id = ?", this.now(), id);
  }

  prune(tx: Tx, before: number): void {
    tx.run(`delete from conversations where ended_at < ? and not instr(body, '"isWorktreeKept":true')`, before);
  }

  #select(where: string, ...params: Param[]): Conversation[] {
    return this.db
      .all<{ body: string }>(`select body from conversations ${where}`, ...params)
      .flatMap(({ body }) => readJson<Conversation>(body) ?? []);
  }
}
