import { LARGE_BYTES } from "../../base/index.ts";
import { forwardsTo } from "../../config/routes.ts";
import type { EdgeSide, ForwardedEvent } from "../../sources/federation.ts";
import { mayReach } from "../access/index.ts";
import { type Address, DAMAGED, type EventRow, quoteLine, unpackAddress } from "../events/index.ts";
import type { MessageParts } from "../outbox/layer.ts";

export type EdgeUses = Pick<MessageParts, "db" | "settings" | "lifecycle" | "outbox" | "formerHolders">;

/** The hub's part in handing events to the source `name`, and in hearing what became of them. */
export function edgeSide({ db, settings, lifecycle, outbox, formerHolders }: EdgeUses, name: string): EdgeSide {
  const { events, tallies } = lifecycle;
  const forwarded = `Forwarded to ${name}.`;
  const isOurs = ({ forward, fetching }: Address): boolean => forward === name.toLowerCase() && !fetching;
  /** Workers may speak only about events that went to them. The answer can come before the publish is recorded. */
  const findForwarded = (id: string): EventRow | undefined => {
    const event = events.find(id);
    return event && isOurs(unpackAddress(event.address)) ? event : undefined;
  };

  const describe = (row: EventRow): ForwardedEvent[] => {
    const stored = events.content(row);
    const { chat, to, only, repository, branch } = unpackAddress(row.address);
    // A worker knows nothing of this hub's people, so only the event's `to` can keep it within its sender's limit.
    if (!stored || (only && !(to && mayReach(only, to)))) {
      const reason = stored
        ? `Its sender may talk only to: ${only?.join(", ")}. Its route must name one in "to".`
        : DAMAGED;
      db.writeLater((tx) => lifecycle.apply(tx, [row], { type: "park", reason }));
      return [];
    }
    const { id, source, acceptedAt: sentAt } = row;
    const { content, meta, code } = stored;
    const text = events.fullText(row) ?? content;
    return [{ id, text, source, meta, payload: events.payload(row), chat, to, repository, branch, code, sentAt }];
  };

  return {
    isForwardedTo: () => forwardsTo(settings.config.routes, name),

    toForward(limit) {
      const waiting = [...tallies.in("queued")].filter(({ address }) => isOurs(address));
      const rows = events.oldestIn(waiting, limit);
      // A hundred of the largest payloads would not fit in memory.
      const large = rows.findIndex(({ size }) => size > LARGE_BYTES);
      return rows.slice(0, large < 0 ? limit : large + 1).flatMap(describe);
    },

    markForwarded: (ids) =>
      db.write((tx) => {
        const queued = events.findAll(ids).filter(({ state }) => state === "queued");
        lifecycle.apply(tx, queued, { type: "forward", reason: forwarded });
      }),

    park: (id, reason) =>
      db.write((tx) => {
        const event = findForwarded(id);
        if (event?.state === "queued") lifecycle.apply(tx, [event], { type: "park", reason });
      }),

    finish: (id, state, reason = "") =>
      db.write((tx) => {
        const event = findForwarded(id);
        if (event?.state !== "queued" && event?.state !== "forwarded") return false;
        // An event that a worker parked is filtered here, since only that worker could retry it.
        const outcome = state === "done" ? "" : ` The worker ${state} it. ${reason}`.trimEnd();
        lifecycle.apply(tx, [event], { type: state === "done" ? "settle" : "filter", reason: forwarded + outcome });
        if (event.chat && outcome && !formerHolders.sent(event))
          outbox.notify(tx, event.chat, `${quoteLine(events, event)} was not answered.${outcome}`);
        return true;
      }),

    relayReply: ({ key, eventId, text, settles }) =>
      db.write((tx) => {
        const event = findForwarded(eventId);
        if (!event?.chat || formerHolders.sent(event)) return;
        const { chat } = event;
        const answers = settles.filter((id) => findForwarded(id)?.chat === chat);
        const body = { passages: [{ markdown: text }] };
        outbox.post(tx, { key: `${name} ${key}`, chat, kind: "reply", body, answers });
      }),
  };
}
