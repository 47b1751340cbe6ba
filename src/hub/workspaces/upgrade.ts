import { resolve } from "node:path";
import type { Clock } from "../../base/units.ts";
import { asRemote, type Repository } from "../../git/repository.ts";
import { git } from "../../git/run.ts";
import { WorkTree } from "../../git/work-tree.ts";
import type { Database } from "../db/database.ts";
import { chooseRemote } from "./start.ts";
import { unedited } from "./workspace-table.ts";
import type { Workspaces } from "./workspaces.ts";

/** Takes over the edits, committed or not, in a worktree that release 0.2 made. The worktree itself is left as it is. */
export async function adoptWorktree(
  { db, workspaces, now }: { db: Database; workspaces: Workspaces; now: Clock },
  conversation: string,
  { name, folder, repository }: { name: string; folder: string; repository: Repository },
  worktree: string,
): Promise<void> {
  await workspaces.inTurn(conversation, async () => {
    if (workspaces.table.get(conversation)) return;
    const ask = (cwd: string, ...args: string[]): Promise<string> => git(args, { cwd, asOwner: true });
    const [tip = "", theirIndex = ""] = (await ask(worktree, "rev-parse", "HEAD", "--git-path", "index")).split(
      /\r?\n/,
    );
    // It began at the remote's default branch or at the owner's, whichever is nearer.
    const remoteHeads = await ask(folder, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/HEAD");
    const head = await ask(folder, "merge-base", tip, "HEAD", ...(remoteHeads ? [remoteHeads] : []));

    const files = workspaces.filesOf({ conversation, repository: repository.root });
    const { snapshots } = files;
    await Promise.all([files.mirror.fetch(asRemote(repository), head), files.open()]);
    const start = unedited({ head, headTree: await snapshots.treeOf(head) });
    const tree = await snapshots.withIndex(head, async (index) => {
      const theirs = new WorkTree(snapshots, worktree, index);
      await theirs.record(resolve(worktree, theirIndex), () => false);
      return theirs.writeTree();
    });
    await snapshots.keep(tree, start.tree);
    await db.write((tx) =>
      workspaces.table.add(tx, {
        ...{ conversation, project: name, folder, repository: repository.root, remote: chooseRemote(repository).name },
        ...{ state: "absent", takenBack: [], copied: [], bytes: 0, usedAt: now() },
        history: tree === start.tree ? [start] : [start, { ...start, tree }],
        notes: [`You worked in ${worktree} until now. Your edits have been brought along, uncommitted.`],
      }),
    );
  });
  await workspaces.use(conversation, async () => {});
}
