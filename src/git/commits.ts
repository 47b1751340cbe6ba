import { IDENTITY } from "./clone.ts";
import { reaching } from "./mirror.ts";
import type { Remote } from "./repository.ts";
import { GitError } from "./run.ts";
import type { SnapshotRepository } from "./snapshots.ts";

/** Turning a snapshot into a commit, and sending that to a remote. */

/** The same arguments give the same commit. `at` is in epoch milliseconds. */
export function commitTree(
  snapshots: SnapshotRepository,
  tree: string,
  parent: string | undefined,
  message: string,
  at = 0,
): Promise<string> {
  const config = Object.entries(IDENTITY).map(([key, value]) => [`user.${key}`, value] as const);
  const date = `@${Math.floor(at / 1000)} +0000`;
  const options = { input: `${message}\n`, config, env: { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } };
  return snapshots.git(["commit-tree", tree, ...(parent ? ["-p", parent] : [])], options);
}

/** Makes on `onto` the edits that lead from `from` to `edited`. All three are trees. A file in conflict gets git's markers. */
export async function moveEdits(
  snapshots: SnapshotRepository,
  from: string,
  edited: string,
  onto: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const base = await commitTree(snapshots, from, undefined, "base");
  const sides = await Promise.all([edited, onto].map((tree) => commitTree(snapshots, tree, base, "side")));
  const listing = await snapshots
    .git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides])
    .catch((error: unknown) => {
      if (error instanceof GitError && error.output) return error.output;
      throw new GitError("The edits could not be moved to newer code, which takes git 2.38 or later.");
    });
  const [tree = "", ...conflicts] = listing.split("\0").filter(Boolean);
  await snapshots.keep(tree, onto);
  return { tree, conflicts };
}

/** Never by force. */
export async function push(
  snapshots: SnapshotRepository,
  remote: Remote,
  commit: string,
  branch: string,
): Promise<void> {
  const flags = ["--progress", "--no-follow-tags", "--no-signed", "--no-recurse-submodules"];
  await snapshots.git(
    ["push", ...flags, "there", `${commit}:refs/heads/${branch}`],
    reaching({ ...remote, url: remote.forgeKey ? remote.url : (remote.pushUrl ?? remote.url) }),
  );
}
