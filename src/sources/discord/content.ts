import { ComponentType, MessageFlags, MessageType } from "@discordjs/core";
import { SECOND } from "../../base/index.ts";
import { type Formatter, MARKDOWN } from "../../text/formatter.ts";
import { contains, type Tree } from "../../text/nodes.ts";
import { joined, lines, linked, placeholder } from "../reading.ts";
import type { Attachment } from "../source.ts";
import { type Body, componentSchema, type Earlier, type Embed } from "./payloads.ts";

/** The types whose text is the sender's own. Any other is named, and so is never taken for a verdict or a command. */
const WRITTEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];
const MEDIA = ["image", "thumbnail", "video", "audio"] as const;
const PREVIEWS = ["article", "audio", "gifv", "image", "link", "video"];

/** Turns the library's name for a type, such as "UserJoin", into "user join". */
const inWords = (name: string | undefined): string | undefined => name?.replace(/\B[A-Z\d]/g, " $&").toLowerCase();

/** Discord reports what someone did, such as pinning a message. A type too new for us may be a person's words. */
export const isNotice = ({ type }: Earlier): boolean => !WRITTEN.includes(type) && type in MessageType;

/** A message's own body, and those of the messages that it forwards. */
export function bodiesOf(message: Earlier): Body[] {
  return [message, ...message.message_snapshots.map((snapshot) => snapshot.message)];
}

/** Everything that a message shows, still in Discord's markup. Empty only if it has files. */
export function wordsOf(message: Earlier): string {
  const { type, author } = message;
  const bodies = bodiesOf(message);
  const words = lines(...bodies.map((body) => readBody(body, body === message && !author?.bot)));
  if (!WRITTEN.includes(type)) return placeholder(inWords(MessageType[type]) ?? `a message of type ${type}`, words);
  const hasFiles = bodies.some(({ attachments }) => attachments.length > 0);
  return words || hasFiles ? words : placeholder("a message with nothing that can be read");
}

export function attachmentsOf(channel: string, message: Earlier): Attachment[] {
  return bodiesOf(message).flatMap(({ attachments, flags }) =>
    attachments.map(({ id, filename: name, size, content_type: mime }) => ({
      // Its address expires, so we keep the way to ask for a new one.
      id: [channel, message.id, id].join("/"),
      kind: flags & MessageFlags.IsVoiceMessage ? "voice" : mime?.startsWith("image/") ? "photo" : "document",
      name,
      size,
      mime,
    })),
  );
}

function readBody(body: Body, isTyped: boolean): string {
  const { content, poll, role_subscription_data: subscription } = body;
  // A link's preview is a web page's words, and the link itself is in the text.
  const isPreview = ({ type = "", url }: Embed): boolean =>
    content !== "" && (PREVIEWS.includes(type) || (isTyped && url !== undefined && content.includes(url)));
  const answers = poll?.answers.map(({ poll_media: { text, emoji } }) => `- ${joined(" ", [emoji?.name, text])}`) ?? [];
  const stickers = body.sticker_items.length > 0 ? body.sticker_items : body.stickers;
  return lines(
    content,
    ...body.embeds.filter((embed) => !isPreview(embed)).map(readEmbed),
    ...body.components.map(readComponent),
    ...stickers.map(({ name }) => placeholder("sticker", name)),
    ...body.attachments.map(({ filename = "file", description }) => description && placeholder(filename, description)),
    poll && lines(placeholder("poll", poll.question.text), ...answers),
    body.activity && placeholder("an invitation to an activity", body.application?.name),
    body.shared_client_theme && placeholder("a colour theme"),
    subscription?.tier_name,
  );
}

function readEmbed(embed: Embed): string {
  return lines(
    embed.author?.name,
    linked(embed.title, embed.url),
    embed.description,
    ...embed.fields.map(({ name, value }) => joined(": ", [name, value])),
    ...MEDIA.map((kind) => embed[kind]?.url && placeholder(kind, embed[kind].url)),
    ...embed.components.map(readComponent),
    embed.footer?.text,
  );
}

function readComponent(value: unknown): string {
  const { data: part } = componentSchema.safeParse(value);
  if (!part) return "";
  const inner = lines(...[...part.components, ...part.items, ...part.groups, part.accessory].map(readComponent));
  if (part.content || inner) return lines(part.content, inner);
  if (part.type === ComponentType.Separator) return "---";
  return placeholder(
    // The items of a gallery have no type.
    part.type === undefined ? "media" : (inWords(ComponentType[part.type]) ?? "component"),
    part.label ?? part.placeholder ?? part.name ?? part.emoji?.name,
    part.description,
    part.options.map(({ label }) => label).join(", "),
    part.url ?? (part.media ?? part.file)?.url,
  );
}

/** Matches code too, in which Discord leaves its markup as it is. */
const MARKUP = /```[\s\S]*?```|`[^`]*`|<(@&|@!?|#|t:)(\d+)(?::\w)?>|<a?(:\w+:)\d+>|<(\/[^<>:]+):\d+>/g;

/** Writes out mentions, times, emoji and commands. `names` has people, roles and channels by their ids. */
export function asShown(markup: string, names: Map<string, string | undefined>): string {
  return markup.replace(MARKUP, (match, sign?: string, id = "", emoji?: string, command?: string) => {
    if (!sign) return emoji ?? command ?? match;
    if (sign === "t:") return new Date(Number(id) * SECOND).toJSON() ?? match;
    return `${sign[0]}${names.get(id) ?? id}`;
  });
}

/** Discord has no tables, images or checkboxes, and takes the marks in `2*3*4` and `__init__` for formatting. */
function isMisread(node: Tree): boolean {
  if (typeof node === "string") return /\S\*|\*\S|__/.test(node);
  return node.type === "table" || node.type === "image" || (node.type === "item" && node.checked !== undefined);
}

export const DISCORD_MARKDOWN: Formatter = { ...MARKDOWN, showsAsWritten: (tree) => !contains(tree, isMisread) };
