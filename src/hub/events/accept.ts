import { randomUUID } from "node:crypto";
import { describeSize, repositoryKey, unavailable } from "../../base/index.ts";
import type { Route } from "../../config/sources.ts";
import type { IncomingEvent, Receipt } from "../../sources/source.ts";
import type { Tx } from "../db/index.ts";
import type { HomeParts } from "../home/layer.ts";
import { type Address, type EventRow, holderOf, packAddress } from "./event.ts";
import type { KnownKeyTable } from "./known-keys.ts";
import type { Lifecycle } from "./lifecycle.ts";
import { applyRoute, findRoute, type Match } from "./routes.ts";

export interface NewEvent extends Omit<IncomingEvent, "repository" | "branch"> {
  source: string;
  address: Address;
  /** For an event that another hub has already named and offered. */
  id?: string;
  attempts?: number;
  /** The owner's instruction, for an event that no route sees. */
  prompt?: string;
  messageId?: string;
  sentAt?: number;
}

interface Uses extends Pick<HomeParts, "db" | "settings" | "now"> {
  lifecycle: Lifecycle;
  knownKeys: KnownKeyTable;
}

/** Turns what arrives into a stored event: routes, duplicates, limits and superseding. */
export class Acceptor {
  constructor(private readonly uses: Uses) {
    const { lifecycle } = uses;
    // An event that comes back from a session may have been outdated while that session held it.
    lifecycle.onMove.add((tx, moves, { type }) => {
      if (type !== "requeue" && type !== "refund") return;
      for (const { before, event } of moves) {
        if (!holderOf(before) || !event.supersedes) continue;
        const later = lifecycle.events.sharing(event.supersedes).find((other) => isLater(other, event));
        if (later) lifecycle.apply(tx, [event], { type: "supersede", reason: `Replaced by ${later.id}.` });
      }
    });
  }

  /** Stores a one-way event from a source. */
  acceptFrom(source: string, { repository, branch, ...incoming }: IncomingEvent, only?: string[]): Promise<Receipt> {
    const address: Address = { lane: "webhook", only, ...repositoryAddress(repository, branch) };
    return this.uses.db.write((tx) => this.accept(tx, { ...incoming, source, address }));
  }

  /** Stores an event, unless it is a duplicate. */
  accept(tx: Tx, event: NewEvent): Receipt {
    const { settings, knownKeys } = this.uses;
    const { source, keys = [], address } = event;
    const { route, dropped }: Match = event.filtered ? {} : findRoute(settings.config.routes, event);
    const filtered = event.filtered ?? dropped;
    const duplicate = this.findDuplicate(source, keys);
    // Once the config admits it, a delivery that was filtered may be sent again.
    if (duplicate && (filtered || duplicate.state !== "filtered" || address.chat || event.once)) return duplicate;
    if (!filtered) this.#checkRoom();

    const { id, state } = this.store(tx, event, route, filtered);
    for (const { key, keepMs } of keys) knownKeys.add(tx, source, key, id, keepMs ?? settings.keepMs);
    return { id, state };
  }

  /** Stores it with no check. By itself, it is for an event that the hub makes. */
  store(tx: Tx, event: NewEvent, route?: Route, filtered?: string): EventRow {
    const { settings, lifecycle, now } = this.uses;
    const { source, address, code, link, id = newEventId(now()), order: rank = null } = event;
    const isState = event.supersedes && (!filtered || rank !== null);
    const supersedes = isState ? JSON.stringify([source, event.supersedes]) : null;
    const otherStates = supersedes ? lifecycle.events.sharing(supersedes) : [];
    const later = otherStates.find((other) => isLater(other, { rank, seq: Infinity }));
    const outdated = later ? [] : otherStates.filter(({ state }) => state === "queued" || state === "parked");
    lifecycle.apply(tx, outdated, { type: "supersede", reason: `Replaced by ${id}.` });

    const instruction = route?.prompt ?? event.prompt;
    const prompt = instruction ? `${instruction}\n\n` : "";
    const ours = {
      event_id: id,
      via: source,
      ts: new Date(event.sentAt ?? now()).toJSON(),
      next: address.chat ? "reply" : "ack",
      chat_id: address.chat,
      ...(code && { commit: code.commit, pull_request: code.pullRequest }),
    };
    // Our keys go in first, so that they lead the tag, and again last, so that no sender's key replaces one.
    const meta = Object.assign({}, ours, { event: event.kind }, event.meta, ours);
    const content = settings.maskOurs(prompt + event.text);
    const subject = event.subject ?? event.supersedes;
    const body = { content, meta, textAt: prompt.length || undefined, subject, link, code };
    const row = {
      id,
      source,
      chat: address.chat ?? null,
      messageId: event.messageId ?? null,
      state: filtered ? "filtered" : later ? "superseded" : "queued",
      reason: filtered ? withReleaseHint(filtered, id) : later ? `${later.id}, a later state, came first.` : null,
      address: packAddress(route ? applyRoute(route, address, source) : address),
      attempts: event.attempts ?? 0,
      supersedes,
      rank,
    } as const;
    return lifecycle.add(tx, row, body, event.payload);
  }

  /** Lets a filtered event through. Like all that joins the queue again, it is then routed afresh. */
  release(tx: Tx, event: EventRow): void {
    const readdress = { digest: undefined, urgent: true, isUrgentRouted: undefined };
    this.uses.lifecycle.apply(tx, [event], { type: "release", readdress });
  }

  findDuplicate(source: string, keys: readonly { key: string }[]): Receipt | undefined {
    const known = keys.map(({ key }) => this.uses.knownKeys.find(source, key)).find(Boolean);
    if (!known) return undefined;
    const { eventId: id } = known;
    if (!id) return { state: "answered", duplicate: true };
    return { id, state: this.uses.lifecycle.events.find(id)?.state ?? "done", duplicate: true };
  }

  #checkRoom(): void {
    const { tallies } = this.uses.lifecycle;
    const { openEvents, openBytes } = this.uses.settings.config.limits;
    const { n, bytes } = tallies.open;
    if (n < openEvents && bytes < openBytes) return;
    const states = (["queued", "parked"] as const).filter((state) => tallies.in(state).size > 0);
    const drops = states.map((state) => `switchboard events drop --state ${state}`).join(", and with: ");
    const remedy = `Let a session work through them${drops ? `, or clear some with: ${drops}` : "."}`;
    throw unavailable(`The inbox is full: ${n} open events, ${describeSize(bytes)}. ${remedy}`);
  }
}

/** Only a later state of a thing replaces an earlier one. Where the source gives no order, arrival decides. */
function isLater(a: EventRow, b: Pick<EventRow, "rank" | "seq">): boolean {
  return a.rank === null || b.rank === null || a.rank === b.rank ? a.seq > b.seq : a.rank > b.rank;
}

export function repositoryAddress(url?: string, branch?: string): Pick<Address, "repository" | "branch"> {
  const repository = url && repositoryKey(url);
  return repository ? { repository, branch } : {};
}

export function withReleaseHint(reason: string, id: string): string {
  return `${reason} To let it through: switchboard events release ${id}`;
}

/** Starts with the time, so that the index on ids grows at its end. */
const newEventId = (now: number): string => Math.floor(now).toString(36) + randomUUID().slice(-10);
