import { messageOf } from "../../base/errors.ts";
import { MINUTE, SECOND } from "../../base/units.ts";
import { parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import type { SourceHost } from "../sources/host.ts";
import type { EventRow } from "../store/events.ts";

/** Past this, "typing" would be a false promise. */
const TYPING_CAP_MS = { pushed: 2 * MINUTE, seen: 10 * MINUTE };

/** Shows senders where a message stands: typing while it is open, and a reaction once Claude has it for certain. */
export class Presence {
  /** By chat, until when each of its open events keeps the indicator on. */
  readonly #typing = new Map<string, Map<string, number>>();

  constructor(
    private readonly core: Core,
    private readonly sources: SourceHost,
  ) {
    core.signals.on("moved", (event, before) => {
      if (!event.chat || !sources.get(event.source)) return;
      this.#trackTyping(event.chat, event);
      if (event.state === "seen" ? before.state !== "seen" : event.state === "done" && before.state === "pushed")
        this.#markSeen(event.chat, event);
    });
  }

  #markSeen(chat: string, { source, messageId }: EventRow): void {
    const hosted = this.sources.get(source);
    const emoji = hosted?.chatOptions.ackReaction ?? "👀";
    // A bot often has one reaction a message, and Claude's own says more.
    if (!emoji || !messageId || this.core.history.find(chat, messageId)?.reaction) return;
    hosted?.source
      ?.react?.(parseChatId(chat).place, messageId, emoji)
      .catch((error: unknown) => this.core.log.warn({ source }, messageOf(error)));
  }

  #trackTyping(chat: string, { id, state, source: name }: EventRow): void {
    const current = this.#typing.get(chat);
    if (state !== "pushed" && state !== "seen") {
      current?.delete(id);
      return;
    }
    const until = current ?? new Map<string, number>();
    until.set(id, this.core.now() + TYPING_CAP_MS[state]);
    if (current) return;

    const show = (): void => {
      if ([...until.values()].some((time) => time > this.core.now())) {
        // It is only a courtesy, and the next one is due in seconds.
        this.sources
          .get(name)
          ?.source?.typing?.(parseChatId(chat).place)
          .catch(() => {});
      } else {
        clearInterval(timer);
        this.#typing.delete(chat);
      }
    };
    const timer = setInterval(show, (this.sources.get(name)?.source?.limits?.typingMs ?? 5 * SECOND) * 0.8).unref();
    this.#typing.set(chat, until);
    show();
  }
}
