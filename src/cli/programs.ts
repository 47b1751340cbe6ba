import { spawnSync } from "node:child_process";
import { Refusal } from "../base/errors.ts";
import { MINUTE } from "../base/units.ts";

/** What the program printed, or undefined if it is missing or fails. */
export function outputOf(command: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(command, args, {
    encoding: "utf8",
    timeout: MINUTE,
    stdio: ["ignore", "pipe", "ignore"],
  });
  return status === 0 ? stdout.trim() : undefined;
}

export function mustRun(command: string, args: string[], remedy: string): void {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    encoding: "utf8",
    timeout: 2 * MINUTE,
    stdio: ["ignore", "pipe", "pipe"],
  });
  if (status !== 0)
    throw new Refusal(
      "unavailable",
      `\`${[command, ...args].join(" ")}\` failed: ${error?.message ?? (stderr || stdout).trim()}\n${remedy}`,
    );
}
