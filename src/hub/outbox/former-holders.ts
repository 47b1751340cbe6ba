import { chatId, parseChatId } from "../access/index.ts";
import type { EventRow } from "../events/index.ts";
import type { MessageParts } from "./layer.ts";

/** Tells the events of someone who was removed from those of whoever has their name now, and so the same chat id. */
export class FormerHolders {
  constructor(private readonly uses: Pick<MessageParts, "db" | "access" | "lifecycle" | "outbox">) {
    uses.access.onNameFreed.add((tx, chat) => {
      const [last] = uses.lifecycle.events.latest({ limit: 1 });
      if (last) tx.run("replace into closed_mailboxes values (?, ?, ?)", chat, last.seq, last.acceptedAt);
    });
  }

  sent({ chat, seq, acceptedAt }: EventRow): boolean {
    if (!chat) return false;
    const { source, place } = parseChatId(chat);
    // Neither is enough alone: a seq is used again once the newest events are pruned, and a clock can be set back.
    const sql = "select 1 from closed_mailboxes where chat = ? and last_seq >= ? and last_at >= ?";
    return this.uses.db.get(sql, chatId(source, { ...place, thread: undefined }), seq, acceptedAt) !== undefined;
  }

  sentAll(events: readonly EventRow[]): boolean {
    return events.length > 0 && events.every((event) => this.sent(event));
  }

  /** Claude may answer a message after its sender's name has gone to someone else. */
  areAnsweredBy(outboxId: number): boolean {
    const { outbox, lifecycle } = this.uses;
    return this.sentAll(lifecycle.events.findAll(outbox.eventsAnsweredBy(outboxId)));
  }
}
