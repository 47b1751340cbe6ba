import * as z from "zod";
import type { IncomingMessage, Place } from "../source.ts";

const PLAIN_AND_REPLY = [0, 19];
const IS_VOICE = 1 << 13;

const user = z.object({ id: z.string(), username: z.string().optional(), bot: z.boolean().optional() });

export const messageSchema = z.object({
  id: z.string(),
  channel_id: z.string(),
  guild_id: z.string().optional(),
  author: user,
  type: z.number().default(0),
  flags: z.number().default(0),
  content: z.string().default(""),
  timestamp: z.string().optional(),
  edited_timestamp: z.string().nullish(),
  mentions: z.array(user).default([]),
  attachments: z
    .array(
      z.object({
        id: z.string(),
        filename: z.string(),
        size: z.number().optional(),
        content_type: z.string().optional(),
      }),
    )
    .default([]),
  referenced_message: z.object({ id: z.string(), author: user.optional(), content: z.string().optional() }).nullish(),
  message_snapshots: z.array(z.object({ message: z.object({ content: z.string().default("") }) })).default([]),
});

export type Message = z.output<typeof messageSchema>;

export const pressSchema = z.object({
  id: z.string(),
  token: z.string(),
  application_id: z.string(),
  user: user.optional(),
  member: z.object({ user }).optional(),
  data: z.object({ custom_id: z.string() }),
});

/** Undefined for our own messages and for Discord's. */
export function toIncoming(
  message: Message,
  place: Place,
  botId: string,
  isEdit: boolean,
): IncomingMessage | undefined {
  const { id, author, content, referenced_message: quoted, message_snapshots: forwards } = message;
  if (author.id === botId || !PLAIN_AND_REPLY.includes(message.type)) return undefined;
  return {
    id,
    sender: { id: author.id, name: author.username, isBot: author.bot },
    group: place.kind === "group" ? place.id : undefined,
    thread: place.thread,
    text: forwards[0]?.message.content ?? (content.replace(new RegExp(`^<@!?${botId}>\\s*`), "") || content),
    forwarded: forwards.length > 0,
    sentAt: Date.parse(message.edited_timestamp ?? message.timestamp ?? "") || undefined,
    // Not @everyone, and not a role.
    mentioned: quoted?.author?.id === botId || message.mentions.some((each) => each.id === botId),
    quote: quoted ? { id: quoted.id, senderId: quoted.author?.id, text: quoted.content } : undefined,
    revision: isEdit ? (message.edited_timestamp ?? undefined) : undefined,
    attachments: message.attachments.map(({ id: file, filename: name, size, content_type: mime }) => ({
      // Its address expires, so we keep the way to ask for a new one.
      id: [message.channel_id, id, file].join("/"),
      kind: message.flags & IS_VOICE ? "voice" : mime?.startsWith("image/") ? "photo" : "document",
      name,
      size,
      mime,
    })),
  };
}
