import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { listOf, maybeText, texts } from "../reading.ts";

const DISCORD_EPOCH = 1420070400000;

/** The lowest id that something made at this time can have. */
export const idAt = (epochMs: number): string => String(BigInt(epochMs - DISCORD_EPOCH) << 22n);

const user = z.object({ id: z.string(), username: maybeText, bot: maybe(z.boolean()) });
const media = maybe(z.object({ url: maybeText }));
const named = z.object({ name: maybeText });
const pollText = z.object({ text: maybeText, emoji: maybe(named) });

/** A part of an app's layout: a text, a button, a menu, a picture, or a box of further parts. */
export const componentSchema = z.object({
  type: maybe(z.number()),
  ...texts("content", "label", "placeholder", "description", "name", "url"),
  emoji: maybe(named),
  media,
  file: media,
  components: listOf(z.unknown()),
  items: listOf(z.unknown()),
  groups: listOf(z.unknown()),
  options: listOf(z.object({ label: z.string() })),
  accessory: z.unknown().optional(),
});

/** An app's card, or a link's preview. */
const embedSchema = z.object({
  ...texts("type", "title", "url", "description"),
  author: maybe(named),
  fields: listOf(z.object({ name: maybeText, value: maybeText })),
  image: media,
  thumbnail: media,
  video: media,
  audio: media,
  footer: maybe(z.object({ text: maybeText })),
  components: listOf(z.unknown()),
});
export type Embed = z.output<typeof embedSchema>;

const fileSchema = z.object({
  id: z.string(),
  size: maybe(z.number()),
  ...texts("filename", "description", "content_type", "url"),
});

/** What a message has in common with the copy that a forward holds. */
const bodySchema = z.object({
  flags: z.number().catch(0),
  content: z.string().catch(""),
  mentions: listOf(user),
  mention_roles: listOf(z.string()),
  attachments: listOf(fileSchema),
  embeds: listOf(embedSchema),
  components: listOf(z.unknown()),
  sticker_items: listOf(named),
  stickers: listOf(named),
  poll: maybe(z.object({ question: pollText, answers: listOf(z.object({ poll_media: pollText })) })),
  activity: maybe(z.object({})),
  application: maybe(named),
  shared_client_theme: maybe(z.object({})),
  role_subscription_data: maybe(z.object({ tier_name: maybeText })),
});
export type Body = z.output<typeof bodySchema>;

export const earlierSchema = bodySchema.extend({
  id: z.string(),
  author: maybe(user),
  type: z.number().catch(0),
  message_snapshots: listOf(z.object({ message: bodySchema })),
});
export type Earlier = z.output<typeof earlierSchema>;

export const messageSchema = earlierSchema.extend({
  channel_id: z.string(),
  ...texts("guild_id", "timestamp", "edited_timestamp"),
  author: user,
  message_reference: maybe(z.object({ message_id: maybeText, channel_id: maybeText, guild_id: maybeText })),
  referenced_message: maybe(earlierSchema),
});
export type Message = z.output<typeof messageSchema>;

export const channelSchema = z.object({ type: maybe(z.number()), ...texts("name", "guild_id", "parent_id") });
export type Channel = z.output<typeof channelSchema>;

export const threadsSchema = listOf(z.object({ id: z.string(), parent_id: z.string(), last_message_id: z.string() }));

export const rolesSchema = listOf(
  z.object({ id: z.string(), name: maybeText, tags: maybe(z.object({ bot_id: maybeText })) }),
);
export type Roles = z.output<typeof rolesSchema>;

export const pressSchema = z.object({
  id: z.string(),
  token: z.string(),
  application_id: z.string(),
  user: user.optional(),
  member: z.object({ user }).optional(),
  data: z.object({ custom_id: z.string() }),
});
