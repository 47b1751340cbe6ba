import { setTimeout as delay } from "node:timers/promises";
import { unavailable } from "../base/errors.ts";
import { SECOND } from "../base/units.ts";
import { findHome, type Home } from "../config/home.ts";
import { isLocked } from "../hub/db/lock.ts";
import { connectIfRunning } from "../link/connect.ts";
import { HubLink, readHubPid, remedyFor } from "../link/hub-link.ts";
import { LinkClosed } from "../link/peer.ts";
import { type HubPeer, reachHub } from "./client.ts";
import { print } from "./output.ts";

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
