import type { Access } from "../access/access.ts";
import type { Prompts } from "../approvals/prompts.ts";
import type { Core } from "../core.ts";
import { mark } from "../post.ts";
import type { OutboxRow } from "../store/outbox.ts";

const PAGE = 50;

type Show = (row: OutboxRow) => Promise<void>;

/** The chats of HTTP senders. A message waits here until its owner has read it. */
export class Mailboxes {
  readonly #readers = new Map<string, number>();

  constructor(
    private readonly core: Core,
    private readonly access: Access,
    private readonly prompts: Prompts,
  ) {}

  hasReader(chat: string): boolean {
    return this.#readers.has(chat);
  }

  /** Replays from `afterId`, or else starts with what is unread or open. Then follows until `signal` fires. */
  stream(chat: string, afterId: number | undefined, signal: AbortSignal, show: Show): Promise<void> {
    return this.#asReader(chat, () => this.#follow(chat, afterId, signal, show));
  }

  /** Resolves when the event is settled, or `signal` fires. */
  async awaitSettled(chat: string, eventId: string, signal: AbortSignal): Promise<void> {
    const isSettled = (): true | undefined => {
      const event = this.core.events.find(eventId);
      return event?.address || event?.state === "forwarded" ? undefined : true;
    };
    await this.#asReader(chat, () => this.#until(chat, signal, isSettled, eventId));
  }

  markRead(rows: OutboxRow[]): void {
    const unread = rows.filter(({ state }) => state === "pending");
    if (unread.length === 0) return;
    this.core.db.writeLater(() => {
      for (const row of unread) mark(this.core, row, "sent");
    });
  }

  async #follow(chat: string, afterId: number | undefined, signal: AbortSignal, show: Show): Promise<void> {
    const { outbox } = this.core;
    await this.#offerOpenPrompts(chat);
    const lastId = outbox.lastId();
    const pass = async (row: OutboxRow): Promise<void> => {
      if (signal.aborted || !this.#mayShow(row)) return;
      await show(row);
      if (!signal.aborted) this.markRead([row]);
    };

    if (afterId === undefined) {
      const open = this.core.prompts.open().flatMap(({ id }) => outbox.about(id).filter((copy) => copy.chat === chat));
      for (const copy of open) await pass(copy);
      for (let from = 0; from < lastId && !signal.aborted; ) {
        const rows = outbox.pending(chat, PAGE, from).filter(({ id }) => id <= lastId);
        for (const row of rows) if (row.kind !== "prompt") await pass(row);
        from = rows.at(-1)?.id ?? lastId;
      }
    }
    let cursor = Math.min(afterId ?? lastId, lastId);
    while (!signal.aborted) {
      const rows = await this.#until(chat, signal, () => nonEmpty(outbox.after(chat, PAGE, cursor)));
      for (const row of rows ?? []) await pass(row);
      cursor = rows?.at(-1)?.id ?? cursor;
    }
  }

  async #offerOpenPrompts(chat: string): Promise<void> {
    if (!this.access.isApproverChat(chat)) return;
    // On a full disk the stream must still open, to give out what is stored.
    await this.core.db
      .write(() => {
        for (const prompt of this.core.prompts.open()) this.prompts.offer(prompt, chat);
      })
      .catch(() => {});
  }

  #mayShow({ chat, kind, prompt }: OutboxRow): boolean {
    if (prompt === null) return this.access.admitsChat(chat);
    return this.access.isApproverChat(chat) && (kind === "closing" || this.core.prompts.get(prompt)?.outcome === null);
  }

  #until<Found>(
    chat: string,
    signal: AbortSignal,
    look: () => Found | undefined,
    eventId?: string,
  ): Promise<Found | undefined> {
    const { signals } = this.core;
    return new Promise((resolve) => {
      const check = (): void => {
        const found = signal.aborted ? undefined : look();
        if (found === undefined && !signal.aborted) return;
        signals.off("outbox", onOutbox).off("moved", onMoved);
        signal.removeEventListener("abort", check);
        resolve(found);
      };
      const onOutbox = (changed: string): void => void (changed === chat && !eventId && check());
      const onMoved = ({ id }: { id: string }): void => void (id === eventId && check());
      signals.on("outbox", onOutbox).on("moved", onMoved);
      signal.addEventListener("abort", check);
      check();
    });
  }

  #asReader<Result>(chat: string, read: () => Promise<Result>): Promise<Result> {
    this.#countReader(chat, 1);
    return read().finally(() => this.#countReader(chat, -1));
  }

  #countReader(chat: string, change: number): void {
    const n = (this.#readers.get(chat) ?? 0) + change;
    if (n > 0) this.#readers.set(chat, n);
    else this.#readers.delete(chat);
  }
}

function nonEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
