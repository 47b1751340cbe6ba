import * as z from "zod";
import { escapeHtml } from "../../text/formatter.ts";
import { joined, lines, placeholder } from "../reading.ts";

const blockSchema = z.record(z.string(), z.unknown());
type Block = z.output<typeof blockSchema>;

/** The fields in which a block or an element shows something, in the order in which Slack draws them. */
const SHOWN = [
  ["hero_image", "title", "subtitle", "status", "label", "text", "body", "description", "fields", "elements"],
  ["tasks", "details", "output", "sources", "element", "placeholder", "options", "hint", "accessory", "actions"],
].flat();

const field = (value: unknown): string => (typeof value === "string" ? escapeHtml(value) : "");
const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const inline = ({ elements }: Block): string => listIn(elements).map(readBlocks).join("");
const link = ({ url, text }: Block): string => `<${joined("|", [field(url), field(text)])}>`;
const button = ({ text, url }: Block): string => placeholder("button", readBlocks(text), field(url));

/** The types that need more than their shown fields, one to a line. */
const READERS = new Map<unknown, (block: Block) => string>(
  Object.entries({
    plain_text: ({ text }) => readBlocks(text).replaceAll("<", "&lt;"),
    raw_text: ({ text }) => field(text),
    markdown: ({ text }) => field(text),
    text: ({ text }) => field(text),
    link,
    url: link,
    user: ({ user_id }) => `<@${field(user_id)}>`,
    usergroup: ({ usergroup_id }) => `@${field(usergroup_id)}`,
    team: ({ team_id }) => `@${field(team_id)}`,
    channel: ({ channel_id }) => `#${field(channel_id)}`,
    broadcast: ({ range }) => `@${field(range)}`,
    emoji: ({ name }) => `:${field(name)}:`,
    color: ({ value }) => field(value),
    date: ({ fallback, timestamp }) => field(fallback) || (new Date(Number(timestamp) * 1000).toJSON() ?? "(date)"),
    rich_text_section: inline,
    rich_text_quote: (block) => inline(block).replace(/^/gm, "&gt; "),
    rich_text_preformatted: (block) => `\`\`\`\n${inline(block)}\n\`\`\``,
    rich_text_list: ({ elements, style }) =>
      lines(...listIn(elements).map((item, i) => `${style === "ordered" ? `${i + 1}.` : "-"} ${readBlocks(item)}`)),
    table: ({ rows }) => lines(...listIn(rows).map((row) => listIn(row).map(readBlocks).join(" | "))),
    divider: () => "---",
    image: ({ title, alt_text, image_url }) =>
      placeholder("image", readBlocks(title), field(alt_text), field(image_url)),
    video: ({ title, description, title_url, video_url }) =>
      placeholder("video", readBlocks(title), readBlocks(description), field(title_url ?? video_url)),
    button,
    workflow_button: button,
  } satisfies Record<string, (block: Block) => string>),
);

export const typeOf = (block: unknown): unknown => blockSchema.safeParse(block).data?.type;

/** Writes Block Kit, Slack's format for layouts, in the markup of a message's `text`. An unknown type is named. */
export function readBlocks(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return lines(...value.map(readBlocks));
  const { data: block } = blockSchema.safeParse(value);
  if (!block) return "";
  const reader = READERS.get(block.type);
  if (reader) return reader(block);
  return readBlocks(SHOWN.map((name) => block[name])) || placeholder(field(block.type).replaceAll("_", " ") || "block");
}
