import * as z from "zod";
import { SECOND } from "../../base/units.ts";
import type { Attachment, IncomingMessage } from "../source.ts";

/** Everyone who posts anonymously, as a channel or by automatic forward shares one of these ids. */
export const PLACEHOLDERS = ["1087968824", "136817688", "777000"];

const FILE_KINDS = ["voice", "audio", "video", "video_note", "sticker", "document"] as const;
const OTHER_KINDS = ["location", "venue", "contact", "poll", "dice", "story", "rich_message"];

const id = z.number().transform(String);
const user = z.object({
  id,
  is_bot: z.boolean().optional(),
  username: z.string().optional(),
  first_name: z.string().optional(),
});
const file = z.object({
  file_id: z.string(),
  file_size: z.number().optional(),
  file_name: z.string().optional(),
  mime_type: z.string().optional(),
});
const entities = z
  .array(
    z.object({
      type: z.string(),
      offset: z.number(),
      length: z.number(),
      url: z.string().optional(),
      user: user.optional(),
    }),
  )
  .optional();
const authored = {
  message_id: id,
  from: user.optional(),
  sender_chat: z.unknown().optional(),
  text: z.string().optional(),
  caption: z.string().optional(),
};

const messageSchema = z.looseObject({
  ...authored,
  ...(Object.fromEntries(FILE_KINDS.map((kind) => [kind, file.optional()])) as Record<
    (typeof FILE_KINDS)[number],
    z.ZodOptional<typeof file>
  >),
  chat: z.object({ id, type: z.string() }),
  date: z.number().optional(),
  edit_date: z.number().optional(),
  entities,
  caption_entities: entities,
  photo: z.array(file).optional(),
  media_group_id: z.string().optional(),
  message_thread_id: id.optional(),
  is_topic_message: z.boolean().optional(),
  migrate_to_chat_id: id.optional(),
  reply_to_message: z.object({ ...authored, forum_topic_created: z.unknown().optional() }).optional(),
  quote: z.object({ text: z.string() }).optional(),
});

/** What we cannot read is skipped, as it would otherwise block every update after it. */
export const updatesSchema = z.array(
  z.object({
    update_id: z.number(),
    message: messageSchema.optional().catch(undefined),
    edited_message: messageSchema.optional().catch(undefined),
    callback_query: z.object({ id: z.string(), from: user, data: z.string() }).optional().catch(undefined),
  }),
);

export type Update = z.output<typeof updatesSchema>[number];
type Message = z.output<typeof messageSchema>;

export interface Bot {
  id: string;
  username: string;
}

/** One message from an update, or from all the updates of an album. Undefined if no person wrote it. */
export function toMessage([update, ...album]: Update[], bot: Bot): IncomingMessage | undefined {
  const first = update?.message ?? update?.edited_message;
  if (!first?.from || first.sender_chat || [bot.id, ...PLACEHOLDERS].includes(first.from.id)) return undefined;
  const all = [first, ...album.flatMap(({ message }) => message ?? [])];
  const text = all.map(textOf).filter(Boolean).join("\n");
  // In a topic, every message seems to answer the one that opened it.
  const quoted = first.reply_to_message?.forum_topic_created ? undefined : first.reply_to_message;
  return {
    id: first.message_id,
    sender: { id: first.from.id, name: first.from.username ?? first.from.first_name, isBot: first.from.is_bot },
    group: first.chat.type === "private" ? undefined : first.chat.id,
    thread: first.is_topic_message ? first.message_thread_id : undefined,
    text: text.replace(new RegExp(`^(/\\w+)@${bot.username}\\b`, "i"), "$1"),
    sentAt: (first.edit_date ?? first.date ?? 0) * SECOND || undefined,
    mentioned: quoted?.from?.id === bot.id || all.some((message) => mentions(message, bot)),
    quote: quoted && {
      id: quoted.message_id,
      senderId: quoted.sender_chat ? undefined : quoted.from?.id,
      text: first.quote?.text ?? quoted.text ?? quoted.caption,
    },
    revision: update?.edited_message && String(update.update_id),
    forwarded: first.forward_origin !== undefined,
    attachments: all.flatMap(attachmentsOf),
  };
}

function textOf(message: Message): string {
  const text = message.text ?? message.caption;
  if (text === undefined) {
    // A live location is edited every few seconds.
    const kind = message.edit_date ? undefined : OTHER_KINDS.find((candidate) => candidate in message);
    return kind ? `(${kind}) ${JSON.stringify(message[kind])}` : "";
  }
  // A link's address is not in the text.
  return (message.entities ?? message.caption_entities ?? [])
    .flatMap(({ url, offset, length }) => (url ? { url, end: offset + length } : []))
    .sort((a, b) => b.end - a.end)
    .reduce((whole, { url, end }) => `${whole.slice(0, end)} (${url})${whole.slice(end)}`, text);
}

function mentions({ text, caption, entities, caption_entities }: Message, bot: Bot): boolean {
  return (entities ?? caption_entities ?? []).some(({ type, offset, length, user }) => {
    const marked = (text ?? caption ?? "").slice(offset, offset + length).toLowerCase();
    return (
      user?.id === bot.id ||
      (["mention", "bot_command"].includes(type) && marked.endsWith(`@${bot.username.toLowerCase()}`))
    );
  });
}

function attachmentsOf(message: Message): Attachment[] {
  const kind = message.photo ? "photo" : FILE_KINDS.find((candidate) => message[candidate]);
  const found = kind === "photo" ? message.photo?.at(-1) : kind && message[kind];
  return kind && found
    ? [{ id: found.file_id, kind, name: found.file_name, mime: found.mime_type, size: found.file_size }]
    : [];
}
