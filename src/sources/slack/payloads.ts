import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { listOf, maybeText, texts } from "../reading.ts";

const fileSchema = z.object({
  id: z.string(),
  ...texts("name", "title", "mimetype", "subtype", "mode", "url_private"),
  size: maybe(z.number()),
});
export type File = z.output<typeof fileSchema>;

/** Not a file: Slack's word for an app's card, a link's preview or a forwarded message. */
const cardSchema = z.object({
  is_share: maybe(z.boolean()),
  is_msg_unfurl: maybe(z.boolean()),
  is_app_unfurl: maybe(z.boolean()),
  ...texts("from_url", "author_id", "author_name", "channel_name"),
  ...texts("pretext", "title", "title_link", "text", "image_url", "footer", "fallback"),
  fields: listOf(z.object({ title: maybeText, value: maybeText })),
  actions: listOf(z.unknown()),
  blocks: listOf(z.unknown()),
  message_blocks: listOf(z.object({ message: z.object({ blocks: listOf(z.unknown()) }) })),
  files: listOf(fileSchema),
});
export type Card = z.output<typeof cardSchema>;

export const messageSchema = z.object({
  ts: z.string(),
  ...texts("user", "bot_id", "username", "subtype"),
  text: z.string().catch(""),
  ...texts("thread_ts", "latest_reply", "parent_user_id"),
  edited: maybe(z.object({ ts: z.string() })),
  comment: maybe(z.object({ user: maybeText })),
  blocks: listOf(z.unknown()),
  attachments: listOf(cardSchema),
  files: listOf(fileSchema),
});
export type Message = z.output<typeof messageSchema>;

export const eventSchema = messageSchema.extend({
  type: z.enum(["message", "app_mention"]),
  channel: z.string(),
  /** Given when the event is about another message, which was changed or replied to. */
  message: maybe(messageSchema),
  previous_message: maybe(messageSchema.extend({ ts: z.string().catch("") })),
});
export type MessageEvent = z.output<typeof eventSchema>;

export const pressSchema = z.object({
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }).optional(),
  actions: z.tuple([z.object({ value: z.string() })], z.unknown()),
});

const text = z.string();
export const commandSchema = z.object({ user_id: text, channel_id: text, trigger_id: text, text });
