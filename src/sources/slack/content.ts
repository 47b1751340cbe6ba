import { joined, lines, linked, placeholder } from "../reading.ts";
import type { Attachment } from "../source.ts";
import { readBlocks, typeOf } from "./blocks.ts";
import type { Card, File, Message } from "./payloads.ts";

/** Subtypes whose text is the sender's own. Any other is named, and so is never taken for a verdict or a command. */
const WRITTEN = [undefined, "bot_message", "file_share", "me_message", "reply_broadcast", "thread_broadcast"];
const GONE = ["tombstone", "hidden_by_limit"];
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

/** What a message holds. Its texts are still in Slack's markup. */
export interface Content {
  /** The part that the sender wrote. */
  own: string;
  forwards: { from: string; text: string }[];
  attachments: Attachment[];
}

export function contentOf(message: Message): Content {
  const { subtype, attachments: cards } = message;
  const shared = cards.filter(isForward);
  // A link's preview is a web page's words, and the link itself is in the text.
  const drawn = cards.filter((card) => !isForward(card) && !(message.text && (card.from_url || card.is_app_unfurl)));
  const files = [...message.files, ...shared.flatMap((card) => card.files)];
  const body = lines(readBody(message), ...drawn.map(readCard), ...files.map(describeUnreachable));
  const isEmpty = !body && shared.length === 0 && files.length === 0;
  const kind = !WRITTEN.includes(subtype) && subtype?.replaceAll("_", " ");
  return {
    own: kind ? placeholder(kind, body) : isEmpty ? placeholder("a message with nothing that can be read") : body,
    forwards: shared.map(readForward),
    attachments: files.filter((file) => !describeUnreachable(file)).map(toAttachment),
  };
}

const isForward = (card: Card): boolean => Boolean(card.is_share || card.is_msg_unfurl);

/** A person's `text` repeats their rich text blocks. An app's may be only a summary for notifications. */
function readBody({ text, blocks, bot_id }: Message): string {
  const drawn = readBlocks(text && !bot_id ? blocks.filter((block) => typeOf(block) !== "rich_text") : blocks);
  const letters = (words: string): string => words.replace(/[\s*_~`]/g, "");
  if (letters(text) === letters(drawn)) return text;
  return letters(drawn).includes(letters(text)) ? drawn : lines(text, drawn);
}

function readCard(card: Card): string {
  const body = lines(
    card.pretext,
    linked(card.title, card.title_link),
    card.text || readBlocks(card.message_blocks.map(({ message }) => message.blocks)),
    ...card.fields.map(({ title, value }) => joined(": ", [title, value])),
    readBlocks([card.blocks, card.actions]),
    card.image_url && placeholder("image", card.image_url),
  );
  // A forward's author and footer only say where it is from.
  return isForward(card) ? body || (card.fallback ?? "") : lines(card.author_name, body || card.fallback, card.footer);
}

function readForward(card: Card): Content["forwards"][number] {
  const author = card.author_name || (card.author_id && `<@${card.author_id}>`);
  return {
    from: joined(" in ", [author, card.channel_name && `#${card.channel_name}`]) || card.from_url || "another chat",
    text: readCard(card) || (card.files.length > 0 ? "" : placeholder("a forwarded message", card.from_url)),
  };
}

/** A line in place of a file that Slack cannot hand over. */
function describeUnreachable({ mode = "", name, title, url_private }: File): string | undefined {
  if (GONE.includes(mode)) return placeholder("a file that Slack no longer shows");
  return mode === "external" ? placeholder("a file kept outside Slack", name ?? title, url_private) : undefined;
}

function toAttachment({ id, name, title, mimetype: mime, size, subtype }: File): Attachment {
  const kind = subtype === "slack_audio" ? "voice" : mime?.startsWith("image/") ? "photo" : "document";
  return { id, kind, name: name ?? title, mime, size };
}

/** The ids of the people whom a text in Slack's markup mentions. */
export function mentionsIn(markup: string): string[] {
  return [...new Set([...markup.matchAll(/<@(\w+)[|>]/g)].map(([, id = ""]) => id))];
}

/** Undoes Slack's escapes, and writes out its links and mentions. */
export function asTyped(markup: string, names: Map<string, string | undefined>): string {
  return markup
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_match, target: string, label = "") => {
      const id = target.slice(1);
      if (target.startsWith("@")) return `@${names.get(id) ?? (label || id)}`;
      if (target.startsWith("#")) return `#${label || id}`;
      if (target.startsWith("!date^")) return label || id;
      if (target.startsWith("!")) return `@${(label || id).replace(/^@|^subteam\^/, "")}`;
      // Slack makes a link of "example.com" by putting a scheme before it. Any other address was chosen by the sender.
      return label && target.replace(/^(?:http:\/\/|mailto:|tel:)/, "") === label ? label : linked(label, target);
    })
    .replace(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] ?? entity);
}
