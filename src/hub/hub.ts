import { type Clock, MINUTE, SECOND } from "../base/index.ts";
import type { Home } from "../config/home.ts";
import { manifestOf } from "../sources/catalog.ts";
import { federationFor } from "./federation/federation.ts";
import { createParts, type Parts } from "./parts.ts";
import { expireEvents, prune } from "./retention/retention.ts";
import type { Connect } from "./sources/running-source.ts";

const TICK_MS = 2 * SECOND;
const PRUNE_MS = 10 * MINUTE;

export type Hub = ReturnType<typeof createHub>;

/** The hub's parts, with the work that follows each commit and the work that time triggers. It opens no socket. */
export function createHub(home: Home, now: Clock = Date.now) {
  const parts = createParts(home, now);
  const { db, log, settings, sources, lifecycle, registry, dispatcher, outboxSender, approvals } = parts;
  const { terminals, hosting, publishing, runs, progress, faultReports } = parts;

  let isStopping = false;
  const timers: NodeJS.Timeout[] = [];
  db.withEachCommit("recording that a session has ended", (tx) => registry.recordEnds(tx));
  db.withEachCommit("passing events to sessions", (tx) => {
    if (isStopping) return;
    dispatcher.dispatch(tx);
    tx.afterCommit(() => hosting.supervisor.wake());
  });
  db.beforeCommit((tx) => lifecycle.save(tx));

  /** Applies the rules that time triggers, and repeats whatever a full disk held up. Each is a job of its own. */
  const tick = (): void => {
    terminals.dropAbsent();
    hosting.tick();
    publishing.tick();
    faultReports.checkDisk();
    db.writeLater((tx) => approvals.tick(tx));
    db.writeLater((tx) => terminals.checkMissedPushes(tx));
    db.writeLater((tx) => expireEvents(tx, parts));
    db.writeLater((tx) => runs.endAbandoned(tx));
    db.writeLater((tx) => progress.update(tx));
    db.writeLater((tx) => faultReports.check(tx));
    parts.fetcher.resume();
  };
  const smallTables = [approvals, parts.audit, registry, parts.sourceState, runs.table, hosting];
  const pruneOld = (): Promise<void> => prune(parts, smallTables);

  return {
    ...parts,
    tick,
    pruneOld,
    startedAt: now(),
    isStopping: (): boolean => isStopping,

    /** Brings the running parts in step with the config. */
    async applySettings(): Promise<void> {
      for (const fault of settings.faults) log.warn(fault);
      await Promise.all([sources.sync(connectTo(parts)), hosting.applySettings()]);
      publishing.retryNow();
    },

    start(): void {
      timers.push(setInterval(tick, TICK_MS));
      tick();
      outboxSender.start();
    },

    /** Pruning compares files' times with `now`, so only a hub on the real clock may do it by itself. */
    startPruning(): void {
      const tidy = (): void => void pruneOld().catch(log.warn);
      timers.push(setTimeout(tidy, TICK_MS), setInterval(tidy, PRUNE_MS));
    },

    /** Ends the hub's own work at once, and resolves when its sources have stopped. The database stays open. */
    async stop(): Promise<void> {
      isStopping = true;
      for (const timer of timers) clearTimeout(timer);
      settings.close();
      await Promise.all([hosting.stop(), publishing.stop(), outboxSender.stop().then(() => sources.stop())]);
    },
  };
}

/** What a running source may ask of the hub. */
function connectTo(parts: Parts): Connect {
  const { db, access, acceptor, lifecycle, gateway, hosting, publishing } = parts;
  const canWork = (project: string): boolean => hosting.canWork(project);
  return (running) => {
    const { name, entry } = running;
    return {
      context: {
        accept: (message) => gateway.accept(running, message),
        async acceptEvent(given) {
          const event = given.code ? await publishing.screen(given) : given;
          return acceptor.acceptFrom(name, event, access.find(name, given.senderId ?? "")?.sessions ?? undefined);
        },
        isOpen: (id) => ["queued", "pushed", "seen", "forwarded"].includes(lifecycle.events.find(id)?.state ?? ""),
        press: (sender, data) => gateway.press(running, sender, data),
        places: () => access.places(name),
        admitOwner: (id) => db.write((tx) => access.admitOwner(tx, name, id)),
        useAccount: (id) => db.write((tx) => access.useBot(tx, name, id)),
        moveGroup: (from, to) => db.write((tx) => access.moveGroup(tx, name, from, to)),
      },
      federation: manifestOf(entry).federates ? federationFor({ ...parts, canWork }, name) : undefined,
    };
  };
}
