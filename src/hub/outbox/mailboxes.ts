import { sep } from "node:path";
import { SetMap } from "../../base/index.ts";
import { isOpen } from "../events/index.ts";
import type { MessageParts } from "./layer.ts";
import type { OutboxRow } from "./outbox.ts";

/** How many of the messages last written to a connection count as unread again if it breaks. */
const MAX_IN_DOUBT = 1000;

/** A connection on which the owner of a mailbox reads it. */
interface Reader {
  /** Fires when it has ended. */
  signal: AbortSignal;
  /** Gives it the id from which to resume if it gets nothing more. */
  begin(id: number): void;
  /** Resolves with whether the message was written. */
  show(row: OutboxRow): Promise<boolean>;
  /** Whether it ended in a way that may have lost what was written. */
  hasBroken(): boolean;
}

interface Uses extends Pick<MessageParts, "db" | "outbox" | "lifecycle" | "access" | "formerHolders"> {
  /** The ids of the prompts that can still be answered. */
  openPrompts(): number[];
}

/** Reading the chats to which the hub cannot send. A message waits there until its owner has read it. */
export class Mailboxes {
  /** By chat. A reader is known by its signal. */
  readonly #readers = new SetMap<string, AbortSignal>();

  constructor(private readonly uses: Uses) {}

  hasReader(chat: string): boolean {
    return this.#readers.get(chat).size > 0;
  }

  /** Whether a message in this mailbox carries the stored file. */
  hasFile(chat: string, storedName: string): boolean {
    // The end of the path is compared, as another file's name may contain this one's.
    const sql = `select outbox.id from outbox, json_each(iif(json_valid(body), body, '{}'), '$.files') as file
      where chat = ?1 and substr(file.value ->> 'path', -length(?2)) = ?2 order by outbox.id desc limit 1`;
    const id = this.uses.db.value<number>(sql, chat, sep + storedName);
    return id !== undefined && !this.uses.formerHolders.areAnsweredBy(id);
  }

  /** Replays from `afterId`, or else starts with what is unread or open. Then follows until the reader has gone. */
  stream(chat: string, afterId: number | undefined, reader: Reader): Promise<void> {
    return this.#asReader(chat, reader.signal, () => this.#follow(chat, afterId, reader));
  }

  /** Resolves when the event is settled, or `signal` fires. */
  async awaitSettled(chat: string, eventId: string, signal: AbortSignal): Promise<void> {
    const { events, changes } = this.uses.lifecycle;
    const isSettled = (): boolean => {
      const event = events.find(eventId);
      return !event || !(isOpen(event) || event.state === "forwarded");
    };
    await this.#asReader(chat, signal, () => changes.until(eventId, signal, isSettled));
  }

  markRead(rows: OutboxRow[]): void {
    const unread = rows.filter(({ state }) => state === "pending");
    this.#mark(unread, "sent");
  }

  #mark(rows: OutboxRow[], state: "sent" | "pending"): void {
    if (rows.length === 0) return;
    this.uses.db.writeLater((tx) => {
      for (const row of rows) this.uses.outbox.mark(tx, row, state);
    });
  }

  /** Messages go out one at a time and in the order of their ids, so that resuming from any id skips nothing. */
  async #follow(chat: string, afterId: number | undefined, reader: Reader): Promise<void> {
    const { outbox } = this.uses;
    const { signal } = reader;
    const lastId = outbox.lastId();
    /** Skips what was read before this reader came, unless it asked for a replay. */
    const skip = (id: number): number =>
      afterId === undefined && id < lastId ? Math.min(this.#firstUnread(chat, id) - 1, lastId) : id;
    const inDoubt: OutboxRow[] = [];
    signal.addEventListener("abort", () => reader.hasBroken() && this.#mark(inDoubt, "pending"));

    let cursor = Math.min(afterId ?? skip(0), lastId);
    reader.begin(cursor);
    while (!signal.aborted) {
      const [row] = outbox.after(chat, 1, skip(cursor));
      if (row) {
        cursor = row.id;
        if ((this.#mayShow(row) && !(await reader.show(row))) || signal.aborted) break;
        this.markRead([row]);
        // An open prompt is shown to every new reader anyway. The body is left out, as it may be large.
        if (row.state === "pending" && row.kind !== "prompt") inDoubt.push({ ...row, body: { passages: [] } });
        if (inDoubt.length > MAX_IN_DOUBT) inDoubt.shift();
      } else await outbox.changes.next(chat, signal);
    }
  }

  /** The id of the next message that is unread, or is a prompt that can still be answered. No body is loaded. */
  #firstUnread(chat: string, afterId: number): number {
    const sql = `select min(id) as id from (
      select min(id) as id from outbox indexed by outbox_pending where state = 'pending' and chat = ?1 and id > ?2
      union all
      select id from outbox indexed by outbox_by_prompt
        where prompt in (select value from json_each(?3)) and chat = ?1 and id > ?2)`;
    const prompts = JSON.stringify(this.uses.openPrompts());
    return this.uses.db.value<number>(sql, chat, afterId, prompts) ?? Infinity;
  }

  #mayShow({ id, chat, kind, state, prompt }: OutboxRow): boolean {
    const { access } = this.uses;
    if (prompt === null) return access.admitsChat(chat) && !this.uses.formerHolders.areAnsweredBy(id);
    // A copy is cancelled when its approver may no longer see the prompt.
    if (state === "cancelled") return false;
    return access.isApproverChat(chat) && (kind === "closing" || this.uses.openPrompts().includes(prompt));
  }

  async #asReader(chat: string, signal: AbortSignal, read: () => Promise<unknown>): Promise<void> {
    this.#readers.add(chat, signal);
    await read().finally(() => this.#readers.delete(chat, signal));
  }
}
