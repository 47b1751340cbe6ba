import * as z from "zod";
import { conflict, invalid, notFound, raise, tooLarge } from "../../base/errors.ts";
import { describeDuration, describeSize, MIB, sameName } from "../../base/index.ts";
import { BUILT_IN_SOURCES } from "../../config/sources.ts";
import { method } from "../../link/peer.ts";
import type { Meta } from "../../protocol/event.ts";
import { sourceText } from "../../text/passage.ts";
import { CLI, type Principal } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { EventRow } from "../events/index.ts";
import { DAMAGED, EVENT_STATES, firstLine, holderOf, isOpen, nameEvents, unpackAddress } from "../events/index.ts";
import type { Hub } from "../hub.ts";
import { tellChats } from "../outbox/event-notices.ts";
import type { RunOutcome } from "../runs/run-table.ts";

/** `seq` is its place in the order of arrival. A list goes on from there with `before`. */
export interface EventSummary extends Pick<EventRow, "id" | "seq" | "state" | "source" | "attempts"> {
  at: string;
  summary: string;
  chat?: string;
  /** Who sent it, if a person did. */
  user?: string;
  session?: string;
  reason?: string;
  /** Why it has not been pushed, if it is queued. */
  waiting?: string;
}

/** Some of a long text, and the length of the whole. */
export interface Page {
  text: string;
  length: number;
}

export interface EventDetail extends EventSummary {
  content: string;
  meta: Meta;
  /** Its first page, as JSON text, since a number in it may be too long to pass as a number. */
  payload?: Page;
  /** The latest run on it. */
  run?: { run: number; outcome?: RunOutcome; summary?: string };
  failedRuns: { run: number; summary?: string }[];
  replies: { text: string; state: string; error?: string }[];
}

/** A whole payload may not fit in one answer on the link. */
const PAGE_LENGTH = 4 * MIB;
const AT_ONCE = 1000;
/** A search, a page at a time. */
export const searchParams = z.object({
  limit: z.int().min(1).max(100_000),
  search: z.string().optional(),
  before: z.int().optional(),
});
const listing = searchParams.extend({ state: z.enum(EVENT_STATES).optional(), source: z.string().optional() });
const selection = z.object({
  ids: z.array(z.string()),
  state: z.enum(["queued", "parked"]).optional(),
  source: z.string().optional(),
});

/** Looking at events, and moving them by hand. */
export function eventMethods(hub: Hub) {
  const { db, settings, audit, lifecycle, acceptor, outbox, registry, held, dispatcher, mutes, runs } = hub;
  const { events, tallies } = lifecycle;
  const find = (id: string): EventRow =>
    events.find(id) ?? raise(notFound(`There is no event ${id}. List them with: switchboard events`));
  const payloadPage = (event: EventRow, offset: number): Page | undefined => {
    const whole = events.payloadText(event);
    return whole ? { text: whole.slice(offset, offset + PAGE_LENGTH), length: whole.length } : undefined;
  };
  const whyItWaits = ({ id, state, address, source }: EventRow): string | undefined =>
    state === "queued" ? dispatcher.explain(unpackAddress(address), source, id) : undefined;
  const summarise = (event: EventRow): EventSummary => ({
    id: event.id,
    seq: event.seq,
    state: event.state,
    source: event.source,
    at: new Date(event.acceptedAt).toJSON(),
    summary: firstLine(events, event),
    attempts: event.attempts,
    chat: event.chat ?? undefined,
    user: event.chat ? events.content(event)?.meta.user : undefined,
    session: registry.get(holderOf(event))?.name,
    reason: event.reason ?? undefined,
    waiting: whyItWaits(event),
  });
  const drop = (tx: Tx, dropped: EventRow[]): void => {
    const settled = dropped.find((event) => !isOpen(event));
    if (settled) throw conflict(`Event ${settled.id} is already ${settled.state}.`);
    lifecycle.apply(tx, dropped, { type: "filter", reason: "Dropped by the hub's owner." });
    tellChats(tx, hub, dropped, (what) => `The hub's owner dropped ${what}. It will not be answered.`);
  };

  /** Applies `change` to the events with these ids, all or none, or else to every event in a state. */
  const changeEach = (verb: string, change: (tx: Tx, events: EventRow[]) => void) =>
    method(selection, async ({ ids, state, source }, by: Principal) => {
      const apply = (tx: Tx, chosen: EventRow[]): EventRow[] => {
        if (chosen.length === 0) return chosen;
        audit.add(tx, "event", by, `${verb} ${chosen[0]?.id}, ${nameEvents(events, chosen)}.`);
        change(tx, chosen);
        return chosen;
      };
      let changed = (await db.write((tx) => apply(tx, [...new Set(ids)].map(find)))).length;
      // By their order of arrival, which unlike the clock never goes back.
      let before: number | undefined = events.lastSeq + 1;
      while (state && before !== undefined && tallies.in(state).size > 0) {
        const page: EventRow[] = await db.write((tx) =>
          apply(tx, events.latest({ state, source, before, limit: AT_ONCE }).reverse()),
        );
        changed += page.length;
        before = page[0]?.seq;
      }
      return { changed };
    });

  return {
    send: method(z.object({ text: z.string(), to: z.string().optional() }), async ({ text, to }) => {
      const { messageBytes } = settings.config.limits;
      if (!text.trim()) throw invalid("The message is empty. Give it as an argument, or pipe it in.");
      if (Buffer.byteLength(text) > messageBytes)
        throw tooLarge(`The message is over ${describeSize(messageBytes)}. Send the path of a file instead.`);
      const address = { lane: "direct", to } as const;
      const { id = "" } = await db.write((tx) => acceptor.accept(tx, { source: CLI, text, address }));
      const event = find(id);
      return { id, state: event.state, note: whyItWaits(event) };
    }),
    listEvents: method(listing, (filter) => events.latest(filter).map(summarise)),
    showEvent: method(z.object({ id: z.string() }), ({ id }): EventDetail => {
      const row = find(id);
      const { content, meta } = events.content(row) ?? { content: DAMAGED, meta: {} };
      const replies = outbox
        .answering(id)
        .map(({ body, state, error }) => ({ text: sourceText(body.passages), state, error: error ?? undefined }));
      return {
        ...summarise(row),
        content: events.fullText(row) ?? content,
        meta,
        payload: payloadPage(row, 0),
        replies,
        run: runs.table.lastOn(id),
        failedRuns: runs.table.on(id).filter(({ outcome }) => outcome === "failed" || outcome === "retried"),
      };
    }),
    readPayload: method(z.object({ id: z.string(), offset: z.int().min(0) }), ({ id, offset }) => {
      const page = payloadPage(find(id), offset);
      if (!page?.text) throw notFound(`The payload of event ${id} ends before ${offset}.`);
      return page;
    }),
    retryEvents: changeEach("Retried", (tx, chosen) => held.retry(tx, chosen)),
    dropEvents: changeEach("Dropped", drop),
    releaseEvents: changeEach("Released", (tx, chosen) => {
      for (const event of chosen) acceptor.release(tx, event);
    }),
    mute: method(z.object({ source: z.string(), ms: z.number().min(0) }), ({ source: given, ms }, by: Principal) => {
      const names = [...Object.keys(settings.config.sources), ...BUILT_IN_SOURCES];
      const source = names.find((name) => sameName(name, given));
      if (!source) throw notFound(`There is no source named ${given}. There are: ${names.join(", ")}.`);
      const what = ms > 0 ? `Muted ${source} for ${describeDuration(ms)}.` : `Ended the mute of ${source}.`;
      return db.write((tx) => {
        mutes.set(tx, source, ms);
        audit.add(tx, "event", by, what);
        return { source };
      });
    }),
  };
}
