import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { describeSize } from "../../base/units.ts";
import { method } from "../../link/peer.ts";
import type { Meta } from "../../protocol/event.ts";
import { sourceText } from "../../text/passage.ts";
import { CLI } from "../chat-id.ts";
import type { Address } from "../delivery/address.ts";
import { addEvent } from "../delivery/inbox.ts";
import { firstLine } from "../delivery/presentation.ts";
import { explainQueued } from "../delivery/queues.ts";
import type { Hub } from "../hub.ts";
import { notify } from "../post.ts";
import { EVENT_STATES, type EventRow, type EventState } from "../store/events.ts";

export interface EventSummary {
  id: string;
  state: EventState;
  source: string;
  at: string;
  summary: string;
  attempts: number;
  chat?: string;
  session?: string;
  reason?: string;
}

export interface EventDetail extends EventSummary {
  content: string;
  meta: Meta;
  payload?: unknown;
  replies: { text: string; state: string; error?: string }[];
}

const byId = z.object({ id: z.string() });
const AT_ONCE = 1000;

/** Looking at events, and moving them by hand. */
export function eventMethods(hub: Hub) {
  const { core, custody } = hub;

  const find = (id: string): EventRow => {
    const event = core.events.find(id);
    if (!event) throw new Refusal("not-found", `There is no event ${id}. List them with: switchboard events`);
    return event;
  };
  const summarise = (event: EventRow): EventSummary => ({
    id: event.id,
    state: event.state,
    source: event.source,
    at: new Date(event.acceptedAt).toJSON(),
    summary: firstLine(core, event),
    attempts: event.attempts,
    chat: event.chat ?? undefined,
    session: hub.roster.get(event.session)?.name,
    reason: event.reason ?? undefined,
  });
  const drop = (event: EventRow): void => {
    if (!event.address) throw new Refusal("conflict", `Event ${event.id} is already ${event.state}.`);
    core.events.move(event, { state: "filtered", reason: "Dropped by the hub's owner." });
    if (event.chat)
      notify(core, event.chat, `The hub's owner dropped "${firstLine(core, event)}". It will not be answered.`);
  };

  /** Applies `change` to the events with these ids, all or none, or else to every event in a state. */
  const changeEach = (change: (event: EventRow) => void) =>
    method(
      z.object({
        ids: z.array(z.string()),
        state: z.enum(["queued", "parked"]).optional(),
        source: z.string().optional(),
      }),
      async ({ ids, state, source }) => {
        const each = (events: EventRow[]): number => events.map(change).length;
        let changed = await core.db.write(() => each([...new Set(ids)].map(find)));
        const before = core.now() - 1;
        for (let n = AT_ONCE; state && n === AT_ONCE; changed += n) {
          n = await core.db.write(() => each(core.events.longestIn(state, before, AT_ONCE, source)));
        }
        return { changed };
      },
    );

  return {
    send: method(z.object({ text: z.string(), to: z.string().optional() }), async ({ text, to }) => {
      const { messageBytes } = core.settings.config.limits;
      if (!text.trim()) throw new Refusal("invalid", "The message is empty. Give it as an argument, or pipe it in.");
      if (Buffer.byteLength(text) > messageBytes) {
        throw new Refusal(
          "too-large",
          `The message is over ${describeSize(messageBytes)}. Send the path of a file instead.`,
        );
      }
      const address: Address = { lane: "direct", to };
      const { id = "" } = await core.db.write(() => addEvent(core, { source: CLI, text, address }));
      const state = core.events.stateOf(id);
      return { id, state, note: state === "queued" ? explainQueued(core, hub.roster, id) : undefined };
    }),
    listEvents: method(
      z.object({
        state: z.enum(EVENT_STATES).optional(),
        source: z.string().optional(),
        limit: z.int().min(1).max(100_000),
      }),
      (filter) => core.events.latest(filter).map(summarise),
    ),
    showEvent: method(byId, ({ id }): EventDetail => {
      const row = find(id);
      const { event, fullText, payload } = core.events.body(row);
      const replies = core.outbox
        .answering(id)
        .map(({ body, state, error }) => ({ text: sourceText(body.passages), state, error: error ?? undefined }));
      return { ...summarise(row), content: fullText ?? event.content, meta: event.meta, payload, replies };
    }),
    retryEvents: changeEach((event) => custody.retry(event)),
    dropEvents: changeEach(drop),
  };
}
