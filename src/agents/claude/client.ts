import { once } from "node:events";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";
import { isBelow, jsonOrText, SECOND, valueAt } from "../../base/index.ts";

/** What can be asked of the installed Claude Code without starting a conversation. */

export type Command = readonly [program: string, ...args: string[]];

/** Older releases do not say which messages a turn covered, or why they cannot start. */
export const HOSTING_NEEDS = "2.1.336";

export const isTooOld = (version: string | undefined): boolean => !version || isBelow(version, HOSTING_NEEDS);

/** Undefined if it cannot be started. */
export async function versionOf(command: Command): Promise<string | undefined> {
  return /\d+\.\d+\.\d+/.exec(await outputOf(command, "--version"))?.[0];
}

export async function isSignedOut(command: Command): Promise<boolean> {
  return valueAt(jsonOrText(await outputOf(command, "auth", "status")), "loggedIn") === false;
}

/** Whatever its exit code. */
async function outputOf([program, ...first]: Command, ...args: string[]): Promise<string> {
  const options = { timeout: 30 * SECOND, windowsHide: true };
  const child = spawn(program, [...first, ...args], { ...options, stdio: ["ignore", "pipe", "ignore"] });
  const [output = ""] = await Promise.all([child.stdout ? text(child.stdout) : "", once(child, "close")]).catch(
    () => [],
  );
  return output;
}
