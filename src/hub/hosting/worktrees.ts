import { existsSync } from "node:fs";
import { git } from "../../base/git.ts";
import { serially } from "../../base/serial.ts";
import { type Conversation, workFolderOf } from "./conversations.ts";

// Two gits in one repository would fight over its locks.
const inTurn = serially();

/** Removes the worktree that Claude Code leaves behind, unless it holds work. Resolves with whether it is gone. */
export function removeUnchangedWorktree(conversation: Conversation): Promise<boolean> {
  const [path, { folder }, branch] = [workFolderOf(conversation), conversation, `worktree-${conversation.worktree}`];
  return inTurn(async () => {
    if (!existsSync(path)) return true;
    const changes = await git(path, "status", "--porcelain", "--ignored", "--untracked-files=normal");
    const elsewhere = [`--exclude=${branch}`, "--branches", "--remotes"];
    const ownCommits = await git(path, "rev-list", "-1", "HEAD", branch, "--not", ...elsewhere);
    // Keep it if git failed, since it may hold work.
    if (changes?.length !== 0 || ownCommits?.length !== 0) return false;
    await git(folder, "worktree", "unlock", path);
    if (!(await git(folder, "worktree", "remove", path))) return false;
    await git(folder, "branch", "-D", branch);
    return true;
  });
}
