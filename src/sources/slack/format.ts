import { escapeHtml, type Formatter, LIGHT_MARKUP, partFences } from "../../text/formatter.ts";

/** A character of an address. Chinese and Japanese put no space before the punctuation that follows one. */
const INSIDE = /[^\s<>|()[\]"`\u2018-\u201f\u3000-\u303f\uff00-\uff65]/.source;
/** An address may hold brackets in pairs, and does not end in a sentence's punctuation. */
const ADDRESS = new RegExp(`(https?://(?:${INSIDE}|\\(${INSIDE}*\\)|\\[${INSIDE}*\\])+(?<![.,;:!?'*~]))`, "i");

/** We ask Slack to parse nothing, so it links only the addresses that are in angle brackets. */
function linkAddresses(text: string): string {
  const pieces = text.split(ADDRESS).map(escapeHtml);
  return pieces.map((piece, i) => (i % 2 === 1 ? `<${piece}>` : piece)).join("");
}

export const SLACK_MRKDWN: Formatter = {
  // Slack shows the asterisks of `*结果：*测试`, as it formats only at the edge of a word.
  wordGap: "\u200b",
  escape: (text, inCode) => (inCode ? escapeHtml : linkAddresses)(partFences(text)),
  wrap(mark, inner) {
    if (mark.type !== "link") return LIGHT_MARKUP.wrap(mark, inner);
    // Links cannot nest, so an address in a label loses the brackets that `escape` gave it.
    return `<${escapeHtml(mark.detail ?? "").replaceAll("|", "%7C")}|${inner.replace(/[<>]/g, "")}>`;
  },
};
