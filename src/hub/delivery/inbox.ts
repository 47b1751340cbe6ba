import { randomUUID } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { jsonOrText } from "../../base/json.ts";
import { repositoryKey } from "../../base/repository.ts";
import { DAY, describeSize } from "../../base/units.ts";
import { mismatch } from "../../config/routes.ts";
import type { Route } from "../../config/sources.ts";
import { cleanEvent } from "../../protocol/event.ts";
import type { IncomingEvent, Receipt } from "../../sources/source.ts";
import type { Core } from "../core.ts";
import { type Address, packAddress } from "./address.ts";

export interface NewEvent extends Omit<IncomingEvent, "repository" | "branch"> {
  source: string;
  address: Address;
  /** For an event that another hub has already named and offered. */
  id?: string;
  attempts?: number;
  messageId?: string;
  sentAt?: number;
}

/** Stores an event, unless it is a duplicate. Only inside a write. */
export function addEvent(core: Core, given: NewEvent): Receipt {
  const event = applyRoutes(core.settings.config.routes, given);
  const { source, address, keys = [], filtered } = event;
  const text = core.settings.maskOurs(event.text);
  const duplicate = findDuplicate(core, source, keys);
  // Once the config admits it, a delivery that was filtered may be sent again.
  if (duplicate && (filtered || duplicate.state !== "filtered" || address.chat)) return duplicate;
  if (!filtered) checkRoom(core);

  const { id = newEventId(core.now()), attempts = 0 } = event;
  const supersedes = event.supersedes && !filtered ? JSON.stringify([source, event.supersedes]) : null;
  for (const older of supersedes ? core.events.supersededBy(supersedes) : []) {
    core.events.move(older, { state: "superseded", reason: `Replaced by ${id}.` });
  }

  const ts = new Date(event.sentAt ?? core.now()).toJSON();
  const ours = { event_id: id, via: source, ts, next: address.chat ? "reply" : "ack", chat_id: address.chat };
  // Twice: ours come first, and also win. Not with spreads, which are slow here on Node 20.
  const clean = cleanEvent(text, Object.assign({}, ours, { event: event.kind }, event.meta, ours));
  const state = filtered ? "filtered" : "queued";
  core.events.insert(
    {
      id,
      source,
      state,
      attempts,
      chat: address.chat ?? null,
      messageId: event.messageId ?? null,
      reason: filtered ?? null,
      address: filtered ? "" : packAddress(address),
    },
    { event: clean, fullText: clean.meta.truncated ? text : undefined, payload: event.payload },
    supersedes,
  );
  for (const { key, keepMs } of keys) core.knownKeys.add(source, key, id, keepMs ?? keepPeriod(core));
  return { id, state };
}

/** Stores what a source reports. */
export function acceptEvent(
  core: Core,
  source: string,
  { repository, branch, ...event }: IncomingEvent,
): Promise<Receipt> {
  const key = repository && repositoryKey(repository);
  const address: Address = key ? { lane: "webhook", repository: key, branch } : { lane: "webhook" };
  return core.db.write(() => addEvent(core, { ...event, source, address }));
}

function applyRoutes(routes: readonly Route[], event: NewEvent): NewEvent {
  if (routes.length === 0) return event;
  const { source, kind, address, text, payload, filtered } = event;
  const body = (): unknown => payload ?? (/^\s*[[{]/.test(text) ? jsonOrText(text) : { text });
  const index = filtered
    ? -1
    : routes.findIndex((route) => !mismatch(route, { source, kind, isChat: Boolean(address.chat), body }));
  const route = routes[index];
  if (!route) return event;
  if (route.drop) return { ...event, filtered: `Dropped by route ${index + 1}.` };
  return {
    ...event,
    text: route.prompt ? `${route.prompt}\n\n${text}` : text,
    address: {
      ...address,
      to: address.to ?? route.to,
      forward: route.forward === source.toLowerCase() ? undefined : route.forward,
    },
  };
}

export function findDuplicate(core: Core, source: string, keys: readonly { key: string }[]): Receipt | undefined {
  const known = keys.map(({ key }) => core.knownKeys.find(source, key)).find(Boolean);
  if (!known) return undefined;
  const { eventId: id } = known;
  return id
    ? { id, state: core.events.stateOf(id) ?? "done", duplicate: true }
    : { state: "answered", duplicate: true };
}

export function keepPeriod(core: Core): number {
  return core.settings.config.limits.keepDays * DAY;
}

function checkRoom(core: Core): void {
  const { openEvents, openBytes } = core.settings.config.limits;
  const open = core.events.openPast({ n: openEvents, bytes: openBytes });
  if (!open) return;
  throw new Refusal(
    "unavailable",
    `The inbox is full: ${open.n} open events, ${describeSize(open.bytes)}. Let a session work through them, ` +
      "or clear some with: switchboard events drop --state queued",
  );
}

/** Starts with the time, so that the index on ids grows at its end. */
function newEventId(now: number): string {
  return Math.floor(now).toString(36) + randomUUID().slice(-10);
}
