import { forbidden, invalid, KIB, MINUTE, notFound, unavailable, within } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Place, Source } from "../../sources/source.ts";
import { parseChatId } from "../access/index.ts";
import type { Message } from "../outbox/history.ts";
import { partsFor, withPlainFallback } from "../outbox/parts.ts";
import type { Session } from "../sessions/session.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { checkChat, type ToolHandler, type ToolUses } from "./tool.ts";

const HISTORY_BYTES = 40 * KIB;

type ChatTools = { [Name in "react" | "edit_message" | "download_attachment" | "fetch_messages"]: ToolHandler<Name> };

/** The tools that need a chat platform. */
export function chatTools({ db, settings, access, sources, history, fetcher }: ToolUses): ChatTools {
  const mayRead = ({ chat, sender }: Message): boolean => sender === null || access.admits(chat, sender);
  const platformOf = (session: Session, chat: string): { running: RunningSource; source: Source; place: Place } => {
    checkChat(access, session, chat);
    const { source: name, place } = parseChatId(chat);
    const running = sources.get(name);
    if (!running?.source) throw unavailable(running?.fault ?? `${name} chats take only replies.`);
    return { running, source: running.source, place };
  };

  return {
    react: async ({ chat_id: chat, message_id: id, emoji }, { session }) => {
      const { running, source, place } = platformOf(session, chat);
      if (!source.react) throw invalid(`${running.name} has no reactions.`);
      await within(MINUTE, source.react(place, id, emoji));
      await db.write((tx) => history.find(chat, id) && history.save(tx, chat, id, null, { reaction: emoji }));
      return { text: "reacted" };
    },

    edit_message: async ({ chat_id: chat, message_id: id, text }, { session }) => {
      const { running, source, place } = platformOf(session, chat);
      if (!source.edit) throw invalid(`${running.name} cannot edit. Send a new reply.`);
      const original = history.find(chat, id);
      // Least of all a prompt: Claude could make it show a harmless command.
      if (original?.sender !== null || original.byHub)
        throw forbidden("Only a message sent with reply can be edited. Use the id that reply returned.");
      const [part, overflow] = await partsFor(source, [{ markdown: settings.maskOurs(text) }]);
      const length = `1 to ${source.limits?.text ?? "any number of"} characters`;
      if (!part || overflow) throw invalid(`An edit must be one message, of ${length}. Use reply for more.`);
      await withPlainFallback(part, async (rendered, plain) => source.edit?.(place, id, rendered, plain));
      const edit = { text: settings.maskOurs(text), edited: true, isLabelled: false };
      await db.write((tx) => history.save(tx, chat, id, null, edit));
      return { text: `edited (id: ${id})` };
    },

    download_attachment: async ({ file_id, chat_id = "", message_id = "" }, { session }) => {
      const seq = Number(/^m(\d+)$/.exec(file_id ?? "")?.[1] ?? 0);
      const message = file_id ? history.get(seq) : history.find(chat_id, message_id);
      if (!message?.attachments?.length || !mayRead(message))
        throw notFound(
          "There is no such attachment. Pass an event's attachment_file_id, or its chat_id and message_id.",
        );
      const { running } = platformOf(session, message.chat);
      const attachments = await Promise.all(
        message.attachments.map(async (each) => ({ ...each, path: await fetcher.download(running, each) })),
      );
      await db.write((tx) => history.save(tx, message.chat, message.id, message.sender, { attachments }));
      return { text: attachments.map(({ path }) => path).join("\n") };
    },

    fetch_messages: ({ chat_id, channel, limit = 20 }, { session }) => {
      const chat = chat_id ?? channel ?? "";
      platformOf(session, chat);
      const recent = history.latest(chat, limit * 3);
      const messages = recent.filter(({ byHub }) => !byHub).slice(-limit);
      const lines = messages.map((message) => {
        const { id, at, sentAt = at, sender, name, text, attachments } = message;
        const readable = mayRead(message);
        return JSON.stringify({
          message_id: id,
          ts: new Date(sentAt).toJSON(),
          ...(sender === null ? { from: "you" } : { user: readable ? name : undefined, user_id: sender }),
          text: readable
            ? excerpt(text, Math.min(4 * KIB, HISTORY_BYTES / messages.length))
            : "(withheld: its author is not admitted)",
          attachment_count: attachments?.length || undefined,
        });
      });
      return { text: lines.join("\n") || "No messages are stored for this chat." };
    },
  };
}
