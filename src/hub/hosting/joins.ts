import { sameName } from "../../base/index.ts";
import { mayReach } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { type Address, nameEvents, type SessionRef } from "../events/index.ts";
import type { Joined } from "../sessions/chat-ties.ts";
import type { HostingParts } from "./layer.ts";

const FIRST_EVENT = "select event_id from run_events where run = (select min(id) from runs where session = ?)";

/** A chat that quotes a report stays in the conversation that did the work, until it leaves. */
export class Joins {
  constructor(private readonly uses: Pick<HostingParts, "db" | "lifecycle" | "outbox" | "ties" | "conversations">) {}

  current({ chat = "", only, to }: Pick<Address, "chat" | "only" | "to">): Joined | undefined {
    const { joined } = this.uses.ties.get(chat);
    if (!joined || !mayReach(only, joined.ref.name) || (to && !sameName(to, joined.ref.name))) return undefined;
    const conversation = this.uses.conversations.get(joined.ref.id);
    return conversation && !conversation.endedAt ? joined : undefined;
  }

  /** The session that a new message goes on with. Its quote joins a conversation, or leaves the one that was joined. */
  follow(tx: Tx, address: Address, { isEdit = false, isQuoteRepeated = false }): SessionRef | undefined {
    const { db, lifecycle, outbox, ties, conversations } = this.uses;
    const { chat = "", quoted, only, to } = address;
    const current = this.current(address);
    if (quoted?.hosted && isQuoteRepeated && !isEdit)
      return current?.ref ?? ties.get(chat).picked ?? { ...quoted, id: "" };
    if (!quoted || isEdit || quoted.id === current?.ref.id || !outbox.takesNotices(chat)) return quoted ?? current?.ref;
    this.leave(tx, chat);
    const found = conversations.get(quoted.id);
    if (!quoted.hosted || found?.chat === chat) return quoted;
    const isOpen = found && !found.endedAt && mayReach(only, quoted.name) && sameName(to ?? quoted.name, quoted.name);
    if (!isOpen || (found.chat ?? found.joinedBy ?? chat) !== chat) {
      const why = isOpen ? "belongs to another chat" : "has ended, or is out of this chat's reach";
      outbox.notify(tx, chat, `That conversation ${why}. Your message goes to your own, with the quote.`);
      return quoted;
    }
    const first = lifecycle.events.find(db.value<string>(FIRST_EVENT, found.id) ?? "");
    const title = `${quoted.name}'s conversation about ${first ? nameEvents(lifecycle.events, [first]) : "that report"}`;
    conversations.change(tx, found.id, { joinedBy: chat });
    ties.set(tx, chat, "joined", { ref: quoted, title });
    outbox.notify(tx, chat, `You are now in ${title}. Your messages go there until you send /leave.`);
    return quoted;
  }

  /** Returns what the chat is told, if it had joined one. With `isQuiet`, the caller tells it. */
  leave(tx: Tx, chat: string, isQuiet = false): string | undefined {
    const { outbox, ties } = this.uses;
    const { joined, last } = ties.get(chat);
    if (!joined) return undefined;
    ties.set(tx, chat, "joined", undefined);
    if (last?.id === joined.ref.id) ties.set(tx, chat, "last", undefined);
    const text = `You are no longer in ${joined.title}. Your messages go to your own conversation.`;
    if (!isQuiet) outbox.notify(tx, chat, text);
    return text;
  }
}
