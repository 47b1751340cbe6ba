import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "../base/errors.ts";
import { SECOND } from "../base/units.ts";
import { findHome } from "../config/home.ts";
import { readHubPid } from "../link/hub-link.ts";
import { callHub, VersionSkew } from "./client.ts";
import { print } from "./output.ts";
import { startService } from "./service.ts";
import { stopHub } from "./stop.ts";

const SERVICE_START_MS = 10 * SECOND;

export async function restart(): Promise<void> {
  const home = findHome();
  await stopHub(home);
  const stalePid = readHubPid(home);
  // The service's hub must take the lock first, or `withHub` would start one that nothing watches.
  const hasService = startService(home);
  const deadline = hasService ? performance.now() + SERVICE_START_MS : 0;
  while (readHubPid(home) === stalePid && performance.now() < deadline) await delay(20);
  const { hub } = await callHub("status", {}).catch((error: unknown) => {
    if (!(hasService && error instanceof VersionSkew)) throw error;
    // The usual advice is to restart, which would start the same copy again.
    throw new Refusal(
      "conflict",
      "The login service starts another release of Switchboard. To have it start this one, run: switchboard service install",
    );
  });
  print(`The hub is running (pid ${hub.pid}).`);
}
