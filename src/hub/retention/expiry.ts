import { count, DAY } from "../../base/units.ts";
import type { Tx } from "../db/transaction.ts";
import type { RoutingParts } from "../routing/layer.ts";

const MAX_WAIT_MS = 7 * DAY;
const AT_ONCE = 1000;
/** Deleting a large payload takes a while, so fewer go at once. */
const FILTERED_AT_ONCE = 50;

type Uses = Pick<RoutingParts, "lifecycle" | "settings" | "mutes" | "now">;

/** Applies the limits on how long an event may stay in a state, and on how much is kept of what was filtered. */
export function expireEvents(tx: Tx, { lifecycle, settings, mutes, now }: Uses): void {
  const { events, tallies } = lifecycle;
  const { keepDays, filteredBytes } = settings.config.limits;
  const cutOff = now() - MAX_WAIT_MS;
  const late = [...tallies.in("queued")].filter(
    (queue) => mutes.waitingSince(queue, events.headOf(queue).since) <= cutOff,
  );
  const untaken = events.oldestIn(late, AT_ONCE).filter(({ since }) => since <= cutOff);
  lifecycle.apply(tx, untaken, { type: "park", reason: "No session took it in 7 days." });
  const abandoned = tallies.in("parked").size > 0 ? events.longestIn("parked", now() - settings.keepMs, AT_ONCE) : [];
  lifecycle.apply(tx, abandoned, {
    type: "filter",
    reason: `It was parked for ${count(keepDays, "day")}, and nobody took it.`,
  });

  let excess = [...tallies.in("filtered")].reduce((sum, { bytes }) => sum + bytes, -filteredBytes);
  const oldest = excess > 0 ? events.longestIn("filtered", Number.MAX_SAFE_INTEGER, FILTERED_AT_ONCE) : [];
  const enough = oldest.findIndex(({ size }) => {
    excess -= size;
    return excess <= 0;
  });
  lifecycle.delete(tx, enough < 0 ? oldest : oldest.slice(0, enough + 1));
}
