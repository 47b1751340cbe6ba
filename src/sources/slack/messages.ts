import * as z from "zod";
import { SECOND } from "../../base/units.ts";
import type { IncomingMessage, Place } from "../source.ts";

const BY_PEOPLE = [undefined, "file_share", "thread_broadcast", "me_message"];

export const messageSchema = z.object({
  ts: z.string(),
  user: z.string().optional(),
  bot_id: z.string().optional(),
  subtype: z.string().optional(),
  text: z.string().default(""),
  thread_ts: z.string().optional(),
  latest_reply: z.string().optional(),
  parent_user_id: z.string().optional(),
  edited: z.object({ ts: z.string() }).optional(),
  files: z
    .array(
      z.object({
        id: z.string(),
        name: z.string().optional(),
        mimetype: z.string().optional(),
        size: z.number().optional(),
        subtype: z.string().optional(),
      }),
    )
    .default([]),
});
export type Message = z.output<typeof messageSchema>;

export const eventSchema = messageSchema.extend({
  type: z.enum(["message", "app_mention"]),
  channel: z.string(),
  message: messageSchema.optional(),
  previous_message: z.object({ text: z.string().optional() }).optional(),
});

export const pressSchema = z.object({
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }).optional(),
  actions: z.tuple([z.object({ value: z.string() })], z.unknown()),
});

export const commandSchema = z.object({
  user_id: z.string(),
  channel_id: z.string(),
  trigger_id: z.string(),
  text: z.string(),
});

export function placeOf(channel: string, user: string, { ts, thread_ts }: Partial<Message> = {}): Place {
  const thread = thread_ts === ts ? undefined : thread_ts;
  return channel.startsWith("D") ? { kind: "person", id: user, thread } : { kind: "group", id: channel, thread };
}

/** Undefined for our own messages and for Slack's. */
export function toIncoming(message: Message, place: Place, botId: string): IncomingMessage | undefined {
  const { ts, user, text, files } = message;
  if (!user || user === botId || !BY_PEOPLE.includes(message.subtype)) return undefined;
  const underOurs = place.thread !== undefined && message.parent_user_id === botId;
  return {
    id: ts,
    sender: { id: user, isBot: message.bot_id !== undefined },
    group: place.kind === "group" ? place.id : undefined,
    thread: place.thread,
    text: asTyped(text.replace(new RegExp(`^<@${botId}>\\s*`), "") || text),
    sentAt: Number(ts) * SECOND,
    mentioned: underOurs || text.includes(`<@${botId}>`),
    quote: underOurs && place.thread ? { id: place.thread, senderId: botId } : undefined,
    attachments: files.map(({ id, name, mimetype: mime, size, subtype }) => ({
      id,
      name,
      mime,
      size,
      kind: subtype === "slack_audio" ? "voice" : mime?.startsWith("image/") ? "photo" : "document",
    })),
  };
}

/** Undoes Slack's escapes and link markup. */
function asTyped(text: string): string {
  return text
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_match, target: string, label = "") => {
      if (/^[@#!]/.test(target)) return label ? `${target[0] === "#" ? "#" : ""}${label}` : target.replace(/^!/, "@");
      return !label ? target : target.endsWith(label) ? label : `${label} (${target})`;
    })
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}
