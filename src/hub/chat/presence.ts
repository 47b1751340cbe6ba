import { messageOf } from "../../base/errors.ts";
import { MINUTE, SECOND } from "../../base/units.ts";
import { parseChatId } from "../access/chat-id.ts";
import type { EventRow } from "../events/event.ts";
import type { MessageParts } from "../outbox/layer.ts";

/** Past this, "typing" would be a false promise. */
const TYPING_CAP_MS = { pushed: 2 * MINUTE, seen: 10 * MINUTE };

/** Shows senders where a message stands: typing while it is open, and a reaction once Claude has it for certain. */
export class Presence {
  /** By chat, until when each of its open events keeps the indicator on. */
  readonly #typing = new Map<string, Map<string, number>>();

  constructor(private readonly uses: Pick<MessageParts, "lifecycle" | "sources" | "history" | "log" | "now">) {
    uses.lifecycle.onMove((tx, moves) => {
      for (const { event, before } of moves) {
        const { chat, state } = event;
        if (!chat || !uses.sources.get(event.source)) continue;
        tx.afterCommit(() => this.#trackTyping(chat, event));
        if (state === "seen" ? before.state !== "seen" : state === "done" && before.state === "pushed")
          tx.afterCommit(() => this.#markSeen(chat, event));
      }
    });
  }

  #markSeen(chat: string, { source, messageId }: EventRow): void {
    const running = this.uses.sources.get(source);
    const emoji = running?.chatOptions.ackReaction ?? "👀";
    // A bot often has one reaction a message, and Claude's own says more.
    if (!emoji || !messageId || this.uses.history.find(chat, messageId)?.reaction) return;
    running?.source
      ?.react?.(parseChatId(chat).place, messageId, emoji)
      .catch((error: unknown) => this.uses.log.warn(messageOf(error), { source }));
  }

  #trackTyping(chat: string, { id, state, source: name }: EventRow): void {
    const current = this.#typing.get(chat);
    if (state !== "pushed" && state !== "seen") {
      current?.delete(id);
      return;
    }
    const until = current ?? new Map<string, number>();
    until.set(id, this.uses.now() + TYPING_CAP_MS[state]);
    if (current) return;

    const { sources, now } = this.uses;
    const show = (): void => {
      if ([...until.values()].some((time) => time > now())) {
        const { source } = sources.get(name) ?? {};
        // It is only a courtesy, and the next one is due in seconds.
        source?.typing?.(parseChatId(chat).place).catch(() => {});
      } else {
        clearInterval(timer);
        this.#typing.delete(chat);
      }
    };
    const lastsMs = sources.get(name)?.source?.limits?.typingMs ?? 5 * SECOND;
    const timer = setInterval(show, lastsMs * 0.8).unref();
    this.#typing.set(chat, until);
    show();
  }
}
