import { once } from "node:events";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";
import { expandPath } from "../base/files.ts";
import { SECOND } from "../base/units.ts";
import { isBelow } from "../base/version.ts";
import type { Config } from "../config/schema.ts";

/** What the hub and `project add` both check about the Claude Code that hosted sessions run. */

/** Older releases do not say which messages a turn covered, or why they cannot start. */
export const HOSTING_NEEDS = "2.1.336";

export const SIGNED_OUT = "Claude Code is not signed in. On the hub's machine, run `claude` and sign in.";

export function commandOf({ hosting }: Config): [program: string, ...args: string[]] {
  const [program = "claude", ...args] = hosting.command;
  return [program.startsWith("~") ? expandPath(program) : program, ...args];
}

/** What the command prints for these arguments, whatever its exit code. Undefined if it cannot be started. */
export async function askClaude(
  [program, ...first]: readonly [string, ...string[]],
  ...args: string[]
): Promise<string | undefined> {
  const child = spawn(program, [...first, ...args], {
    stdio: ["ignore", "pipe", "ignore"],
    timeout: 30 * SECOND,
    windowsHide: true,
  });
  return Promise.all([child.stdout ? text(child.stdout) : "", once(child, "close")]).then(
    ([output]) => output,
    () => undefined,
  );
}

export async function versionOf(command: readonly [string, ...string[]]): Promise<string | undefined> {
  return /\d+\.\d+\.\d+/.exec((await askClaude(command, "--version")) ?? "")?.[0];
}

export function describeMissing(program: string): string {
  return `Claude Code was not found as "${program}". Install it, or give its full path as hosting.command in the config.`;
}

export function describeTooOld(version: string | undefined): string | undefined {
  if (version && !isBelow(version, HOSTING_NEEDS)) return undefined;
  return `Hosted sessions need Claude Code ${HOSTING_NEEDS} or later, and this is ${version ?? "a release that gives no version"}. Run: claude update`;
}
