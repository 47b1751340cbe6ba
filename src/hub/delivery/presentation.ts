import { describeDuration, MINUTE } from "../../base/units.ts";
import { type ChannelEvent, excerpt } from "../../protocol/event.ts";
import type { Core } from "../core.ts";
import type { EventRow } from "../store/events.ts";

/** The meta keys that the hub sets. No sender may. */
const OUR_KEYS = new Set(
  "source event_id via ts next notice attempt age truncated chat_id message_id user user_id path method".split(" "),
);

export function isOurMetaKey(key: string): boolean {
  return OUR_KEYS.has(key.toLowerCase()) || /^(?:attachment|image_path|file_path|reply_to|edited|forwarded)/i.test(key);
}

/** The event as Claude gets it now. */
export function present(core: Core, row: EventRow): ChannelEvent {
  const event = core.events.pushable(row);
  const age = core.now() - row.acceptedAt;
  if (row.attempts > 1) event.meta.attempt = String(row.attempts);
  if (age >= MINUTE) event.meta.age = describeDuration(age);
  return event;
}

export function firstLine(core: Core, row: EventRow): string {
  return excerpt(core.events.pushable(row).content.trimStart().split("\n", 1)[0] ?? "", 100);
}
