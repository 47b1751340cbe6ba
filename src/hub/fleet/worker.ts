import { Refusal } from "../../base/errors.ts";
import { repositoryKey } from "../../base/repository.ts";
import { SECOND } from "../../base/units.ts";
import type { Claim, Fleet, Ticket } from "../../sources/fleet.ts";
import { chatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import { type Address, unpackAddress } from "../delivery/address.ts";
import { addEvent } from "../delivery/inbox.ts";
import { isOurMetaKey } from "../delivery/presentation.ts";
import type { Roster } from "../delivery/roster.ts";
import { route } from "../delivery/router.ts";
import type { EventRow } from "../store/events.ts";

type WorkerSide = Pick<Fleet, "room" | "take" | "claims" | "release" | "replyRoute">;

/** What the edge knew about the sender. Paths of files mean nothing on this machine. */
const FROM_EDGE = ["user", "user_id", "message_id", "path", "method", "reply_to", "reply_to_text", "edited"];
/** Long enough for a session to be restarted. */
const GIVE_BACK_MS = 5 * SECOND;
const ROOM_WITH_NO_WINDOW = 256;

/** The hub's part in working on events that the source `name` brings from other hubs. */
export function workerSide(core: Core, roster: Roster, name: string): WorkerSide {
  const { db, events, kept, outbox } = core;
  const tickets = `${name}:tickets`;
  const lastInChat = `${name}:chats`;

  const hasTaker = (address: Address): boolean => {
    const decision = route(address, {}, roster.all);
    return "session" in decision && !decision.session.stalled;
  };

  const standingOf = (event: EventRow | undefined): Claim["standing"] => {
    if (!event) return "stuck";
    if (event.state === "queued") {
      return !hasTaker(unpackAddress(event.address)) && core.now() - event.since > GIVE_BACK_MS ? "stuck" : "working";
    }
    // The reply must reach the edge before the news that it is done.
    const isReplying = event.chat !== null && outbox.answering(event.id).some(({ state }) => state === "pending");
    if (event.session || isReplying) return "working";
    return event.state === "done" || event.state === "parked" ? event.state : "filtered";
  };

  return {
    room() {
      if (!roster.listeners.some(({ ready, connected, stalled }) => ready && connected && !stalled)) return 0;
      const held = events
        .openTallies()
        .filter(({ source, state }) => source === name && (state === "queued" || state === "pushed"));
      return (core.settings.config.delivery.window || ROOM_WITH_NO_WINDOW) - held.reduce((sum, { n }) => sum + n, 0);
    },

    take: (
      { id, text, source, meta = {}, payload, chat: origin, to, repository, branch, sentAt },
      ticket,
      isRedelivery,
    ) =>
      db.write(() => {
        const known = events.find(id);
        if (known && known.source !== name)
          throw new Refusal(
            "invalid",
            `This hub has its own event ${id}. A hub that forwards to a subject needs "consume": false.`,
          );
        if (!known) {
          const chat =
            origin &&
            ticket.results &&
            chatId(name, { kind: "person", id: ticket.results.split(".").at(-1) ?? "", thread: origin });
          const key = repository && (repository.includes(":") ? repositoryKey(repository) : repository.toLowerCase());
          const address: Address = {
            lane: chat ? "direct" : "webhook",
            chat: chat || undefined,
            to,
            repository: key,
            branch,
          };
          if (!hasTaker(address)) return false;
          const passed = Object.entries(meta).filter(
            ([each]) => !isOurMetaKey(each.replace(/\W/g, "_")) || FROM_EDGE.includes(each),
          );
          const kind = typeof meta.event === "string" ? meta.event : undefined;
          addEvent(core, {
            id,
            attempts: Number(isRedelivery),
            source: name,
            text,
            kind,
            payload,
            sentAt,
            address,
            meta: { ...Object.fromEntries(passed), origin: source },
          });
          if (chat) kept.set(lastInChat, chat, { results: ticket.results, eventId: id });
        }
        kept.set(tickets, id, ticket);
        return true;
      }),

    claims: () =>
      kept.all(tickets).map(([id, ticket]) => {
        const event = events.find(id);
        return { ...(ticket as Ticket), id, standing: standingOf(event), reason: event?.reason ?? undefined };
      }),

    release: (id) =>
      db.write(() => {
        const event = events.find(id);
        if (standingOf(event) === "working") return false;
        if (event?.state === "queued") events.remove(event);
        kept.set(tickets, id, undefined);
        return true;
      }),

    replyRoute(place) {
      const chat = chatId(name, { ...place, kind: "person" });
      const last = kept.get(lastInChat, chat) as { results: string; eventId: string } | undefined;
      // A chat's messages go out one at a time, oldest first.
      const [sending] = outbox.pending(chat, 1);
      return last && { ...last, settles: sending ? outbox.eventsAnsweredBy(sending.id) : [] };
    },
  };
}
