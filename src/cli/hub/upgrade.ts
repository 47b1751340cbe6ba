import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import manifest from "../../../package.json" with { type: "json" };
import { attempt, SECOND, succeeds } from "../../base/index.ts";
import type { Hub } from "../../hub/hub.ts";
import { CLI_PATH } from "../../link/connect.ts";

const LOOK_MS = SECOND;
const RETRY_MS = 5 * SECOND;
const DRY_RUN_MS = 60 * SECOND;

const BUILD = dirname(CLI_PATH);
const ourBuild = describeBuild();

/**
 * Resolves once the package has been replaced by one that can start, or when `signal` fires. The hub loads much of its
 * code on demand, from files that an upgrade deletes, so it must then restart. Until then it does what it still can.
 */
export async function watchPackage({ log, settings }: Hub, signal: AbortSignal): Promise<void> {
  const pause = (ms: number): Promise<boolean> => delay(ms, true, { signal }).catch(() => false);
  for (let seen: number | undefined; ; ) {
    if (!(await pause(LOOK_MS))) return;
    // Reading the build every second would be much of an idle hub's work.
    const changedAt = statSync(BUILD, { throwIfNoEntry: false })?.ctimeMs ?? 0;
    if (changedAt !== seen && describeBuild() !== ourBuild) break;
    seen = changedAt;
  }

  const fault =
    `Switchboard was changed or removed in ${BUILD} while the hub ran, so replies and prompts may wait. ` +
    "The hub restarts once a whole package is there. If you installed it elsewhere, run: switchboard restart";
  settings.setProcessFault("package", fault);
  log.warn(fault);
  do {
    const build = describeBuild();
    if (build && (await canStart()) && describeBuild() === build)
      return log.info("The package was upgraded, so the hub is restarting.");
  } while (await pause(RETRY_MS));
}

/** Throws if an install has not finished, or has failed. */
export async function loadDependencies(): Promise<void> {
  await Promise.all(Object.keys(manifest.dependencies).map((name) => import(name)));
}

/** The names of the chunks hold a hash of their content. Undefined if the package is gone. */
function describeBuild(): string | undefined {
  return attempt(() => {
    const chunks = readdirSync(BUILD).filter((name) => name.endsWith(".js"));
    return `${chunks.sort()} ${readFileSync(join(BUILD, "program.js"))}`;
  });
}

function canStart(): Promise<boolean> {
  const options = { timeout: DRY_RUN_MS, windowsHide: true };
  return succeeds(promisify(execFile)(process.execPath, [CLI_PATH, "hub", "--dry-run"], options));
}
