import { count } from "../../base/units.ts";
import type { ToolHandler } from "./call.ts";

export const ack: ToolHandler<"ack"> = ({ event_ids }, { hub: { core, custody }, session }) =>
  core.db.write(() => {
    const settled: string[] = [];
    const unknown: string[] = [];
    for (const id of new Set(event_ids)) {
      const event = core.events.find(id);
      if (event) custody.settle(session, event);
      (event ? settled : unknown).push(id);
    }
    const problem = unknown.length > 0 ? ` Unknown ids: ${unknown.join(", ")}. The inbox tool lists what is open.` : "";
    return { text: `Settled ${count(settled.length, "event")}.${problem}`, failed: unknown.length > 0, settled };
  });
