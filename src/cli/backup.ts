import { existsSync } from "node:fs";
import { count, describeSize, expandPath } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { type Contents, makeBackup, restoreBackup } from "../hub/home/backup.ts";
import { print } from "./output.ts";

export async function backup(given: string): Promise<void> {
  const [home, folder] = [findHome(), expandPath(given)];
  process.umask(0o077);
  print(`Copied ${describe(await makeBackup(home, folder))} to ${folder}. It holds your secrets, so keep it private.`);
}

export async function restore(given: string, { replace }: { replace?: boolean }): Promise<void> {
  const home = findHome();
  process.umask(0o077);
  const aside = replace ? `${home.root}.replaced-${Date.now()}` : undefined;
  print(
    `Restored ${describe(await restoreBackup(expandPath(given), home, aside))} to ${home.root}.`,
    ...(aside && existsSync(aside) ? [`What it held is now a backup in ${aside}.`] : []),
    "Start the hub with `switchboard restart`. On a new machine, run `switchboard init` too.",
  );
}

function describe(contents: Contents): string {
  const sizes = Object.values(contents);
  return `${count(sizes.length, "file")} (${describeSize(sizes.reduce((sum, size) => sum + size, 0))})`;
}
