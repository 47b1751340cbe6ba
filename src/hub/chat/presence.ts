import { setTimeout as delay } from "node:timers/promises";
import { MINUTE, messageOf, SECOND } from "../../base/index.ts";
import { parseChatId } from "../access/index.ts";
import type { EventRow } from "../events/index.ts";
import type { MessageParts } from "../outbox/layer.ts";

/** Past this, "typing" would be a false promise. */
const TYPING_CAP_MS = { pushed: 2 * MINUTE, seen: 10 * MINUTE };

type Uses = Pick<MessageParts, "lifecycle" | "sources" | "history" | "log" | "now">;

/** Shows senders where a message stands: typing while it is open, and a reaction once Claude has it for certain. */
export function showPresence({ lifecycle, sources, history, log, now }: Uses): void {
  /** By chat, until when each of its open events keeps the indicator on. */
  const typing = new Map<string, Map<string, number>>();

  const markSeen = (chat: string, { source, messageId }: EventRow): void => {
    const running = sources.get(source);
    const emoji = running?.chatOptions.ackReaction ?? "👀";
    // A bot often has one reaction a message, and Claude's own says more.
    if (!emoji || !messageId || history.find(chat, messageId)?.reaction) return;
    const reacting = running?.source?.react?.(parseChatId(chat).place, messageId, emoji);
    reacting?.catch((error: unknown) => log.warn(messageOf(error), { source }));
  };

  const keepTyping = async (chat: string, name: string, until: Map<string, number>): Promise<void> => {
    typing.set(chat, until);
    while ([...until.values()].some((time) => time > now())) {
      const source = sources.get(name)?.source;
      // It is only a courtesy, and the next one is due in seconds.
      source?.typing?.(parseChatId(chat).place).catch(() => {});
      await delay((source?.limits?.typingMs ?? 5 * SECOND) * 0.8, undefined, { ref: false });
    }
    typing.delete(chat);
  };

  const trackTyping = (chat: string, { id, state, source }: EventRow): void => {
    const until = typing.get(chat) ?? new Map<string, number>();
    if (state === "pushed" || state === "seen") until.set(id, now() + TYPING_CAP_MS[state]);
    else until.delete(id);
    if (until.size > 0 && !typing.has(chat)) keepTyping(chat, source, until).catch(log.warn);
  };

  lifecycle.onMove.add((tx, moves) => {
    for (const { event, before } of moves) {
      const { chat, state } = event;
      if (!chat || !sources.get(event.source)) continue;
      tx.afterCommit(() => trackTyping(chat, event));
      if (state === "seen" ? before.state !== "seen" : state === "done" && before.state === "pushed")
        tx.afterCommit(() => markSeen(chat, event));
    }
  });
}
