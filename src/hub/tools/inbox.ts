import { count, hasRepository, KIB, total } from "../../base/index.ts";
import { mayReach } from "../access/index.ts";
import { type Address, DAMAGED, type EventRow, holderOf, present, type Queue, unpackAddress } from "../events/index.ts";
import type { Session } from "../sessions/session.ts";
import type { ToolHandler, ToolUses } from "./tool.ts";

/** Well under the 25,000 tokens at which Claude Code cuts a result. */
const PAGE_BYTES = 40 * KIB;
const PAGE_EVENTS = 200;
const CLAIMS_PER_CALL = 20;

export function inboxTool(uses: ToolUses): ToolHandler<"inbox"> {
  const { db, lifecycle, held, faults, now } = uses;
  return async ({ take = false }, { session }) => {
    const { text, seen } = await db.write((tx) => {
      const { events, open } = candidates(uses, session, take);
      const lines: string[] = [];
      const listed: EventRow[] = [];
      const damaged: EventRow[] = [];
      let bytes = 0;
      for (const event of events) {
        const shown = present(lifecycle.events, event, now(), event.attempts + Number(holderOf(event) !== session.id));
        // As JSON, no message can pose as several.
        const line = shown ? JSON.stringify({ ...shown.meta, content: shown.content }) : "";
        bytes += Buffer.byteLength(line);
        if (bytes > PAGE_BYTES && lines.length > 0) break;
        (shown ? listed : damaged).push(event);
        if (shown) lines.push(line);
      }
      held.see(tx, session, listed, false);
      const toPark = damaged.filter(({ state }) => state !== "parked");
      lifecycle.apply(tx, toPark, { type: "park", reason: DAMAGED });
      const left = open - listed.length - damaged.length;
      const more = left > 0 ? `\n${left} more: settle these, then call inbox again.` : "";
      const list = `${count(lines.length, "open event")}. Settle each with the tool that its "next" names.\n${lines.join("\n")}${more}`;
      return { text: lines.length > 0 ? list : "No open events.", seen: listed.map(({ id }) => id) };
    });
    const toTell = session.reach ? [] : faults();
    return { text: text + toTell.map((fault) => `\nFault to tell the user about: ${fault}`).join(""), seen };
  };
}

/** What the session holds and may claim, and how many such events are open in all. */
function candidates(uses: ToolUses, session: Session, take: boolean): { events: EventRow[]; open: number } {
  const { lifecycle, registry, routing } = uses;
  const { tallies } = lifecycle;
  const events = lifecycle.events.heldBy(session.id, PAGE_EVENTS);
  let open = total(tallies.heldBy(session.id, "pushed")) + total(tallies.heldBy(session.id, "seen"));

  const mayTake = ({ repository, forward, fetching, only }: Address): boolean =>
    !forward &&
    !fetching &&
    mayReach(only, session.name) &&
    (!repository || hasRepository(session.repositories, repository));
  const mayClaim = (queue: Queue): boolean => {
    if (session.reach) return events.some(({ id }) => id === queue.address.digest);
    return take ? mayTake(queue.address) : routing.mayClaim(queue, session);
  };
  for (const other of take && !session.reach ? registry.all.filter((candidate) => candidate !== session) : []) {
    const theirs = lifecycle.events
      .heldBy(other.id, PAGE_EVENTS)
      .filter(({ address }) => mayTake(unpackAddress(address)));
    events.push(...theirs);
    open += theirs.length;
  }

  let claims = CLAIMS_PER_CALL;
  for (const state of ["queued", "parked"] as const) {
    const claimable = [...tallies.in(state)].filter(mayClaim);
    for (const lane of ["direct", "webhook"]) {
      const inLane = claimable.filter(({ address }) => address.lane === lane);
      const claimed = lifecycle.events.oldestIn(inLane, claims);
      claims -= claimed.length;
      events.push(...claimed);
    }
    open += total(claimable);
  }
  // People's messages come first, so that a page of alerts cannot hide them.
  const isWebhook = (event: EventRow): number => Number(unpackAddress(event.address).lane === "webhook");
  return { events: events.sort((a, b) => isWebhook(a) - isWebhook(b) || a.seq - b.seq), open };
}
