import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findHome, type Home, PIPE_KEY_FILE } from "../config/home.ts";
import { everOfferedRules } from "../link/permission-rules.ts";
import { removeRules, removeServerEntry } from "./claude-files.ts";
import { stopHub } from "./client.ts";
import { print } from "./output.ts";
import { removePlugin } from "./plugin.ts";
import { removeService } from "./service.ts";

export async function uninstall({ purge }: { purge?: boolean }): Promise<void> {
  const home = findHome();
  print(
    removeRules(everOfferedRules(home)) && "Removed our permission rules.",
    removePlugin() && "Removed the plugin.",
    removeServerEntry() && "Removed the server entry.",
    removeService() && "Removed the login service.",
    (await stopHub(home)) && "Stopped the hub.",
  );
  if (purge) deleteState(home);
  if (purge) print(`Deleted our state in ${home.root}.`);
  else print(`Events, access and secrets stay in ${home.root}. --purge deletes them.`);
}

/** Deletes file by file, since SWITCHBOARD_HOME may be a folder that holds other things. */
function deleteState({ root, log, database, socket, ...ours }: Home): void {
  // A Windows pipe is no file, and went with the hub.
  rmSync(process.platform === "win32" ? join(root, PIPE_KEY_FILE) : socket, { force: true });
  if (!existsSync(database) && !existsSync(ours.configSchema)) return;
  const paths = [...Object.values(ours), log, `${log}.1`, database, `${database}-wal`, `${database}-shm`];
  const rescued = readdirSync(root).filter((name) => name.startsWith(`${basename(database)}.rescued-`));
  for (const path of [...paths, ...rescued.map((name) => join(root, name))])
    rmSync(path, { recursive: true, force: true });
  for (const folder of [dirname(log), root])
    if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}
