import { existsSync } from "node:fs";
import { git } from "../../base/git.ts";
import { serially } from "../../base/serial.ts";
import type { Database } from "../db/database.ts";
import type { Conversation, Conversations } from "./conversations.ts";
import { worktreeFolder } from "./conversations.ts";

/** Removes the worktrees that Claude Code leaves behind, unless they hold work. */
export class Worktrees {
  readonly #busy = new Set<string>();
  // Two gits in one repository would fight over its locks.
  readonly #inTurn = serially();

  constructor(private readonly uses: { db: Database; conversations: Conversations }) {}

  /** Whether this conversation's worktree is being removed, so that no process may start in it yet. */
  isBusy(conversationId: string): boolean {
    return this.#busy.has(conversationId);
  }

  async tidy(conversation: Conversation): Promise<void> {
    const { id, worktree } = conversation;
    if (!worktree) return;
    this.#busy.add(id);
    const isGone = await this.#inTurn(() => removeIfUnchanged(conversation));
    this.#busy.delete(id);
    this.uses.db.writeLater((tx) => this.uses.conversations.change(tx, id, { isWorktreeKept: !isGone }));
  }
}

async function removeIfUnchanged(conversation: Conversation): Promise<boolean> {
  const path = worktreeFolder(conversation);
  if (!path || !existsSync(path)) return true;
  const { folder, worktree } = conversation;
  const branch = `worktree-${worktree}`;
  const changes = await git(path, "status", "--porcelain", "--ignored", "--untracked-files=normal");
  const ownCommits = await git(
    path,
    "rev-list",
    "-1",
    "HEAD",
    branch,
    "--not",
    `--exclude=${branch}`,
    "--branches",
    "--remotes",
  );
  // Keep it if git failed, since it may hold work.
  if (changes?.length !== 0 || ownCommits?.length !== 0) return false;
  await git(folder, "worktree", "unlock", path);
  if (!(await git(folder, "worktree", "remove", path))) return false;
  await git(folder, "branch", "-D", branch);
  return true;
}
