import { count } from "../../base/units.ts";
import { assign } from "../db/transaction.ts";
import type { WorkParts } from "../faults/layer.ts";
import { mayTouch, type ToolHandler } from "./tool.ts";

export type AckUses = Pick<WorkParts, "db" | "lifecycle" | "held" | "runs">;

export function ackTool({ db, lifecycle, held, runs }: AckUses): ToolHandler<"ack"> {
  return async ({ event_ids, outcome, summary }, { session }) => {
    // With a summary, its report may go out at once.
    if (summary) await session.driver?.recordEdits?.();
    return db.write((tx) => {
      const events = lifecycle.events.findAll(event_ids).filter((event) => mayTouch(lifecycle.events, session, event));
      runs.conclude(tx, session, held.settle(tx, session, events), outcome, summary);
      // Claude has weighed them in choosing the outcome, unless they concern an event that is still open.
      if (outcome && lifecycle.events.heldBy(session.id).length === 0) assign(tx, session, "refusals", []);
      const settled = events.map(({ id }) => id);
      const unknown = [...new Set(event_ids)].filter((id) => !settled.includes(id));
      const failure =
        unknown.length > 0 ? ` Unknown ids: ${unknown.join(", ")}. The inbox tool lists what is open.` : "";
      return { text: `Settled ${count(settled.length, "event")}.${failure}`, failed: unknown.length > 0, settled };
    });
  };
}
