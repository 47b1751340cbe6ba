import { Refusal } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import { KIB, MINUTE } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Place, Source } from "../../sources/source.ts";
import { download } from "../chat/attachments.ts";
import { parseChatId } from "../chat-id.ts";
import type { Hub } from "../hub.ts";
import { partsFor, withPlainFallback } from "../outbox/parts.ts";
import type { Hosted } from "../sources/hosted.ts";
import type { Message } from "../store/history.ts";
import type { ToolHandler } from "./call.ts";

const HISTORY_BYTES = 40 * KIB;

export function checkChat(hub: Hub, chat: string): void {
  if (hub.access.admitsChat(chat)) return;
  throw new Refusal(
    "forbidden",
    `"${chat}" is not a chat that has access. Use the chat_id of an event exactly as given.`,
  );
}

function platformOf(hub: Hub, chat: string): { hosted: Hosted; source: Source; place: Place } {
  checkChat(hub, chat);
  const { source: name, place } = parseChatId(chat);
  const hosted = hub.sources.get(name);
  if (!hosted?.source) throw new Refusal("unavailable", hosted?.fault ?? `${name} chats take only replies.`);
  return { hosted, source: hosted.source, place };
}

export const react: ToolHandler<"react"> = async ({ chat_id: chat, message_id: id, emoji }, { hub }) => {
  const { hosted, source, place } = platformOf(hub, chat);
  const { history, db } = hub.core;
  if (!source.react) throw new Refusal("invalid", `${hosted.name} has no reactions.`);
  await within(MINUTE, source.react(place, id, emoji));
  await db.write(() => history.find(chat, id) && history.save(chat, id, null, { reaction: emoji }));
  return { text: "reacted" };
};

export const editMessage: ToolHandler<"edit_message"> = async ({ chat_id: chat, message_id: id, text }, { hub }) => {
  const { hosted, source, place } = platformOf(hub, chat);
  const { history, db, settings } = hub.core;
  if (!source.edit) throw new Refusal("invalid", `${hosted.name} cannot edit. Send a new reply.`);
  const original = history.find(chat, id);
  // Least of all a prompt: Claude could make it show a harmless command.
  if (original?.sender !== null || original.byHub)
    throw new Refusal("forbidden", "Only a message sent with reply can be edited. Use the id that reply returned.");
  const [part, overflow] = await partsFor(source, [{ markdown: settings.maskOurs(text) }]);
  if (!part || overflow)
    throw new Refusal(
      "invalid",
      `An edit must be one message, of 1 to ${source.limits?.text ?? "any number of"} characters. Use reply for more.`,
    );
  await withPlainFallback(part, async (rendered, plain) => source.edit?.(place, id, rendered, plain));
  await db.write(() => history.save(chat, id, null, { text: settings.maskOurs(text), edited: true }));
  return { text: `edited (id: ${id})` };
};

export const downloadAttachment: ToolHandler<"download_attachment"> = async (
  { file_id, chat_id = "", message_id = "" },
  { hub },
) => {
  const { history, db } = hub.core;
  const message = file_id ? history.get(Number(/^m(\d+)$/.exec(file_id)?.[1] ?? 0)) : history.find(chat_id, message_id);
  if (!message?.attachments?.length || !mayRead(hub, message)) {
    throw new Refusal(
      "not-found",
      "There is no such attachment. Pass an event's attachment_file_id, or its chat_id and message_id.",
    );
  }
  const { hosted } = platformOf(hub, message.chat);
  const attachments = await Promise.all(
    message.attachments.map(async (each) => ({ ...each, path: await download(hub.core, hosted, each) })),
  );
  await db.write(() => history.save(message.chat, message.id, message.sender, { attachments }));
  return { text: attachments.map(({ path }) => path).join("\n") };
};

export const fetchMessages: ToolHandler<"fetch_messages"> = ({ chat_id, channel, limit = 20 }, { hub }) => {
  const chat = chat_id ?? channel ?? "";
  platformOf(hub, chat);
  const messages = hub.core.history
    .latest(chat, limit * 3)
    .filter((message) => !message.byHub)
    .slice(-limit);
  const lines = messages.map((message) => {
    const { id, at, sender, name, text, attachments } = message;
    const readable = mayRead(hub, message);
    return JSON.stringify({
      message_id: id,
      ts: new Date(at).toJSON(),
      ...(sender === null ? { from: "you" } : { user: readable ? name : undefined, user_id: sender }),
      text: readable
        ? excerpt(text, Math.min(4 * KIB, HISTORY_BYTES / messages.length))
        : "(withheld: its author is not admitted)",
      attachment_count: attachments?.length || undefined,
    });
  });
  return { text: lines.join("\n") || "No messages are stored for this chat." };
};

function mayRead(hub: Hub, { chat, sender }: Message): boolean {
  return sender === null || hub.access.admits(chat, sender);
}
