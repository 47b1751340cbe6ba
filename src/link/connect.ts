import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { codeOf, unavailable } from "../base/errors.ts";
import { SECOND } from "../base/units.ts";
import { checkSocketFolder, createHome, type Home } from "../config/home.ts";
import { notAnswering, readHubPid } from "./hub-link.ts";

/** The built command. Every chunk of the build lies beside it. */
export const CLI_PATH: string = fileURLToPath(new URL("./cli.js", import.meta.url));

/** The exit code of `switchboard hub` when another hub holds the lock. */
export const EXIT_ALREADY_RUNNING = 3;

/** Set for a hub that no terminal or service manager watches. */
export const DETACHED_VARIABLE = "SWITCHBOARD_DETACHED";

const START_TIMEOUT_MS = 25 * SECOND;
const RESPAWN_AFTER_MS = 1.5 * SECOND;
const POLL_MS = 25;
const NOBODY_THERE = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"];

/** A connection to the hub, or undefined if none runs. */
export async function connectIfRunning(home: Home): Promise<Socket | undefined> {
  checkSocketFolder(home);
  const socket = connect(home.socket);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (NOBODY_THERE.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** A connection to the hub, which is started if need be. Any number of processes may race here: the lock picks one. */
export async function connectOrStart(home: Home): Promise<Socket> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  let launch: Launch | undefined;
  while (performance.now() < deadline) {
    const socket = await connectIfRunning(home);
    if (socket) {
      launch?.withdrawIfBeaten();
      return socket;
    }
    if (launch?.failure) throw unavailable(`The hub could not start. ${launch.failure}`);
    // The hub that held the lock may have been on its way out.
    if (!launch || performance.now() - (launch.endedAt ?? Infinity) > RESPAWN_AFTER_MS) launch = launchHub(home);
    await delay(POLL_MS);
  }
  throw notAnswering(home, START_TIMEOUT_MS);
}

interface Launch {
  endedAt?: number;
  failure?: string;
  /** Ends it if another hub runs. It may still be loading, and would otherwise start once that hub is stopped. */
  withdrawIfBeaten(): void;
}

/** Starts a hub that outlives this process. */
export function launchHub(home: Home, env = process.env): Launch {
  createHome(home);
  const log = openSync(home.log, "a", 0o600);
  const logStart = statSync(home.log).size;
  const child = spawn(process.execPath, [CLI_PATH, "hub", "--background"], {
    cwd: home.root,
    env: { ...env, SWITCHBOARD_HOME: home.root, [DETACHED_VARIABLE]: "1" },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", log],
  });
  closeSync(log);
  child.unref();
  const launch: Launch = {
    withdrawIfBeaten() {
      if ((readHubPid(home) ?? child.pid) !== child.pid) child.kill();
    },
  };
  child.on("error", (error) => {
    launch.failure = error.message;
  });
  child.on("exit", (code) => {
    launch.endedAt = performance.now();
    if (!code || code === EXIT_ALREADY_RUNNING) return;
    const said = readFileSync(home.log).subarray(logStart).toString().trim().slice(-1000);
    launch.failure = said || "It could write no log, so the disk may be full. Run `switchboard hub` to see why.";
  });
  return launch;
}
