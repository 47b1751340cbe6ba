import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { findHome, type Home } from "../config/home.ts";
import { offeredRules, removeRules, removeServerEntry } from "./claude-files.ts";
import { print } from "./output.ts";
import { removePlugin } from "./plugin.ts";
import { removeService } from "./service.ts";
import { stopHub } from "./stop.ts";

export async function uninstall({ purge }: { purge?: boolean }): Promise<void> {
  const home = findHome();
  const hadRules = [true, false].map((asPlugin) => removeRules(offeredRules(home, asPlugin))).includes(true);
  print(
    hadRules && "Removed our permission rules.",
    removePlugin() && "Removed the plugin.",
    removeServerEntry() && "Removed the server entry.",
    removeService() && "Removed the login service.",
    (await stopHub(home)) && "Stopped the hub.",
  );
  if (purge) deleteState(home);
  print(
    purge
      ? `Deleted our state in ${home.root}.`
      : `Events, access and secrets stay in ${home.root}. --purge deletes them.`,
  );
}

/** File by file, since SWITCHBOARD_HOME may be a folder that holds other things. */
function deleteState({ root, log, database, ...ours }: Home): void {
  if (!existsSync(database) && !existsSync(ours.configSchema)) return;
  const paths = [...Object.values(ours), log, `${log}.1`, database, `${database}-wal`, `${database}-shm`];
  for (const path of paths) rmSync(path, { recursive: true, force: true });
  for (const folder of [dirname(log), root])
    if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}
