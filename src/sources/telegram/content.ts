import { joinLines } from "../../base/index.ts";
import type { Attachment } from "../source.ts";
import { richNodes, richText } from "./rich.ts";
import type { Content, Media } from "./updates.ts";

/** Turns each type of message into words and files. */

const words = (list: string): string[] => list.trim().split(/\s+/);

/** An animation is also given as a document, so the first of these that is there wins. */
const FILE_KINDS = ["voice", "audio", "video", "video_note", "sticker", "document", "animation", "live_photo"] as const;

/** Shown as JSON. A venue also has a location, so the first of these that is there wins. */
const STRUCTURED = words(`venue location contact poll dice story game checklist invoice giveaway giveaway_winners
  checklist_tasks_added poll_option_added users_shared chat_shared web_app_data`);

/** Left out of that JSON: pictures, styles, and whole messages, whose authors may have no access. */
const NOT_SHOWN = /^(?:photo|animation|media|winners)$|_(?:media|entities|message)$/;

/** Sent on purpose, but with nothing that Claude could use. Only the type is shown. */
const OPAQUE = words("paid_media passport_data gift unique_gift gift_upgrade_sent");

/** Telegram's own notes of what happened in a chat. Only the type is shown. */
const NOTICES = words(`new_chat_members left_chat_member new_chat_title new_chat_photo delete_chat_photo
  chat_owner_left chat_owner_changed community_chat_added community_chat_joined community_chat_removed
  group_chat_created supergroup_chat_created channel_chat_created managed_bot_created
  migrate_to_chat_id migrate_from_chat_id pinned_message message_auto_delete_timer_changed chat_background_set
  checklist_tasks_done poll_option_deleted proximity_alert_triggered boost_added connected_website write_access_allowed
  forum_topic_created forum_topic_edited forum_topic_closed forum_topic_reopened
  general_forum_topic_hidden general_forum_topic_unhidden giveaway_created giveaway_completed
  successful_payment refunded_payment paid_message_price_changed direct_message_price_changed
  suggested_post_approved suggested_post_approval_failed suggested_post_declined suggested_post_paid
  suggested_post_refunded video_chat_scheduled video_chat_started video_chat_ended video_chat_participants_invited`);

const typeAmong = (types: string[], content: Content): string | undefined => types.find((type) => type in content);

export const isNotice = (content: Content): boolean => typeAmong(NOTICES, content) !== undefined;

/** Empty for a bare file, and for a type that Telegram has added since this was written. */
export function textOf(content: Content): string {
  const buttons = content.reply_markup?.inline_keyboard.flat() ?? [];
  const links = buttons.map(({ text, url }) => url && `${text} (${url})`);
  return joinLines([describe(content), typedText(content), richText(content.rich_message), ...links]);
}

export function attachmentsOf(content: Content): Attachment[] {
  return [content, ...(content.paid_media?.paid_media ?? []), ...richNodes(content.rich_message)].flatMap(filesIn);
}

function describe(content: Content): string | undefined {
  if (content.sticker?.emoji) return `(sticker) ${content.sticker.emoji}`;
  const named = typeAmong(OPAQUE, content) ?? typeAmong(NOTICES, content);
  if (named) return `(${named})`;
  const type = typeAmong(STRUCTURED, content);
  const shown = (key: string, value: unknown): unknown => (NOT_SHOWN.test(key) ? undefined : value);
  return type && `(${type}) ${JSON.stringify(content[type], shown)}`;
}

/** Telegram keeps styles apart from the text. Two change what it says: a link's address, and striking out. */
function typedText({ text, caption, entities, caption_entities }: Content): string {
  return (entities ?? caption_entities ?? [])
    .flatMap(({ type, url, offset, length }) => {
      if (url) return { at: offset + length, mark: ` (${url})` };
      return type === "strikethrough" ? [offset, offset + length].map((at) => ({ at, mark: "~~" })) : [];
    })
    .sort((a, b) => b.at - a.at)
    .reduce((whole, { at, mark }) => whole.slice(0, at) + mark + whole.slice(at), text ?? caption ?? "");
}

function filesIn(media: Media): Attachment[] {
  const kind = FILE_KINDS.find((candidate) => media[candidate]);
  const files = [
    ["photo", (media.photo ?? media.live_photo?.photo)?.at(-1)],
    ["voice", media.voice_note],
    [kind, kind && media[kind]],
  ] as const;
  return files.flatMap(([kind, file]) =>
    kind && file ? { id: file.file_id, kind, name: file.file_name, mime: file.mime_type, size: file.file_size } : [],
  );
}
