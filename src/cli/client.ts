import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { Refusal, SECOND, unavailable } from "../base/index.ts";
import { findHome, type Home } from "../config/home.ts";
import type { ControlApi } from "../hub/api/control.ts";
import type { Status } from "../hub/api/status.ts";
import { isLocked } from "../hub/db/lock.ts";
import { connectIfRunning, connectOrStart, HubLink, notAnswering, readHubPid, remedyFor } from "../link/connect.ts";
import { LinkClosed, type ParamsOf, type ResultOf } from "../link/peer.ts";
import type { HubApi } from "../link/session-messages.ts";
import { describeSkew, OUR_VERSIONS } from "../link/versions.ts";
import { print } from "./output.ts";

export type HubPeer = HubLink<ControlApi & Pick<HubApi, "greet">>;

type Call = keyof ControlApi;
type Answer<Name extends Call> = Promise<ResultOf<ControlApi[Name]>>;

/** The hub is from another release. */
export class VersionSkew extends Refusal {}

/** Long enough for a hub to make its socket again, or to finish stopping. */
const SOCKET_WAIT_MS = 10 * SECOND;

/** Makes one call to the hub, which is started if need be. */
export async function callHub<Name extends Call>(name: Name, params: ParamsOf<ControlApi[Name]>): Answer<Name> {
  const home = findHome();
  return talk(await connectOrStart(home), home, (hub) => hub.call(name, params));
}

/** Undefined if no hub runs. */
export async function callRunningHub(name: "status"): Promise<Status | undefined>;
export async function callRunningHub(name: "reload"): Promise<unknown>;
export async function callRunningHub(name: "status" | "reload"): Promise<unknown> {
  const home = findHome();
  const socket = await reachHub(home);
  return socket && talk(socket, home, (hub) => hub.call(name, {}));
}

/** A connection to the hub, or undefined if none runs. A hub that holds the lock runs, even if its socket is missing. */
export async function reachHub(home: Home): Promise<Socket | undefined> {
  for (const deadline = performance.now() + SOCKET_WAIT_MS; performance.now() < deadline; await delay(50)) {
    const socket = await connectIfRunning(home);
    // The pid is read first, since trying the lock could take it from a hub that is just starting.
    if (socket || !readHubPid(home) || !isLocked(home.lock)) return socket;
  }
  throw notAnswering(home, SOCKET_WAIT_MS);
}

async function talk<Result>(socket: Socket, home: Home, use: (hub: HubPeer) => Promise<Result>): Promise<Result> {
  const hub: HubPeer = new HubLink(socket, home);
  try {
    const skew = describeSkew(await hub.call("greet", { versions: OUR_VERSIONS }), OUR_VERSIONS);
    if (skew) throw new VersionSkew("conflict", skew);
    return await use(hub);
  } finally {
    hub.close();
  }
}

/** Storing a large delivery and ending hosted sessions can each take 8 s of this. */
const STOP_TIMEOUT_MS = 28 * SECOND;

export async function stop(): Promise<void> {
  print((await stopHub(findHome())) ? "The hub has stopped. What it stored is kept." : "The hub is not running.");
}

/**
 * Resolves with whether there was a hub, once that hub has released its lock.
 * It sends no greeting, because it must work on a hub of any release.
 */
export async function stopHub(home: Home): Promise<boolean> {
  const socket = await reachHub(home);
  if (!socket) return false;
  const pid = readHubPid(home);
  const hub: HubPeer = new HubLink(socket, home);
  try {
    await hub.call("stop", {}).catch((error: unknown) => {
      if (!(error instanceof LinkClosed)) throw error;
    });
    for (const deadline = performance.now() + STOP_TIMEOUT_MS; performance.now() < deadline; await delay(20)) {
      if (hub.isOpen) continue;
      if (!isLocked(home.lock)) return true;
      // A session's tool call may already have started the next hub.
      const successor = await connectIfRunning(home);
      successor?.destroy();
      if (successor) return true;
    }
  } finally {
    hub.close();
  }
  throw unavailable(`The hub${pid ? ` (pid ${pid})` : ""} did not stop. ${remedyFor(home, pid)}`);
}
