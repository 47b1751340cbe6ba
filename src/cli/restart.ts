import { setTimeout as delay } from "node:timers/promises";
import { SECOND } from "../base/units.ts";
import { findHome } from "../config/home.ts";
import { readHubPid } from "../link/hub-link.ts";
import { callHub } from "./client.ts";
import { print } from "./output.ts";
import { startService } from "./service.ts";
import { stopHub } from "./stop.ts";

const SERVICE_START_MS = 10 * SECOND;

export async function restart(): Promise<void> {
  const home = findHome();
  await stopHub(home);
  const stalePid = readHubPid(home);
  // The service's hub must take the lock first, or `withHub` would start one that nothing watches.
  const deadline = startService(home) ? performance.now() + SERVICE_START_MS : 0;
  while (readHubPid(home) === stalePid && performance.now() < deadline) await delay(20);
  const { hub } = await callHub("status", {});
  print(`The hub is running (pid ${hub.pid}).`);
}
