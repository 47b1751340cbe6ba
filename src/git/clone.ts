import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import type { Tip } from "./mirror.ts";
import { git } from "./run.ts";

/** The `.git` in a workspace is for Claude. The hub makes it and writes to it as plain files, and never runs git with it again. */

export const IDENTITY = { name: "Claude", email: "claude@switchboard.invalid" };

/** A link to a folder is not one. */
export const isFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

export function hasClone(folder: string): boolean {
  const needed = ["HEAD", "refs", "objects/info/alternates"];
  return isFolder(join(folder, ".git")) && needed.every((name) => existsSync(join(folder, ".git", name)));
}

/** It has no remote, whose address could hold a token. */
export async function createClone(folder: string, borrowed: string): Promise<void> {
  rmSync(join(folder, ".git"), { recursive: true, force: true });
  await git(["init", "--quiet", "--template="], { cwd: folder, writesUsersFiles: true });
  const config = readFileSync(join(folder, ".git", "config"), "utf8");
  writeFileSync(`${folder}.config`, `${config}[user]\n\tname = ${IDENTITY.name}\n\temail = ${IDENTITY.email}\n`);
  resetClone(folder);
  writeInside(folder, ".git/objects/info/alternates", `${borrowed}\n`);
}

/** Removes whatever would start a program when the owner runs git there. */
export function resetClone(folder: string): void {
  writeInside(folder, ".git/config", readFileSync(`${folder}.config`));
  for (const name of ["hooks", "commondir", "config.worktree"])
    rmSync(join(folder, ".git", name), { recursive: true, force: true });
}

/** Puts the clone on this commit, with the hub's index as its own. */
export function pointClone(folder: string, { commit, branch }: Tip, index: string): void {
  if (branch) setRef(folder, `refs/heads/${branch}`, commit);
  writeInside(folder, ".git/HEAD", branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`);
  writeInside(folder, ".git/index", readFileSync(index));
}

export function setRef(folder: string, ref: string, commit: string): void {
  writeInside(folder, `.git/${ref}`, `${commit}\n`);
}

/** Writes a file among untrusted ones. Whatever stands in its way, such as a link, is replaced and never followed. */
export function writeInside(folder: string, path: string, data: string | Uint8Array, mode = 0o644): void {
  const parts = posix.normalize(path).split("/");
  if (parts.includes("..")) throw new Error(`${path} leads out of the workspace.`);
  const target = join(folder, ...parts);
  for (let depth = 1; depth < parts.length; depth++) {
    const parent = join(folder, ...parts.slice(0, depth));
    if (isFolder(parent)) continue;
    rmSync(parent, { force: true });
    mkdirSync(parent);
  }
  const draft = join(dirname(folder), `draft-${randomUUID()}`);
  writeFileSync(draft, data, { mode });
  if (isFolder(target)) rmSync(target, { recursive: true });
  renameSync(draft, target);
}
