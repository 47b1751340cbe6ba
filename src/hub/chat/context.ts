import { HOUR } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { EarlierMessage, IncomingMessage } from "../../sources/source.ts";
import { chatId, parseChatId } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";
import type { Message } from "../outbox/history.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { afterEdit } from "./attachments.ts";

const QUOTE_BYTES = 500;
/** After Claude has answered someone in a thread, their next message needs no mention for this long. */
const FOLLOW_UP_MS = HOUR;

export type ContextUses = Pick<
  RoutingParts,
  "settings" | "access" | "groups" | "lifecycle" | "history" | "registry" | "now"
>;

/** What a message refers to: the one that it quotes or edits, the first of its thread, and Claude's last answer. */
export class MessageContext {
  constructor(private readonly uses: ContextUses) {}

  /** Stores what the hub had not seen of the earlier messages, and returns the attributes that tell Claude of them. */
  describe(tx: Tx, chat: string, { id, quote, threadRoot }: IncomingMessage): Record<string, string | undefined> {
    const quoted = quote && this.#read(tx, chat, quote);
    const root =
      threadRoot && threadRoot.id !== id && threadRoot.id !== quote?.id ? this.#read(tx, chat, threadRoot) : undefined;
    return {
      reply_to: quote?.id,
      reply_to_text: quoted?.text,
      reply_to_file_id: quoted?.fileId,
      thread_root_text: root?.text || undefined,
      thread_root_file_id: root?.fileId,
    };
  }

  /** The session that got the message which this one edits, or else wrote the one that it quotes. */
  sessionOf(chat: string, { quote }: IncomingMessage, original?: Message): SessionRef | undefined {
    const edited = original?.eventId ? this.uses.lifecycle.events.find(original.eventId) : undefined;
    return (edited && this.uses.registry.refOf(edited.session)) ?? (quote && this.#find(chat, quote.id)?.from);
  }

  /** Whether the message is meant for Claude, in a group that may require a mention. */
  isAddressed({ name, chatOptions }: RunningSource, chat: string, message: IncomingMessage): boolean {
    const { group, thread, sender, mentioned, text, quote } = message;
    if (!group || mentioned || !this.uses.groups.find(name, group)?.requireMention) return true;
    if (quote && this.uses.history.find(chat, quote.id)?.sender === null) return true;
    if (thread && this.#isFollowUp(chat, sender.id)) return true;
    return chatOptions.mentionPatterns?.some((pattern) => new RegExp(pattern, "i").test(text)) ?? false;
  }

  /** Whether Claude has just answered this person in this thread, and they have not written since. */
  #isFollowUp(chat: string, person: string): boolean {
    const recent = this.uses.history.latest(chat, 30).filter(({ byHub }) => !byHub);
    const answerAt = recent.findLastIndex(({ sender }) => sender === null);
    const answer = recent[answerAt];
    if (!answer || this.uses.now() - answer.at > FOLLOW_UP_MS) return false;
    if (recent.slice(answerAt).some(({ sender }) => sender === person)) return false;
    return recent.slice(0, answerAt).findLast(({ eventId }) => eventId)?.sender === person;
  }

  /** The message that a thread hangs from lies outside the thread. */
  #find(chat: string, id: string): Message | undefined {
    const { history } = this.uses;
    const { source, place } = parseChatId(chat);
    return history.find(chat, id) ?? history.find(chatId(source, { ...place, thread: undefined }), id);
  }

  #read(tx: Tx, chat: string, earlier: EarlierMessage): { text: string; fileId?: string } {
    const { history, access, settings } = this.uses;
    const known = this.#find(chat, earlier.id);
    if (known?.byHub && !known.isReport) return { text: "(a prompt or notice from Switchboard)" };
    const author = known ? known.sender : earlier.senderId;
    if (author === undefined) return { text: "(withheld: its author is not known)" };
    if (author !== null && !access.admits(chat, author)) return { text: "(withheld: its author is not admitted)" };
    const text = earlier.text || known?.text || "";
    const attachments = known?.attachments ?? afterEdit([], earlier.attachments);
    // A copy in this chat lets fetch_messages show it, and download_attachment reach its files.
    const seq =
      history.find(chat, earlier.id)?.seq ??
      history.save(tx, chat, earlier.id, author, { text, attachments, name: known?.name, from: known?.from });
    const fileId = attachments.length > 0 ? `m${seq}` : undefined;
    return { text: excerpt(settings.maskOurs(text), QUOTE_BYTES), fileId };
  }
}
