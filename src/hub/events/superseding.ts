import type { Tx } from "../db/transaction.ts";
import { type EventRow, holderOf } from "./event.ts";
import type { Lifecycle } from "./lifecycle.ts";

/** Only a later state of a thing replaces an earlier one. Where the source gives no order, arrival decides. */

type State = Pick<EventRow, "rank" | "seq">;

function isLater(a: State, b: State): boolean {
  return a.rank === null || b.rank === null || a.rank === b.rank ? a.seq > b.seq : a.rank > b.rank;
}

/** Supersedes the waiting states that a new event outdates. Returns a later state instead, if one came first. */
export function supersedeEarlier(
  tx: Tx,
  lifecycle: Lifecycle,
  key: string,
  { id, rank }: Pick<EventRow, "id" | "rank">,
): EventRow | undefined {
  const others = lifecycle.events.sharing(key);
  const later = others.find((other) => isLater(other, { rank, seq: Infinity }));
  const waiting = later ? [] : others.filter(({ state }) => state === "queued" || state === "parked");
  lifecycle.apply(tx, waiting, { type: "supersede", reason: `Replaced by ${id}.` });
  return later;
}

/** An event that comes back from a session may have been outdated while that session held it. */
export function supersedeOnReturn(lifecycle: Lifecycle): void {
  lifecycle.onMove((tx, moves, { type }) => {
    if (type !== "requeue" && type !== "refund") return;
    for (const { before, event } of moves) {
      if (!holderOf(before) || !event.supersedes) continue;
      const later = lifecycle.events.sharing(event.supersedes).find((other) => isLater(other, event));
      if (later) lifecycle.apply(tx, [event], { type: "supersede", reason: `Replaced by ${later.id}.` });
    }
  });
}
