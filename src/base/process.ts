import { spawnSync } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { ancestors, THIS_SYSTEM } from "./ancestors.ts";
import { attempt, codeOf } from "./errors.ts";

export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Whether that process runs with this argument. After a reboot, its pid may be some other program's. */
export function hasArgument(pid: number, argument: string): boolean {
  const args = isRunning(pid) ? attempt(() => ancestors(pid, THIS_SYSTEM).next().value) : undefined;
  return Array.isArray(args) && args.some((each) => each.includes(argument));
}

/** Signals a process that leads a group of its own, and whatever it has started. One that has gone is no error. */
export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    if (process.platform !== "win32") process.kill(-pid, signal);
    else if (isRunning(pid)) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
  } catch (error) {
    if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
  }
}

/** Ends a process that an earlier run of this program left behind, if it still runs with this argument. */
export async function endLeftover(pid: number, argument: string): Promise<void> {
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (hasArgument(pid, argument)) signalGroup(pid, signal);
    const deadline = performance.now() + 5000;
    while (hasArgument(pid, argument) && performance.now() < deadline) await delay(50);
  }
}

const OWNER_ONLY = 0o077;

let usersUmask: number | undefined;

/** From now on, the files that this process makes are for their owner alone. */
export function makeNewFilesPrivate(): void {
  usersUmask ??= process.umask(OWNER_ONLY);
}

/** For starting a program that makes files for the user. A child inherits the umask at the moment that it starts. */
export function withUsersUmask<Result>(start: () => Result): Result {
  if (usersUmask === undefined) return start();
  process.umask(usersUmask);
  try {
    return start();
  } finally {
    process.umask(OWNER_ONLY);
  }
}

/** One word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
