import { setTimeout as delay } from "node:timers/promises";
import { compareIds } from "../cursors.ts";
import { listOf } from "../reading.ts";
import type { History, Page } from "../receiver.ts";
import { refusalOf, retryAfterMs, type Slack } from "./api.ts";
import { type Messages, threadOf } from "./messages.ts";
import { type Message, messageSchema } from "./payloads.ts";

const PAGE = 200;
/** Slack has no list of threads, so this many of a room's older messages are checked for new replies, and for edits. */
const LOOK_BACK = 200;
/** The chat itself is gone, or closed to the bot. */
const CLOSED =
  /^(?:(?:channel|thread|user)_not_found|not_in_channel|channel_is_limited_access|user_(?:disabled|not_visible)|cannot_dm_bot)$/;

/** All in one page, because Slack lists a room's newest messages first. */
export function slackHistory(slack: Slack, messages: Messages, signal: AbortSignal): History {
  const { conversations } = slack.until(signal);
  return async function* (place, after) {
    const { thread } = place;
    const channel = await patiently(signal, () => slack.channelOf(place));
    if (!channel) return;
    const found: Message[] = [];
    let cursor: string | undefined;
    do {
      const query = { channel, cursor, limit: PAGE };
      const page = await patiently(signal, () =>
        thread ? conversations.replies({ ...query, ts: thread }) : conversations.history({ ...query, oldest: "0" }),
      );
      found.push(...listOf(messageSchema).parse(page?.messages));
      cursor = page?.response_metadata?.next_cursor;
    } while (cursor && (thread || found.filter(({ ts }) => compareIds(ts, after) <= 0).length < LOOK_BACK));

    for (const message of found) messages.remember(channel, message);
    yield {
      messages: found
        // A reply that was also sent to the channel is in both lists, and is taken from its thread's.
        .filter((message) => threadOf(message) === thread)
        .map((message) => ({
          id: message.ts,
          editedAt: message.edited?.ts,
          read: (asEdit) => messages.read(channel, message, asEdit ? message.edited?.ts : undefined),
        })),
      threads: thread ? [] : threadsIn(found),
    };
  };
}

/**
 * Waits out a rate limit, and then repeats only the call that met it. Undefined for a channel that is closed to us,
 * which must not stop the others. After any other refusal the channel stays unread.
 */
async function patiently<Result>(signal: AbortSignal, call: () => Promise<Result>): Promise<Result | undefined> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (CLOSED.test(refusalOf(error) ?? "")) return undefined;
      const waitMs = retryAfterMs(error);
      if (waitMs === undefined) throw error;
      await delay(waitMs, undefined, { signal });
    }
  }
}

/** A root names its newest reply. A reply that was also sent to the channel may be the only sign of an old thread. */
function threadsIn(messages: Message[]): Page["threads"] {
  const lastIds = new Map<string, string>();
  for (const message of messages) {
    const thread = threadOf(message);
    const [id, lastId = ""] = thread ? [thread, message.ts] : [message.ts, message.latest_reply];
    if (compareIds(lastId, lastIds.get(id) ?? "") > 0) lastIds.set(id, lastId);
  }
  return [...lastIds].map(([id, lastId]) => ({ id, lastId })).reverse();
}
