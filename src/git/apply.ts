import { existsSync } from "node:fs";
import { cp, lstat, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { succeeds } from "../base/index.ts";
import { git } from "./run.ts";

/** Putting a patch into the owner's own checkout, whose root each of these takes. */

const APPLY = ["apply", "--whitespace=nowarn", "--no-ignore-whitespace"];

/** What the owner has not committed at these paths. */
export async function uncommitted(root: string, paths: readonly string[]): Promise<string[]> {
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
  const listing = await git(status, { cwd: root, asOwner: true, env: { GIT_OPTIONAL_LOCKS: "0" } });
  // A file also stands in the way of a change to a folder above it.
  const withFolders = (path: string): string[] => path.split("/").map((_, i, parts) => parts.slice(0, i + 1).join("/"));
  const touched = new Set(paths);
  const dirty = listing.split("\0").map((entry) => entry.slice(3));
  return dirty.filter((path) => withFolders(path).some((each) => touched.has(each)));
}

export function isApplied(root: string, patch: string): Promise<boolean> {
  return succeeds(git([...APPLY, "--check", "--reverse", patch], { cwd: root, asOwner: true }));
}

/** All or nothing. `paths` are those that the patch touches. */
export async function applyPatch(root: string, patch: string, paths: readonly string[]): Promise<void> {
  await git([...APPLY, "--check", patch], { cwd: root, asOwner: true });
  // Git checks first, but does not go back if a write then fails, as on a full disk.
  const saved = await mkdtemp(join(tmpdir(), "switchboard-apply-"));
  const copy = (from: string, to: string): Promise<void> => cp(from, to, { recursive: true, verbatimSymlinks: true });
  const isThere = (path: string): Promise<boolean> => succeeds(lstat(path));
  const spareOf = (i: number): string => join(saved, String(i));
  for (const [i, path] of paths.entries())
    if (await isThere(join(root, path))) await copy(join(root, path), spareOf(i));
  try {
    await git([...APPLY, patch], { cwd: root, asOwner: true, writesUsersFiles: true });
  } catch (error) {
    for (const path of paths) await rm(join(root, path), { recursive: true, force: true }).catch(() => {});
    for (const [i, path] of paths.entries())
      if ((await isThere(spareOf(i))) && !existsSync(join(root, path))) await copy(spareOf(i), join(root, path));
    await rm(saved, { recursive: true });
    throw error;
  }
  await rm(saved, { recursive: true });
}
