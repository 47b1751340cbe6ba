export type Meta = Record<string, string>;

/** An event as it travels to Claude Code. */
export interface ChannelEvent {
  content: string;
  meta: Meta;
}

const MAX_CONTENT_BYTES = 16 * 1024;
const MAX_META_VALUE_BYTES = 2048;

/** Claude Code drops any other key without a word, and writes `source` itself. */
export function isMetaKey(key: string): boolean {
  return /^[A-Za-z_]\w*$/.test(key) && key !== "source" && key !== "__proto__";
}

/** Claude Code escapes only the closing tag, so text could otherwise pose as a new event from someone else. */
export function neutraliseTags(text: string): string {
  return text.replace(/<(?=[\s/\p{Cf}]{0,32}channel(?![\w-]))/giu, "&lt;");
}

/** The longest start of `text` that fits `maxBytes` of UTF-8 and ends on a whole character. */
export function cutToBytes(text: string, maxBytes: number): string {
  // No UTF-16 unit takes more than three bytes.
  if (3 * text.length <= maxBytes || Buffer.byteLength(text) <= maxBytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** The start of `text` on one line, for lists and quotes. */
export function excerpt(text: string, maxBytes: number): string {
  // Word by word, as the text may be many megabytes.
  let line = "";
  for (const [word] of text.matchAll(/[^\s\u0085]+/g)) {
    line += line ? ` ${word}` : word;
    if (line.length > maxBytes) break;
  }
  const cut = cutToBytes(line, maxBytes);
  return cut === line ? line : `${cut}…`;
}

/** Makes every value a string, since one that is not can end the connection, and repairs keys that would be dropped. */
function cleanMeta(meta: Record<string, unknown>): Meta {
  const clean: Meta = {};
  for (const [key, value] of Object.entries(meta)) {
    if (value === undefined || value === null) continue;
    const name = isMetaKey(key) ? key : repairKey(key);
    // A repaired key never replaces one that was right.
    if (name !== key && Object.hasOwn(meta, name)) continue;
    clean[name] = cutToBytes(metaText(value), MAX_META_VALUE_BYTES).toWellFormed();
  }
  return clean;
}

function repairKey(key: string): string {
  const plain = key.replace(/\W/g, "_");
  return isMetaKey(plain) ? plain : `_${plain}`;
}

function metaText(value: NonNullable<unknown>): string {
  if (value instanceof Date) return value.toJSON() ?? "";
  if (typeof value !== "object") return String(value);
  return JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "bigint" ? String(inner) : inner));
}

export function cleanEvent(content: string, meta: Record<string, unknown>): ChannelEvent {
  // Twice what can be kept is enough to see every tag that starts within it, and that the text was longer.
  const whole = neutraliseTags(content.slice(0, 2 * MAX_CONTENT_BYTES).toWellFormed());
  const cut = cutToBytes(whole, MAX_CONTENT_BYTES);
  return { content: cut, meta: cleanMeta(cut.length === whole.length ? meta : { ...meta, truncated: true }) };
}

const ATTRIBUTE_ESCAPES: Meta = { "&": "&amp;", '"': "&quot;", "<": "&lt;", ">": "&gt;", "\n": "&#10;", "\r": "&#13;" };

export function renderAttributes(meta: Meta): string {
  return Object.entries(meta)
    .map(([key, value]) => `${key}="${value.replace(/[&"<>\n\r]/g, (char) => ATTRIBUTE_ESCAPES[char] ?? char)}"`)
    .join(" ");
}
