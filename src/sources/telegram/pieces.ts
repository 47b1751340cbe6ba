import type { Message, Update } from "./updates.ts";

/** What a person sends in one go can come as several messages: the items of an album, or a long text that the app cut. */

export const MAX_TEXT = 4096;
/** The desktop app cuts at the best break in the second half of the limit, and trims the white space there. */
const SHORTEST_CUT_PIECE = MAX_TEXT / 2 - 48;
const MAX_GAP_SECONDS = 2;

/** The updates in order, with the pieces of each album or cut text together. */
export function groupPieces(updates: Update[]): Update[][] {
  const groups: Update[][] = [];
  const latest = new Map<string, Update[]>();
  for (const update of updates) {
    const { message } = update;
    const key = [message?.chat.id, message?.from?.id, message?.sender_chat?.id, message?.media_group_id].join(" ");
    const group = latest.get(key);
    const last = group?.at(-1)?.message;
    if (group && last && message && (message.media_group_id || continuesText(last, message))) {
      group.push(update);
    } else {
      const started = [update];
      groups.push(started);
      latest.set(key, started);
    }
  }
  return groups;
}

/** Whether another piece may follow this one. Nothing marks the last. */
export function mayContinue({ message }: Update): boolean {
  return message !== undefined && (message.media_group_id !== undefined || mayBeCut(message));
}

/** What stood between this piece and the next. A full piece was cut wherever the limit fell, even inside a word. */
export const gapAfter = ({ text = "" }: Message): string => (text.length >= MAX_TEXT ? "" : "\n");

function isTyped({ text, forward_origin, via_bot }: Message): boolean {
  return text !== undefined && !forward_origin && !via_bot;
}

const mayBeCut = (message: Message): boolean => isTyped(message) && (message.text?.length ?? 0) >= SHORTEST_CUT_PIECE;

function continuesText(last: Message, next: Message): boolean {
  const topicOf = (message: Message): unknown => message.is_topic_message && message.message_thread_id;
  const isSoon = (next.date ?? 0) - (last.date ?? 0) <= MAX_GAP_SECONDS;
  // Two texts that fit in one message were never one.
  const isTooLongForOne = `${last.text}${next.text}`.length > 2 * SHORTEST_CUT_PIECE;
  return mayBeCut(last) && isTyped(next) && topicOf(last) === topicOf(next) && isSoon && isTooLongForOne;
}
