import { SECOND } from "../../base/index.ts";
import { joined } from "../reading.ts";
import type { EarlierMessage, IncomingMessage } from "../source.ts";
import { attachmentsOf, isNotice, textOf } from "./content.ts";
import { gapAfter } from "./pieces.ts";
import { richNodes } from "./rich.ts";
import type { Message, Party, Posted, Update } from "./updates.ts";

/** Everyone who posts anonymously, as a channel or by automatic forward shares one of these user ids. */
export const SHARED_IDS = ["1087968824", "136817688", "777000"];

const UNREADABLE = "(a type of Telegram message that Switchboard cannot read)";

export interface Bot {
  id: string;
  username: string;
}

/** One message from an update, or from the updates that `groupPieces` put together. Undefined if there is none. */
export function toIncoming([update, ...more]: Update[], bot: Bot): IncomingMessage | undefined {
  const first = update?.message ?? update?.edited_message;
  const sender = first && senderOf(first);
  if (!update || !first || !sender || sender.id === bot.id) return undefined;
  // Telegram edits a live location every few seconds, and a poll as people vote.
  if (update.edited_message && (first.location || first.poll)) return undefined;

  const pieces = [first, ...more.flatMap(({ message }) => message ?? [])];
  const attachments = pieces.flatMap(attachmentsOf);
  const text = joinTexts(pieces) || (attachments.length > 0 ? "" : UNREADABLE);
  const group = first.chat.type === "private" ? undefined : first.chat.id;
  const forwarded = Boolean(first.forward_origin ?? first.via_bot);
  const quote = quoteOf(first);
  const namesBot = pieces.some((piece) => mentions(piece, bot));
  const isForOtherBot = Boolean(group) && !forwarded && !namesBot && isOtherBotsCommand(text, bot);
  return {
    // Telegram gives the id 0 to every message that only the bot can see, or that it has yet to post.
    id: first.message_id === "0" ? `update-${update.update_id}` : first.message_id,
    sender,
    group,
    thread: first.is_topic_message ? first.message_thread_id : undefined,
    text: forwarded ? text : withoutBotName(text, bot),
    sentAt: (first.edit_date ?? first.date ?? 0) * SECOND || undefined,
    mentioned: namesBot || quote?.senderId === bot.id,
    quote,
    revision: update.edited_message && String(update.update_id),
    forwarded,
    forwardedFrom: originOf(first),
    historyOnly: isNotice(first) || isForOtherBot,
    attachments,
  };
}

export function joinTexts(pieces: Message[]): string {
  const written = pieces.map((piece) => ({ piece, text: textOf(piece) })).filter(({ text }) => text);
  return written.map(({ piece, text }, i) => (i < written.length - 1 ? text + gapAfter(piece) : text)).join("");
}

/** Whoever hides behind a chat gets an id that cannot be admitted, so the hub refuses them and records that it did. */
function senderOf({ from, sender_chat: chat }: Posted): IncomingMessage["sender"] | undefined {
  if (chat || SHARED_IDS.includes(from?.id ?? "")) {
    const name = chat?.type === "channel" ? `The channel ${nameOf(chat)}` : "An anonymous admin";
    // A bot is never offered a pairing code.
    return { id: "anonymous", name, isBot: true };
  }
  return from && { id: from.id, name: from.username ?? from.first_name, isBot: from.is_bot };
}

function nameOf({ title, first_name, last_name, username }: Party): string {
  return joined(" ", [title, first_name, last_name, username && `@${username}`]);
}

/** A message sent "via" an inline bot holds that bot's words, so it counts as a forward. */
function originOf({ forward_origin: origin, via_bot }: Message): string | undefined {
  const party = origin ? (origin.sender_user ?? origin.sender_chat ?? origin.chat) : via_bot;
  return joined(", ", [party && nameOf(party), origin?.sender_user_name, origin?.author_signature]) || undefined;
}

function quoteOf(message: Message): EarlierMessage | undefined {
  const { reply_to_message: here, external_reply: elsewhere, reply_to_story: story, quote: selection } = message;
  if (story) return { id: `story-${story.id}`, senderId: story.chat.id, text: "(story)" };
  // In a topic, every message seems to answer the one that opened it.
  const answered = elsewhere ?? (here?.forum_topic_created ? undefined : here);
  if (!answered) return undefined;
  return {
    // An id from another chat must not be taken for one of this chat's.
    id: elsewhere ? `elsewhere-${elsewhere.message_id ?? message.message_id}` : String(here?.message_id),
    senderId: elsewhere ? elsewhere.origin.sender_user?.id : here && senderOf(here)?.id,
    text: selection?.text ?? textOf(answered),
    attachments: attachmentsOf(answered),
  };
}

function mentions({ text, caption, entities, caption_entities, rich_message }: Message, bot: Bot): boolean {
  const marked = (entities ?? caption_entities ?? []).map(({ type, offset, length, user }) => ({
    user,
    name: ["mention", "bot_command"].includes(type) ? (text ?? caption)?.slice(offset, offset + length) : undefined,
  }));
  const inRich = richNodes(rich_message).map((node) => ({
    ...node,
    name: node.username ? `@${node.username}` : node.bot_command,
  }));
  const handle = `@${bot.username.toLowerCase()}`;
  return [...marked, ...inRich].some(({ user, name }) => user?.id === bot.id || name?.toLowerCase().endsWith(handle));
}

/** The hub knows a command only in its bare form. `/stop@bot`, `/stop @bot` and `@bot /stop` all become `/stop`. */
function withoutBotName(text: string, { username }: Bot): string {
  return text
    .replace(new RegExp(`^@${username}[,:]?\\s+(?=/\\w+(?:@${username})?(?:\\s|$))`, "i"), "")
    .replace(new RegExp(`^(/\\w+) *@${username}\\b`, "i"), "$1");
}

function isOtherBotsCommand(text: string, { username }: Bot): boolean {
  const [, addressee = username] = /^\/\w+@(\w+)(?:\s|$)/.exec(text) ?? [];
  return addressee.toLowerCase() !== username.toLowerCase();
}
