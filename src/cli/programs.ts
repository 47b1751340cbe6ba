import type { SpawnSyncOptionsWithStringEncoding } from "node:child_process";
import spawn from "cross-spawn";
import { MINUTE, unavailable } from "../base/index.ts";

/** Running other programs. Unlike Node, cross-spawn also starts Windows shims such as `claude.cmd`. */

const CAPTURED: SpawnSyncOptionsWithStringEncoding = { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] };

/** What the program printed, or undefined if it is missing or fails. */
export function outputOf(command: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawn.sync(command, args, { ...CAPTURED, timeout: MINUTE });
  return status === 0 ? stdout.trim() : undefined;
}

export function mustRun(command: string, args: string[], remedy: string): void {
  const { status, error, stdout, stderr } = spawn.sync(command, args, { ...CAPTURED, timeout: 2 * MINUTE });
  if (status === 0) return;
  const said = error?.message ?? (stderr || stdout).trim();
  throw unavailable(`\`${[command, ...args].join(" ")}\` failed: ${said}\n${remedy}`);
}

/** Node's path, for a file that outlives this process. Homebrew and snap delete a version's folder at an upgrade. */
export function lastingNodePath(path = process.execPath): string {
  return path
    .replace(/\/Cellar\/(node(?:@\d+)?)\/[^/]+\//, "/opt/$1/")
    .replace(/\/snap\/node\/\d+\//, "/snap/node/current/");
}
