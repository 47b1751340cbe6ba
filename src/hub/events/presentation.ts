import { count, describeDuration, MINUTE } from "../../base/index.ts";
import { type ChannelEvent, excerpt } from "../../protocol/event.ts";
import { type EventRow, unpackAddress } from "./event.ts";
import type { Events } from "./event-table.ts";

/** The meta keys that the hub sets. No sender may. */
const OUR_KEYS = new Set(
  "source event_id via ts next notice attempt age truncated chat_id message_id user user_id path method".split(" "),
);

const OUR_PREFIXES = /^(?:attachment|image_path|file_path|reply_to|thread_root_(?:text|file_id)$|edited|forwarded)/i;

export const isOurMetaKey = (key: string): boolean => OUR_KEYS.has(key.toLowerCase()) || OUR_PREFIXES.test(key);

export const DAMAGED = "Its text is damaged in the database. Have it sent again, or restore a backup.";

/** The event as Claude gets it now, as this attempt. Undefined if it is damaged. */
export function present(events: Events, row: EventRow, now: number, attempt: number): ChannelEvent | undefined {
  const stored = events.content(row);
  if (!stored) return undefined;
  const { content, meta } = stored;
  if (attempt > 1 || unpackAddress(row.address).begun) meta.attempt = String(Math.max(attempt, 2));
  if (now - row.acceptedAt >= MINUTE) meta.age = describeDuration(now - row.acceptedAt);
  return { content, meta };
}

/** The first line of the event's own text, for lists and notices. */
export function firstLine(events: Events, row: EventRow): string {
  const stored = events.content(row);
  return stored ? excerpt(stored.content.slice(stored.textAt).trimStart().split("\n", 1)[0] ?? "", 100) : "(damaged)";
}

/** Curly marks go around a line that has straight ones of its own, so that its end can be seen. */
export function quoteLine(events: Events, row: EventRow): string {
  const line = firstLine(events, row);
  return line.includes('"') ? `“${line}”` : `"${line}"`;
}

/** Names some events in a sentence: the first by its text, and the rest by their number. */
export function nameEvents(events: Events, [first, ...others]: readonly EventRow[]): string {
  const more = others.length > 0 ? ` and ${count(others.length, first?.chat ? "other message" : "other event")}` : "";
  return first ? quoteLine(events, first) + more : "nothing";
}
