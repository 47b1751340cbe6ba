import { count, DAY, HOUR, MIB } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, type Queue, SETTLED_STATES } from "../events/index.ts";
import { pruneFiles } from "../home/file-folder.ts";
import type { RoutingParts } from "../routing/layer.ts";

const MAX_WAIT_MS = 7 * DAY;
/** Small transactions, so that accepting never waits long. Deleting a large payload takes a while. */
const AT_ONCE = { moved: 1000, pruned: 500, prunedBytes: 8 * MIB, filtered: 50 };

type Uses = Pick<
  RoutingParts,
  "db" | "home" | "settings" | "lifecycle" | "outbox" | "history" | "knownKeys" | "mutes" | "now"
>;

/** Applies the limits on how long an event may stay in a state, and on how much is kept of what was filtered. */
export function expireEvents(tx: Tx, { lifecycle, settings, mutes, now }: Uses): void {
  const { events, tallies } = lifecycle;
  const { keepDays, filteredBytes } = settings.config.limits;
  const cutOff = now() - MAX_WAIT_MS;
  const isLate = (queue: Queue): boolean => mutes.waitingSince(queue, events.headOf(queue).since) <= cutOff;
  const late = [...tallies.in("queued")].filter(isLate);
  const untaken = events.oldestIn(late, AT_ONCE.moved).filter(({ since }) => since <= cutOff);
  lifecycle.apply(tx, untaken, { type: "park", reason: "No session took it in 7 days." });

  if (tallies.in("parked").size > 0) {
    const reason = `It was parked for ${count(keepDays, "day")}, and nobody took it.`;
    lifecycle.apply(tx, events.longestIn("parked", now() - settings.keepMs, AT_ONCE.moved), { type: "filter", reason });
  }

  const excess = [...tallies.in("filtered")].reduce((sum, { bytes }) => sum + bytes, -filteredBytes);
  if (excess > 0)
    lifecycle.delete(tx, firstBytes(events.longestIn("filtered", Number.MAX_SAFE_INTEGER, AT_ONCE.filtered), excess));
}

/**
 * Removes what is settled and old. Open events and unsent replies stay, with the files and history they may need.
 * Each of `smallTables` is pruned in one go.
 */
export async function prune(uses: Uses, smallTables: { prune(tx: Tx, before: number): void }[]): Promise<void> {
  const { db, home, settings, lifecycle, outbox, history, knownKeys, now } = uses;
  const before = now() - settings.keepMs;
  const oldestOpen = Math.min(lifecycle.events.oldestOpenChatEvent() ?? Infinity, outbox.oldestUnsent() ?? Infinity);
  // A file is kept a little before the message that carries it is stored.
  const unneededBefore = Math.min(before, oldestOpen - HOUR);
  const removeSome = (tx: Tx): number => {
    const limit = AT_ONCE.pruned;
    const old = SETTLED_STATES.flatMap((state) => lifecycle.events.longestIn(state, before - 1, limit));
    lifecycle.delete(tx, firstBytes(old, AT_ONCE.prunedBytes));
    const messages = outbox.prune(tx, before, limit) + history.prune(tx, unneededBefore, limit);
    return old.length + messages + knownKeys.prune(tx, limit);
  };
  while ((await db.write(removeSome)) > 0);
  await db.write((tx) => {
    for (const table of smallTables) table.prune(tx, before);
  });
  await pruneFiles(home, unneededBefore);
  await db.shrink();
}

/** The first of these events, as many as it takes to make up that many bytes. */
function firstBytes(events: EventRow[], bytes: number): EventRow[] {
  let sum = 0;
  const last = events.findIndex(({ size }) => {
    sum += size;
    return sum >= bytes;
  });
  return last < 0 ? events : events.slice(0, last + 1);
}
