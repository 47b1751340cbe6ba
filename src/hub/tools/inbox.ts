import { hasRepository } from "../../base/repository.ts";
import { count, KIB } from "../../base/units.ts";
import { type Address, unpackAddress } from "../delivery/address.ts";
import { present } from "../delivery/presentation.ts";
import { Queues } from "../delivery/queues.ts";
import { mayClaim } from "../delivery/router.ts";
import type { EventRow } from "../store/events.ts";
import type { Call, ToolHandler } from "./call.ts";

/** Well under the 25,000 tokens at which Claude Code cuts a result. */
const PAGE_BYTES = 40 * KIB;
const PAGE_EVENTS = 200;
const CLAIMS_PER_CALL = 20;

export const inbox: ToolHandler<"inbox"> = async ({ take = false }, call) => {
  const { hub, session } = call;
  const { core } = hub;
  const seen: string[] = [];
  const text = await core.db.write(() => {
    const { events, total } = candidates(call, take);
    const lines: string[] = [];
    let bytes = 0;
    for (const event of events) {
      const attempts = event.attempts + (event.session === session.id ? 0 : 1);
      const { content, meta } = present(core, { ...event, attempts });
      // As JSON, no message can pose as several.
      const line = JSON.stringify({ ...meta, content });
      bytes += Buffer.byteLength(line);
      if (bytes > PAGE_BYTES && lines.length > 0) break;
      lines.push(line);
      seen.push(event.id);
      hub.custody.see(session, event, false);
    }
    if (lines.length === 0) return "No open events.";
    const more = total > lines.length ? `\n${total - lines.length} more: settle these, then call inbox again.` : "";
    return `${count(lines.length, "open event")}. Settle each with the tool that its "next" names.\n${lines.join("\n")}${more}`;
  });
  const notes = [...hub.faults(), ...(session.skew ? [session.skew] : [])].map(
    (fault) => `\nFault to tell the user about: ${fault}`,
  );
  return { text: text + notes.join(""), seen };
};

/** People's messages come first, so that a page of alerts cannot hide them. */
function candidates({ hub: { core, roster }, session }: Call, take: boolean): { events: EventRow[]; total: number } {
  const queues = new Queues(core, roster);
  const events = core.events.heldBy(session.id, PAGE_EVENTS);
  let total = queues.held(session, "pushed") + queues.held(session, "seen");

  const inRepository = ({ repository }: Address): boolean =>
    !repository || hasRepository(session.repositories, repository);
  for (const other of take ? roster.all.filter((candidate) => candidate !== session) : []) {
    const held = core.events
      .heldBy(other.id, PAGE_EVENTS)
      .filter(({ address }) => inRepository(unpackAddress(address)));
    events.push(...held);
    total += held.length;
  }

  let claims = CLAIMS_PER_CALL;
  for (const [lane, state] of [
    ["direct", "queued"],
    ["webhook", "queued"],
    ["direct", "parked"],
    ["webhook", "parked"],
  ] as const) {
    const open = queues.in(state).filter(({ address, ties }) => {
      if (address.lane !== lane) return false;
      return take ? inRepository(address) && !address.forward : mayClaim(address, ties, session, roster.all);
    });
    const claimed = core.events.waiting(
      state,
      open.map(({ packed }) => packed),
      claims,
    );
    claims -= claimed.length;
    events.push(...claimed);
    total += open.reduce((sum, { n }) => sum + n, 0);
  }
  const isWebhook = (event: EventRow): number => Number(unpackAddress(event.address).lane === "webhook");
  return { events: events.sort((a, b) => isWebhook(a) - isWebhook(b) || a.seq - b.seq), total };
}
