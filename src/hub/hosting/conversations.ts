import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Repository } from "../../git/repository.ts";
import { asRemoved, sqlIsWithin } from "../access/index.ts";
import { type Database, Table, type Tx } from "../db/index.ts";

/** Where a conversation's process stands. A new hub finishes what an earlier one left in any phase but the first. */
export type Phase = "asleep" | "preparing" | "running" | "finishing";

/** One of Claude Code's conversations, which any number of processes may carry on, one after another. */
export interface Conversation {
  /** Also the id of the session that carries it on. */
  id: string;
  /** Its project's folder. */
  folder: string;
  /** The chat that it was begun for. */
  chat?: string;
  /** For one that no chat began: the chat that first quoted its report. No other chat may join it. */
  joinedBy?: string;
  /** Claude Code's own id for it. */
  claudeId: string;
  /** Claude Code has stored it, so it must be resumed and not begun. */
  isStarted: boolean;
  /** What all its turns have cost. */
  costUsd: number;
  phase: Phase;
  /** The name of the git worktree that release 0.2 made for it, while that is there. */
  worktree?: string;
  usedAt: number;
  /** When it was last given a person's words. */
  heardAt?: number;
  endedAt?: number;
}

/** A topic is what leads events to a conversation: a chat, a pull request, or a subject of one source's events. */
export function topicOf(...names: [chatOrPull: string] | [source: string, subject: string]): string {
  // As JSON, since a subject may hold any character.
  return JSON.stringify(names);
}

export function newConversation(folder: string, chat?: string): Conversation {
  return { id: randomUUID(), folder, chat, claudeId: "", isStarted: false, costUsd: 0, phase: "asleep", usedAt: 0 };
}

/** If it is still there. Claude Code put it in the repository's main checkout, which need not be the project's folder. */
export function oldWorktreeOf({ folder, worktree }: Conversation, repository?: Repository): string | undefined {
  if (!worktree) return undefined;
  const checkouts = [folder, ...(repository ? [repository.root, dirname(repository.gitFolder)] : [])];
  return checkouts.map((each) => join(each, ".claude", "worktrees", worktree)).find(existsSync);
}

export class Conversations extends Table<Conversation> {
  constructor(db: Database) {
    super(db, "conversations", { flag: ["isStarted"] });
  }

  find(folder: string, topic: string): Conversation | undefined {
    return this.select("where id = (select conversation from topics where folder = ? and topic = ?)", folder, topic)[0];
  }

  /** What one that no chat began is about, until it ends: its pull request, or else the source of its events. */
  about(id: string): string | undefined {
    const sql = `select topic ->> 0 as name from topics join conversations on id = conversation
      where id = ? and chat is null and json_valid(topic) order by json_array_length(topic)`;
    return this.db.value(sql, id);
  }

  /** Those that have not ended and were last used before `time`, newest first. */
  usedBefore(time: number, limit: number, folder: string | null = null): Conversation[] {
    const where =
      "where ended_at is null and used_at < ?1 and (?3 is null or folder = ?3) order by used_at desc limit ?2";
    return this.select(where, time, limit, folder);
  }

  /** Those that hold words from this chat or its threads. */
  ofChat(chat: string): Conversation[] {
    return this.select("where ended_at is null and instr(ifnull(chat, joined_by) || '/', ? || '/') = 1", chat);
  }

  awake(): Conversation[] {
    return this.select("where phase != 'asleep'");
  }

  withOldWorktrees(folder: string): Conversation[] {
    return this.select("where worktree is not null and folder = ?", folder);
  }

  /** From now on, events on this topic go to it. */
  addTopic(tx: Tx, { id, folder }: Pick<Conversation, "id" | "folder">, topic: string): void {
    tx.run("replace into topics values (?, ?, ?)", folder, topic, id);
  }

  end(tx: Tx, id: string): void {
    this.change(tx, id, { endedAt: tx.now() });
    this.dropTopics(tx, id);
  }

  /** Keeps a chat's conversations, and so their runs and changes, from whoever is next given its name. */
  disown(tx: Tx, chat: string): void {
    for (const column of ["chat", "joined_by"])
      tx.run(`update conversations set ${column} = ?2 where ${sqlIsWithin(column)}`, chat, asRemoved(chat));
  }

  dropTopics(tx: Tx, id: string): void {
    tx.run("delete from topics where conversation = ?", id);
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from conversations where ended_at < ? and worktree is null", before);
  }
}
