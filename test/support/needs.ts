import { spawnSync } from "node:child_process";
import { describe } from "vitest";

/** A suite that needs something from outside the package. Without it the suite says so and is skipped, but not in CI. */
export function describeWith(need, available, name, suite) {
  if (available) return describe(name, suite);
  if (process.env.SWITCHBOARD_TEST_ALL) throw new Error(`"${name}" needs ${need}.`);
  process.stderr.write(`Skipped "${name}": it needs ${need}.\n`);
  return describe.skip(name, suite);
}

export const works = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;
