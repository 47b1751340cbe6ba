import { invalid, repositoryKey, SECOND, total } from "../../base/index.ts";
import type { EndedClaim, ForwardedEvent, Ticket, WorkerSide } from "../../sources/federation.ts";
import { chatId } from "../access/index.ts";
import { Table } from "../db/index.ts";
import type { NewEvent } from "../events/accept.ts";
import { type Address, type EventRow, holderOf, isOurMetaKey, unpackAddress } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { Session } from "../sessions/session.ts";
import type { EdgeUses } from "./edge.ts";

/** What the edge knew about the sender. Paths of files mean nothing on this machine. */
const FROM_EDGE = ["user", "user_id", "message_id", "path", "method", "reply_to", "reply_to_text", "edited"];
/** Long enough for a session to be restarted. */
const GIVE_BACK_MS = 5 * SECOND;
const ROOM_WITH_NO_WINDOW = 256;

export interface WorkerUses
  extends EdgeUses,
    Pick<RoutingParts, "acceptor" | "registry" | "routing" | "projects" | "now"> {
  /** False while a project cannot start a turn, as when its budget is spent. Its events then go to other workers. */
  canWork(project: string): boolean;
}

/** The hub's part in working on events that the source `name` brings from other hubs. */
export function workerSide(uses: WorkerUses, name: string): WorkerSide {
  const { db, settings, lifecycle, acceptor, outbox, registry, routing, projects, canWork, now } = uses;
  const { events, tallies } = lifecycle;
  const claims = new Table<{ source: string; eventId: string; ticket?: Ticket }>(db, "claims", { json: ["ticket"] });
  /** Where each chat's replies go, and its latest event. */
  const replyRoutes = new Table<{ chat: string; results: string; eventId: string }>(db, "reply_routes");
  /** The events whose claims may have ended. One that a session holds is left out until it moves. */
  const toCheck = new Set<string>();

  const readClaims = (condition = "", ...params: string[]): (Ticket & { id: string })[] =>
    claims
      .select(`where source = ? ${condition}`, name, ...params)
      .flatMap(({ eventId: id, ticket }) => (ticket ? { ...ticket, id } : []));

  const hasTaker = (address: Address): boolean => {
    const decision = routing.decide({ ...address, chat: undefined, digest: undefined }, name);
    return "session" in decision
      ? !decision.session.isUnresponsive
      : "project" in decision && canWork(decision.project.name);
  };

  const outcomeOf = (event: EventRow | undefined): EndedClaim["outcome"] | "working" => {
    if (!event) return "stuck";
    if (event.state === "queued")
      return !hasTaker(unpackAddress(event.address)) && now() - event.since > GIVE_BACK_MS ? "stuck" : "working";
    // The reply must reach the edge before the news that it is done.
    const isReplying = event.chat !== null && outbox.answering(event.id).some(({ state }) => state === "pending");
    if (holderOf(event) || isReplying) return "working";
    return event.state === "done" || event.state === "parked" ? event.state : "filtered";
  };

  return {
    room() {
      const isReady = ({ driver, isUnresponsive }: Session): boolean => Boolean(driver?.room) && !isUnresponsive;
      if (!registry.listeners.some(isReady) && projects.all.length === 0) return 0;
      const unconfirmed = [...tallies.in("queued"), ...tallies.in("pushed")].filter(({ source }) => source === name);
      return (settings.config.delivery.window || ROOM_WITH_NO_WINDOW) - total(unconfirmed);
    },

    take(forwarded, ticket, isRedelivery) {
      const { id } = forwarded;
      const event = toEvent(name, forwarded, ticket, isRedelivery);
      return db.write((tx) => {
        const known = events.find(id);
        if (known && known.source !== name)
          throw invalid(`This hub has its own event ${id}. A hub that forwards to a subject needs "consume": false.`);
        if (!known) {
          const { address } = event;
          if (!hasTaker(address)) return { lacking: describeNeed(address) };
          acceptor.accept(tx, event);
          if (address.chat && ticket.results)
            replyRoutes.insert(tx, { chat: address.chat, results: ticket.results, eventId: id });
        }
        claims.insert(tx, { source: name, eventId: id, ticket });
        tx.afterCommit(() => toCheck.add(id));
        return {};
      });
    },

    tickets: () => readClaims(),

    watchClaims(signal) {
      for (const { id } of readClaims()) toCheck.add(id);
      const stopListening = lifecycle.changes.listen((id) => toCheck.add(id));
      signal.addEventListener("abort", stopListening);
      return () => {
        if (toCheck.size === 0) return [];
        const claimed = readClaims("and event_id in (select value from json_each(?))", JSON.stringify([...toCheck]));
        const rows = new Map(events.findAll(claimed.map(({ id }) => id)).map((event) => [event.id, event]));
        toCheck.clear();
        return claimed.flatMap((claim) => {
          const event = rows.get(claim.id);
          if (!event || !holderOf(event)) toCheck.add(claim.id);
          const outcome = outcomeOf(event);
          return outcome === "working" ? [] : { ...claim, outcome, reason: event?.reason ?? undefined };
        });
      };
    },

    release: (id) =>
      db.write((tx) => {
        const event = events.find(id);
        if (outcomeOf(event) === "working") return false;
        if (event?.state === "queued") lifecycle.delete(tx, [event]);
        tx.run("delete from claims where source = ? and event_id = ?", name, id);
        return true;
      }),

    replyRoute(place) {
      const chat = chatId(name, { ...place, kind: "person" });
      const [last] = replyRoutes.select("where chat = ?", chat);
      // A chat's messages go out one at a time, oldest first.
      const [sending] = outbox.pending(chat, 1);
      const settles = sending ? outbox.eventsAnsweredBy(sending.id) : [];
      return last && { results: last.results, eventId: last.eventId, settles };
    },
  };
}

function toEvent(name: string, forwarded: ForwardedEvent, { results }: Ticket, isRedelivery: boolean): NewEvent {
  const { id, text, source, meta = {}, payload, chat: origin, to, repository, branch, code, sentAt } = forwarded;
  const chat =
    origin && results && chatId(name, { kind: "person", id: results.split(".").at(-1) ?? "", thread: origin });
  const key = repository && (repository.includes(":") ? repositoryKey(repository) : repository.toLowerCase());
  const place = { to, repository: key, branch };
  const mayPass = (key: string): boolean => !isOurMetaKey(key.replace(/\W/g, "_")) || FROM_EDGE.includes(key);
  const passed = Object.entries(meta).filter(([key]) => mayPass(key));
  return {
    ...{ id, text, payload, code, sentAt },
    attempts: Number(isRedelivery),
    source: name,
    kind: typeof meta.event === "string" ? meta.event : undefined,
    // As urgent, it never joins a digest, which could not be given back to another worker.
    address: chat ? { lane: "direct", chat, ...place } : { lane: "webhook", ...place, urgent: true },
    meta: { ...Object.fromEntries(passed), origin: source },
  };
}

function describeNeed({ to, repository }: Address): string {
  return to ? `a session named ${to}` : repository ? `a session in ${repository}` : "a session that is listening";
}
