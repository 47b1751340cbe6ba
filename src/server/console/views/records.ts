import * as z from "zod";
import { groupBy, KIB, readPayload, total, writePayload } from "../../../base/index.ts";
import { eventMethods, searchParams } from "../../../hub/api/events.ts";
import { readableDetail } from "../../../hub/approvals/prompt-text.ts";
import { EVENT_STATES } from "../../../hub/events/index.ts";
import type { Hub } from "../../../hub/hub.ts";
import { method } from "../../../link/peer.ts";
import { revealExceptEmoji } from "../../../protocol/permission.ts";

/** A search is counted this far. */
const MAX_COUNTED = 1000;
const MAX_PAYLOAD_SHOWN = 256 * KIB;

/** What the Events and Audit views ask. */
export function recordMethods(hub: Hub) {
  const { listEvents, showEvent, retryEvents, dropEvents, releaseEvents } = eventMethods(hub);
  const { events, tallies } = hub.lifecycle;
  return {
    ...{ listEvents, retryEvents, dropEvents, releaseEvents },
    showEvent: method(showEvent.params, async (params, by) => {
      const { payload, ...event } = await showEvent.run(params, by);
      const isPayloadCut = payload !== undefined && payload.length > MAX_PAYLOAD_SHOWN;
      const text = isPayloadCut ? payload.text.slice(0, MAX_PAYLOAD_SHOWN) : payload?.text;
      return { ...event, payloadText: text && !isPayloadCut ? writePayload(readPayload(text), 2) : text, isPayloadCut };
    }),
    countEvents: method(z.object({ source: z.string().optional(), search: z.string().optional() }), (filter) => {
      const found = filter.search ? events.latest({ ...filter, limit: MAX_COUNTED }) : undefined;
      const byState = found && groupBy(found, ({ state }) => state);
      const counts = EVENT_STATES.map((state) => ({
        state,
        n: byState
          ? (byState.get(state)?.length ?? 0)
          : total([...tallies.in(state)].filter(({ source }) => !filter.source || source === filter.source)),
      }));
      return { counts, isPartial: found?.length === MAX_COUNTED };
    }),
    audit: method(searchParams, (query) =>
      hub.audit.latest(query).map((entry) => ({ ...entry, detail: revealExceptEmoji(readableDetail(entry)) })),
    ),
  };
}
