import { spawnSync } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { ancestors, THIS_SYSTEM } from "./ancestors.ts";
import { codeOf } from "./errors.ts";

export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Whether that process runs with this argument. After a reboot, its pid may be some other program's. */
export function hasArgument(pid: number, argument: string): boolean {
  try {
    const [args = []] = isRunning(pid) ? ancestors(pid, THIS_SYSTEM) : [];
    return args.some((each) => each.includes(argument));
  } catch {
    return false;
  }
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
