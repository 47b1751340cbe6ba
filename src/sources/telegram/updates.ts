import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { maybeText as text, texts } from "../reading.ts";

/** The parts of Telegram's updates that we read. */

const id = z.number().transform(String);

/** A user, a group or a channel. */
const party = z.object({
  id,
  ...texts("type", "username", "first_name", "last_name", "title"),
  is_bot: maybe(z.boolean()),
});

const file = z.object({ file_id: z.string(), file_size: maybe(z.number()), file_name: text, mime_type: text });
const media = z.object({
  /** The same picture in several sizes, the largest last. */
  photo: maybe(z.array(file)),
  live_photo: maybe(file.extend({ photo: maybe(z.array(file)) })),
  sticker: maybe(file.extend({ emoji: text })),
  animation: maybe(file),
  audio: maybe(file),
  document: maybe(file),
  video: maybe(file),
  video_note: maybe(file),
  voice: maybe(file),
  voice_note: maybe(file),
});

const richLeaf = media.extend({
  ...texts("type", "url", "username", "bot_command", "language", "label"),
  user: maybe(party),
  size: maybe(z.number()),
  has_checkbox: maybe(z.boolean()),
  is_checked: maybe(z.boolean()),
  location: maybe(z.object({ latitude: z.number(), longitude: z.number() })),
});

/** The fields in which a node of a rich message holds more of it, in reading order. */
export const RICH_PARTS = [
  ...(["summary", "text", "expression", "alternative_text", "button"] as const),
  ...(["buttons", "blocks", "items", "cells", "caption", "credit"] as const),
];

export type Rich = string | Rich[] | RichNode;
export interface RichNode extends z.output<typeof richLeaf>, Partial<Record<(typeof RICH_PARTS)[number], Rich>> {}

const richNode = () => richLeaf.extend(Object.fromEntries(RICH_PARTS.map((key) => [key, maybe(rich)])));
const rich: z.ZodType<Rich> = z.lazy(() => z.union([z.string(), z.array(rich), richNode()])) as z.ZodType<Rich>;

const entity = z.object({ type: z.string(), offset: z.number(), length: z.number(), url: text, user: maybe(party) });
const entities = maybe(z.array(entity));

/** What a message holds. It is loose, since `content.ts` describes the other fields by name. */
const content = z.looseObject({
  ...media.shape,
  text,
  entities,
  caption: text,
  caption_entities: entities,
  rich_message: maybe(rich),
  paid_media: maybe(z.object({ paid_media: z.array(media) })),
  reply_markup: maybe(z.object({ inline_keyboard: z.array(z.array(z.object({ text, url: text }))) })),
});

const origin = z.object({
  sender_user: maybe(party),
  sender_user_name: text,
  sender_chat: maybe(party),
  chat: maybe(party),
  author_signature: text,
});

const posted = content.extend({ message_id: id, from: maybe(party), sender_chat: maybe(party) });

const message = posted.extend({
  chat: party,
  date: maybe(z.number()),
  edit_date: maybe(z.number()),
  media_group_id: text,
  message_thread_id: maybe(id),
  is_topic_message: maybe(z.boolean()),
  migrate_to_chat_id: maybe(id),
  // A forward from an origin that we cannot read is still a forward.
  forward_origin: origin.catch({}).optional(),
  via_bot: maybe(party),
  reply_to_message: maybe(posted),
  reply_to_story: maybe(z.object({ id, chat: party })),
  external_reply: maybe(content.extend({ origin, chat: maybe(party), message_id: maybe(id) })),
  quote: maybe(z.object({ text })),
});

/** A message with no id or chat is skipped, as it would otherwise block every update after it. */
export const updatesSchema = z.array(
  z.object({
    update_id: z.number(),
    message: maybe(message),
    edited_message: maybe(message),
    callback_query: maybe(z.object({ id: z.string(), from: party, data: z.string() })),
  }),
);

export type Update = z.output<typeof updatesSchema>[number];
export type Press = NonNullable<Update["callback_query"]>;
export type Message = z.output<typeof message>;
export type Posted = z.output<typeof posted>;
export type Content = z.output<typeof content>;
export type Media = z.output<typeof media>;
export type Party = z.output<typeof party>;
