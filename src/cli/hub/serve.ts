import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf, SECOND } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import { listSenders } from "../../hub/access/senders.ts";
import { controlMethods } from "../../hub/api/control.ts";
import { serveLink } from "../../hub/api/link-server.ts";
import { inodeOf } from "../../hub/db/identity.ts";
import { createHub, type Hub } from "../../hub/hub.ts";
import { Listener } from "../../server/listener.ts";
import { print } from "../output.ts";
import { watchPackage } from "./upgrade.ts";

const LOOK_MS = SECOND;

type Ending = "stop" | "restart";

/** Runs the hub, whose lock the caller holds. Resolves once all is stored and closed, with what should happen next. */
export async function serve(home: Home, { background }: { background?: boolean }): Promise<Ending> {
  const ending = new AbortController();
  const end = (how: Ending): void => ending.abort(how);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end("stop"));
  const lockInode = inodeOf(home.lock);

  const hub = createHub(home);
  const { log, settings, db } = hub;
  showProcessFaults(hub);
  void watchPackage(hub, ending.signal).then(() => end("restart"));
  const listener = new Listener(hub);
  settings.onChange = async () => {
    await hub.applySettings();
    await listener.sync();
  };
  settings.watch();
  await settings.onChange();
  const control = controlMethods(hub, () => end("stop"));
  const link = await serveLink(hub, control);
  hub.start();
  hub.startPruning();
  log.info("started");
  if (!background) greet(hub);

  while (!ending.signal.aborted) {
    if (inodeOf(home.lock) === lockInode) await link.mend().catch(log.error);
    else {
      // Without its lock, this hub cannot keep a second one from starting.
      log.warn(`${home.lock} was deleted.`);
      end(existsSync(home.database) ? "restart" : "stop");
    }
    await delay(LOOK_MS, undefined, { signal: ending.signal }).catch(() => {});
  }

  listener.close();
  for (const outcome of await Promise.allSettled([hub.stop(), link.close()]))
    if (outcome.status === "rejected") log.error(outcome.reason);
  db.close();
  log.info("stopped");
  return ending.signal.reason;
}

/** Logs what goes wrong outside any request, and shows it in `status` until the next start. */
function showProcessFaults({ home, log, settings, db }: Hub): void {
  db.onPutBack = (notice) => {
    settings.setProcessFault("database", notice);
    log.warn(notice);
  };

  // Going on is safe, since a transaction never spans a turn of the event loop. The usual cause is a custom source's timer.
  const onUncaught = (error: unknown): void => {
    const place = error instanceof Error ? /^\s+(at .*)$/m.exec(error.stack ?? "")?.[1] : undefined;
    const fault =
      `An error was not caught${place ? ` ${place}` : ""}: ${messageOf(error).slice(0, 500)}. The hub went on. ` +
      `See ${home.log}, mend the cause, and run: switchboard restart`;
    if (settings.setProcessFault("uncaught", fault)) log.error(error);
  };
  process.on("uncaughtException", onUncaught).on("unhandledRejection", onUncaught);
}

function greet({ http: { address: http }, ...hub }: Hub): void {
  const command = process.env.npm_lifecycle_event === "start" ? "node dist/cli.js" : "switchboard";
  print(
    `The Switchboard hub is running${http.url ? ` on ${http.url}` : ""}, with its state in ${hub.home.root}. Ctrl+C stops it.`,
    ...[...hub.settings.faults, http.fault].map((fault) => fault && `Fault: ${fault}`),
    "",
    "Next, in another terminal:",
    `  ${command} demo     try the whole loop with no Claude Code`,
    `  ${command} init     ${listSenders(hub.people).length > 0 ? "register with Claude Code" : "register with Claude Code and get a token"}`,
    `  ${command} run      start Claude Code with the channel on`,
    `  ${command} status   see sessions, events and faults`,
  );
}
