import { MIB } from "../../base/units.ts";
import { forwardsTo } from "../../config/routes.ts";
import type { Fleet, Travelling } from "../../sources/fleet.ts";
import type { Core } from "../core.ts";
import { unpackAddress } from "../delivery/address.ts";
import { firstLine } from "../delivery/presentation.ts";
import { notify, post } from "../post.ts";
import type { EventRow } from "../store/events.ts";

type EdgeSide = Pick<Fleet, "isForwardedTo" | "toForward" | "markForwarded" | "finish" | "relayReply">;

/** The hub's part in handing events to the source `name`, and in hearing what became of them. */
export function edgeSide(core: Core, name: string): EdgeSide {
  const { db, events, outbox, settings } = core;
  const forwarded = `Forwarded to ${name}.`;
  const isOurs = (address: string): boolean => unpackAddress(address).forward === name.toLowerCase();
  /** Workers may speak only about events that went to them. The answer can come before the publish is recorded. */
  const findAbroad = (id: string): EventRow | undefined => {
    const event = events.find(id);
    return event && (event.address ? isOurs(event.address) : event.reason?.startsWith(forwarded)) ? event : undefined;
  };
  const isUnfinished = ({ state }: EventRow): boolean => state === "queued" || state === "forwarded";

  const describe = (row: EventRow): Travelling => {
    const { event, fullText, payload } = events.body(row);
    const { chat, to, repository, branch } = unpackAddress(row.address);
    return {
      id: row.id,
      text: fullText ?? event.content,
      source: row.source,
      meta: event.meta,
      payload,
      chat,
      to,
      repository,
      branch,
      sentAt: row.acceptedAt,
    };
  };

  return {
    isForwardedTo: () => forwardsTo(settings.config.routes, name),

    toForward(limit) {
      const addresses = new Set(events.openTallies().flatMap(({ address }) => (isOurs(address) ? address : [])));
      const rows = events.waiting("queued", [...addresses], limit);
      // A hundred of the largest payloads would not fit in memory.
      const large = rows.findIndex(({ size }) => size > MIB);
      return rows.slice(0, large < 0 ? limit : large + 1).map(describe);
    },

    markForwarded: (ids) =>
      db.write(() => {
        for (const event of ids.map((id) => events.find(id)))
          if (event?.state === "queued") events.move(event, { state: "forwarded", reason: forwarded });
      }),

    finish: (id, state, reason = "") =>
      db.write(() => {
        const event = findAbroad(id);
        if (!event || !isUnfinished(event)) return false;
        // Parked there, it is nothing that this hub could retry.
        const outcome = state === "done" ? "" : ` The worker ${state} it. ${reason}`.trimEnd();
        events.move(event, { state: state === "done" ? "done" : "filtered", reason: forwarded + outcome });
        if (event.chat && outcome) notify(core, event.chat, `"${firstLine(core, event)}" was not answered.${outcome}`);
        return true;
      }),

    relayReply: ({ key, eventId, text, settles }) =>
      db.write(() => {
        const chat = findAbroad(eventId)?.chat;
        if (!chat) return;
        post(core, { key: `${name} ${key}`, chat, kind: "reply", body: { passages: [{ markdown: text }] } });
        for (const id of settles) if (findAbroad(id)?.chat === chat) outbox.linkToEvent(`${name} ${key}`, id);
      }),
  };
}
