import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Command } from "../agents/claude/client.ts";
import { conflict, readText, SECOND } from "../base/index.ts";
import { createHome, findHome, type Home } from "../config/home.ts";
import { CLI_PATH, readHubPid } from "../link/connect.ts";
import { callHub, stopHub, VersionSkew } from "./client.ts";
import { print } from "./output.ts";
import { lastingNodePath, mustRun, outputOf } from "./programs.ts";
import { recordEnvironment } from "./service/environment.ts";
import { launchd } from "./service/launchd.ts";
import type { HubLaunch, ServiceManager } from "./service/manager.ts";
import { systemd } from "./service/systemd.ts";
import { taskScheduler } from "./service/task-scheduler.ts";

const SERVICE_START_MS = 10 * SECOND;

export async function install(platform = process.platform): Promise<void> {
  const home = findHome();
  createHome(home);
  const node = lastingNodePath();
  const { env, notes } = recordEnvironment(process.env, node, platform);
  const manager = managerFor(platform);
  const args = [CLI_PATH, "hub", "--background"];
  writeFiles(manager, { node, args, env: { ...env, SWITCHBOARD_HOME: home.root }, log: home.log });

  const run = ([program, ...words]: Command): void =>
    mustRun(program, words, `${manager.path} is written. Sessions and commands still start the hub by themselves.`);
  if (manager.register) run(manager.register);
  await stopHub(home);
  // This fails if the service was not running.
  outputOf(...manager.stop);
  run(manager.start);
  print(
    `The hub now starts at login, through ${manager.path}. Its secrets must be in ${home.secrets}, not in your shell.`,
    ...notes,
  );
}

/** Through the service if there is one, so that the new hub is watched as the old one was. */
export async function restart(): Promise<void> {
  const home = findHome();
  await stopHub(home);
  const stalePid = readHubPid(home);
  // The service's hub must take the lock first, or `callHub` would start one that nothing watches.
  const hasService = startService(home);
  const deadline = hasService ? performance.now() + SERVICE_START_MS : 0;
  while (readHubPid(home) === stalePid && performance.now() < deadline) await delay(20);
  const { hub } = await callHub("status", {}).catch((error: unknown) => {
    if (!(hasService && error instanceof VersionSkew)) throw error;
    // The usual advice is to restart, which would start the same copy again.
    throw conflict(
      "The login service starts another release of Switchboard. To have it start this one, run: switchboard service install",
    );
  });
  print(`The hub is running (pid ${hub.pid}).`);
}

/** Starts the hub through the service, if one is installed for this home. Says whether it did. */
export function startService(home: Home, platform = process.platform): boolean {
  const { path, script, homeSetting, stop, start } = managerFor(platform);
  if (!readText(script?.path ?? path)?.includes(homeSetting(home.root))) return false;
  outputOf(...stop);
  return outputOf(...start) !== undefined;
}

export function removeService(platform = process.platform): boolean {
  const { path, script, stop, unregister } = managerFor(platform);
  if (!existsSync(path)) return false;
  outputOf(...stop);
  if (unregister) outputOf(...unregister);
  if (script) rmSync(script.path, { force: true });
  rmSync(path);
  return true;
}

export function uninstall(): void {
  print(removeService() ? "The hub no longer starts at login." : "No service is installed.");
}

function managerFor(platform: NodeJS.Platform): ServiceManager {
  if (platform === "win32") return taskScheduler();
  return platform === "darwin" ? launchd() : systemd();
}

function writeFiles({ path, definition, script }: ServiceManager, launch: HubLaunch): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if (script) writeFileSync(script.path, script.text(launch), { mode: 0o600 });
  writeFileSync(path, definition(launch), { mode: 0o600 });
}
