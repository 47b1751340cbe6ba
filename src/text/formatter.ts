import type { Tree } from "./nodes.ts";

/** A stretch of formatting. */
export interface Mark {
  type: "bold" | "italic" | "strike" | "code" | "block" | "link" | "quote";
  /** A link's address, or a block's language. */
  detail?: string;
}

/** Writes a platform's markup. The hub parses Claude's Markdown, splits it, and calls this for each piece. */
export interface Formatter {
  /** Makes text safe, so that the platform shows it as it is. */
  escape(text: string, inCode: boolean): string;
  /** Puts formatting around `inner`, which is already escaped. */
  wrap(mark: Mark, inner: string): string;
  /** How many stretches of formatting one message may hold. Default: any number. */
  maxMarks?: number;
  /** @internal Goes between formatting and a word that touches it, where the platform needs a boundary there. */
  wordGap?: string;
  /** @internal Whether the platform shows this Markdown rightly by itself. Then what fits goes as Claude wrote it. */
  showsAsWritten?(tree: Tree): boolean;
}

export const escapeHtml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Chat Markdown has no longer fence to fall back on, so backticks in code are parted by a zero-width space. */
export const partFences = (text: string): string => text.replace(/``(?=`)/g, "`\u200b`\u200b");

/** A delimiter works only when it touches the text. */
function surround(delimiter: string, inner: string): string {
  const core = inner.trim();
  return core ? inner.replace(core, () => delimiter + core + delimiter) : inner;
}

const quoteLines = (inner: string): string => `> ${inner.replaceAll("\n", "\n> ")}`;

export const PLAIN: Formatter = {
  escape: (text) => text,
  wrap: ({ type, detail }, inner) =>
    type === "link" ? `${inner} (${detail})` : type === "quote" ? quoteLines(inner) : inner,
};

/** WhatsApp's and Google Chat's markup, and Slack's apart from its links. It has no way to escape a delimiter. */
export const LIGHT_MARKUP: Formatter = {
  escape: (text, inCode) => (inCode ? partFences(text) : text),
  wrap(mark, inner) {
    if (mark.type === "link" || mark.type === "quote") return PLAIN.wrap(mark, inner);
    if (mark.type === "block") return `\`\`\`\n${inner}\n\`\`\``;
    return surround({ bold: "*", italic: "_", strike: "~", code: "`" }[mark.type], inner);
  },
};

/** An address, or a character that Markdown would read as markup. */
const ADDRESS_OR_SPECIAL = /(https?:\/\/[^\s`<>[\]|]+)|[\\`*_~|[\]<]|&(?=#?\w{1,32};)|^ {0,3}[#>+=-]/gm;

function escapeMarkdown(text: string): string {
  const escaped = text.replace(ADDRESS_OR_SPECIAL, (match: string, address: string | undefined, at: number) => {
    if (!address) return `${match.slice(0, -1)}\\${match.at(-1)}`;
    // A backslash in or after an address would become part of it.
    return /[`<[\]|]/.test(text.charAt(at + address.length)) ? `<${address}>` : address;
  });
  // An indented paragraph would be read as code, which shows its backslashes.
  return escaped.replace(/(^\n?|\n\n)(?= {4}| {0,3}\t)/g, "$1\u200b");
}

export const MARKDOWN: Formatter = {
  showsAsWritten: () => true,
  escape: (text, inCode) => (inCode ? partFences(text) : escapeMarkdown(text)),
  wrap({ type, detail = "" }, inner) {
    if (type === "link") return `[${inner}](${detail.replaceAll("(", "%28").replaceAll(")", "%29")})`;
    if (type === "block") return `\`\`\`${detail}\n${inner}\n\`\`\``;
    if (type === "code") return inner.includes("`") ? `\`\` ${inner} \`\`` : `\`${inner}\``;
    return type === "quote" ? quoteLines(inner) : surround({ bold: "**", italic: "*", strike: "~~" }[type], inner);
  },
};
