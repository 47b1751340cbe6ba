import { lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempt, isInside, realPath } from "../base/index.ts";

/** While a command runs, the sandbox puts an empty, read-only file at each of these names that is free. A kill leaves them. */
const AT_ROOT =
  ".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc";
const IN_CLAUDE =
  "agents commands hooks launch.json loop.md output-styles routines scheduled_tasks.json settings.json settings.local.json skills workflows";
const STUBS = [...AT_ROOT.split(" "), ...IN_CLAUDE.split(" ").map((name) => `.claude/${name}`)];

/** Git's patterns for them, without which `git add -A` fails. Folders of those names are no stubs. */
export const STUB_PATTERNS = STUBS.map((name) => `**/${name}\n!**/${name}/\n`).join("");

/** `path` is from `root`, as git writes it. */
export function isStub(root: string, path: string): boolean {
  if (!STUBS.some((name) => `/${path}`.endsWith(`/${name}`)) && path !== ".git/config.lock") return false;
  const found = attempt(() => lstatSync(join(root, path)));
  return found?.isFile() === true && found.size === 0 && (found.mode & 0o222) === 0;
}

export function removeStubs(folder: string): void {
  for (const name of [...STUBS, ".git/config.lock"])
    if (isStub(folder, name) && isInside(folder, realPath(join(folder, name)))) rmSync(join(folder, name));
}
