import { type Clock, HOUR } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { EarlierMessage, IncomingMessage } from "../../sources/source.ts";
import type { Access } from "../access/access.ts";
import { chatId, parseChatId } from "../access/chat-id.ts";
import type { Tx } from "../db/transaction.ts";
import type { Settings } from "../home/settings.ts";
import type { HistoryTable, Message } from "../outbox/history.ts";
import { afterEdit } from "./attachments.ts";

const QUOTE_BYTES = 500;
/** After Claude has answered someone in a thread, their next message needs no mention for this long. */
const FOLLOW_UP_MS = HOUR;

/** What a message refers to: the one that it quotes, the first of its thread, and Claude's last answer. */
export class MessageContext {
  constructor(private readonly uses: { history: HistoryTable; access: Access; settings: Settings; now: Clock }) {}

  /** The message that a thread hangs from lies outside the thread. */
  find(chat: string, id: string): Message | undefined {
    const { source, place } = parseChatId(chat);
    return (
      this.uses.history.find(chat, id) ?? this.uses.history.find(chatId(source, { ...place, thread: undefined }), id)
    );
  }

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

  /** Whether Claude has just answered this person in this thread, and they have not written since. */
  isFollowUp(chat: string, person: string): boolean {
    const recent = this.uses.history.latest(chat, 30).filter(({ byHub }) => !byHub);
    const answerAt = recent.findLastIndex(({ sender }) => sender === null);
    const answer = recent[answerAt];
    if (
      !answer ||
      this.uses.now() - answer.at > FOLLOW_UP_MS ||
      recent.slice(answerAt).some(({ sender }) => sender === person)
    )
      return false;
    return recent.slice(0, answerAt).findLast(({ eventId }) => eventId)?.sender === person;
  }

  #read(tx: Tx, chat: string, earlier: EarlierMessage): { text: string; fileId?: string } {
    const { history, access, settings } = this.uses;
    const known = this.find(chat, earlier.id);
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
    return {
      text: excerpt(settings.maskOurs(text), QUOTE_BYTES),
      fileId: attachments.length > 0 ? `m${seq}` : undefined,
    };
  }
}
