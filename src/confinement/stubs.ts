import { lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isInside, realPath } from "../base/files.ts";

/** While a command runs, the sandbox puts an empty, read-only file at each of these names that is free. A kill leaves them. */
const STUBS = [
  ...".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc".split(
    " ",
  ),
  ..."agents commands hooks launch.json loop.md output-styles routines scheduled_tasks.json settings.json settings.local.json skills workflows"
    .split(" ")
    .map((name) => `.claude/${name}`),
];

/** Git's patterns for them, without which `git add -A` fails. Folders of those names are no stubs. */
export const STUB_PATTERNS = STUBS.map((name) => `**/${name}\n!**/${name}/\n`).join("");

/** `path` is from `root`, as git writes it. */
export function isStub(root: string, path: string): boolean {
  if (!STUBS.some((name) => `/${path}`.endsWith(`/${name}`)) && path !== ".git/config.lock") return false;
  try {
    const found = lstatSync(join(root, path));
    return found.isFile() && found.size === 0 && (found.mode & 0o222) === 0;
  } catch {
    return false;
  }
}

export function removeStubs(folder: string): void {
  for (const name of [...STUBS, ".git/config.lock"])
    if (isStub(folder, name) && isInside(folder, realPath(join(folder, name)))) rmSync(join(folder, name));
}
