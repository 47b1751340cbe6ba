import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { shellWord } from "../../base/shell.ts";
import type { Clock } from "../../base/units.ts";
import type { Database } from "../db/database.ts";
import type { Param, Tx } from "../db/transaction.ts";
import type { ListedProject } from "./projects.ts";

/** Where a conversation's process stands. A new hub finishes what an earlier one left in any phase but the first. */
export type Phase = "asleep" | "preparing" | "running" | "finishing";

/** One of Claude Code's conversations, which any number of processes may carry on, one after another. */
export interface Conversation {
  /** Also the id of the session that carries it on. */
  id: string;
  folder: string;
  /** The chat that it was begun for. */
  chat: string | null;
  /** For one that no chat began: the chat that first quoted its report. No other chat may join it. */
  joinedBy: string | null;
  /** Claude Code's own id for it. */
  claudeId: string;
  /** Claude Code has stored it, so it must be resumed and not begun. */
  isStarted: 0 | 1;
  /** What all its turns have cost. */
  costUsd: number;
  phase: Phase;
  /** The name of its worktree. */
  worktree: string | null;
  /** Its worktree holds changes, and was left in place. */
  isWorktreeKept: 0 | 1;
  usedAt: number;
  endedAt: number | null;
}

const COLUMNS: Record<keyof Conversation, string> = {
  id: "id",
  folder: "folder",
  chat: "chat",
  joinedBy: "joined_by",
  claudeId: "claude_id",
  isStarted: "is_started",
  costUsd: "cost_usd",
  phase: "phase",
  worktree: "worktree",
  isWorktreeKept: "is_worktree_kept",
  usedAt: "used_at",
  endedAt: "ended_at",
};
const SELECT = `select ${Object.entries(COLUMNS).map(([field, column]) => `${column} as ${field}`)} from conversations`;

/** A topic is what leads events to a conversation: a chat, or a subject of one source's events. */
export function topicOf(...names: [chat: string] | [source: string, subject: string]): string {
  // As JSON, since a subject may hold any character.
  return JSON.stringify(names);
}

export function newConversation({ folder, settings }: ListedProject, chat: string | null): Conversation {
  const id = randomUUID();
  const worktree = settings.worktree ? `switchboard-${id.slice(0, 8)}` : null;
  const unused = { joinedBy: null, isStarted: 0, costUsd: 0, isWorktreeKept: 0, usedAt: 0, endedAt: null } as const;
  return { id, folder, chat, claudeId: "", phase: "asleep", worktree, ...unused };
}

export function workFolderOf({ folder, worktree }: Conversation): string {
  return worktree ? join(folder, ".claude", "worktrees", worktree) : folder;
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
    return this.#select(
      "where id = (select conversation from topics where folder = ? and topic = ?)",
      folder,
      topic,
    )[0];
  }

  /** Those that have not ended and were last used before `time`, newest first. */
  usedBefore(time: number, limit: number, folder: string | null = null): Conversation[] {
    const where =
      "where ended_at is null and used_at < ?1 and (?3 is null or folder = ?3) order by used_at desc limit ?2";
    return this.#select(where, time, limit, folder);
  }

  /** Those that hold words from this chat or its threads. */
  ofChat(chat: string): Conversation[] {
    return this.#select("where ended_at is null and instr(ifnull(chat, joined_by) || '/', ? || '/') = 1", chat);
  }

  awake(): Conversation[] {
    return this.#select("where phase != 'asleep'");
  }

  withKeptWorktrees(folder: string): Conversation[] {
    return this.#select("where is_worktree_kept and folder = ?", folder);
  }

  add(tx: Tx, conversation: Conversation): void {
    const fields = Object.keys(COLUMNS) as (keyof Conversation)[];
    const sql = `insert into conversations (${Object.values(COLUMNS)}) values (${fields.map(() => "?")})`;
    tx.run(sql, ...fields.map((field) => conversation[field]));
  }

  /** From now on, events on this topic go to it. */
  addTopic(tx: Tx, { id, folder }: Conversation, topic: string): void {
    tx.run("replace into topics values (?, ?, ?)", folder, topic, id);
  }

  change(tx: Tx, id: string, change: Partial<Conversation>): void {
    const columns = Object.keys(change).map((field) => `${COLUMNS[field as keyof Conversation]} = ?`);
    tx.run(`update conversations set ${columns} where id = ?`, ...Object.values(change), id);
  }

  touch(tx: Tx, id: string): void {
    this.change(tx, id, { usedAt: this.now() });
  }

  end(tx: Tx, id: string): void {
    this.change(tx, id, { endedAt: this.now() });
    tx.run("delete from topics where conversation = ?", id);
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from conversations where ended_at < ? and not is_worktree_kept", before);
  }

  #select(where: string, ...params: Param[]): Conversation[] {
    return this.db.all(`${SELECT} ${where}`, ...params);
  }
}
