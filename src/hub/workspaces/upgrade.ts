import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { asRemote, type Repository } from "../../git/repository.ts";
import { git } from "../../git/run.ts";
import { WorkTree } from "../../git/work-tree.ts";
import { chooseRemote } from "./start.ts";
import { unedited } from "./workspace-table.ts";
import type { Workspaces } from "./workspaces.ts";

/** Takes over the edits, committed or not, in a worktree that release 0.2 made. The worktree itself is left as it is. */
export async function adoptWorktree(
  { workspaces }: { workspaces: Workspaces },
  conversation: string,
  { name, folder, repository }: { name: string; folder: string; repository: Repository },
  worktree: string,
): Promise<void> {
  await workspaces.inTurn(conversation, async () => {
    if (workspaces.table.get(conversation)) return;
    const ask = (cwd: string, ...args: string[]): Promise<string> => git(args, { cwd, asOwner: true });
    const places = await ask(worktree, "rev-parse", "HEAD", "--git-path", "index");
    const [tip = "", theirIndex = ""] = places.split(/\r?\n/);
    // It began at the remote's default branch or at the owner's, whichever is nearer.
    const remoteHeads = await ask(folder, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/HEAD");
    const head = await ask(folder, "merge-base", tip, "HEAD", ...(remoteHeads ? [remoteHeads] : []));

    const place = { conversation, project: name, folder, repository: repository.root };
    const files = workspaces.filesOf(place);
    const { snapshots } = files;
    await Promise.all([files.mirror.fetch(asRemote(repository), head), files.open()]);
    const start = unedited({ head, headTree: await snapshots.treeOf(head) });
    const index = join(snapshots.path, "adopted-index");
    const theirs = new WorkTree(snapshots, worktree, index);
    await theirs.resetIndex(head);
    await theirs.record(resolve(worktree, theirIndex), () => false);
    const tree = await theirs.writeTree();
    await rm(index);
    await snapshots.keep(tree, start.tree);
    await workspaces.add({
      ...place,
      remote: chooseRemote(repository).name,
      state: "absent",
      history: tree === start.tree ? [start] : [start, { ...start, tree }],
      notes: [`You worked in ${worktree} until now. Your edits have been brought along, uncommitted.`],
    });
  });
  await workspaces.use(conversation, async () => {});
}
