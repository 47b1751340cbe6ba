import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { markdown } from "../../text/dialect.ts";
import { linked, listOf, maybeText } from "../reading.ts";
import type { IncomingMessage } from "../source.ts";

const activitySchema = z.object({
  text: maybeText,
  recipient: maybe(z.object({ name: maybeText })),
  attachments: listOf(z.object({ contentType: z.literal("text/html"), content: z.string() })),
  entities: listOf(
    z.object({ quotedReply: z.object({ messageId: z.string(), senderId: maybeText, preview: maybeText }) }),
  ),
});

const QUOTE = /<blockquote[^<>]*schema\.skype\.com\/Reply[^<>]*>/;
const FORWARD = /<blockquote[^<>]*schema\.skype\.com\/Forward/;
const LINK = /<a\s[^<>]*?\bhref="([^"<>]*)"[^<>]*>(.*?)<\/a>/gs;
const MENTION = /<span[^<>]*schema\.skype\.com\/Mention[^<>]*>([^<>]*)<\/span>/g;

/** Teams sends a message both as text and as HTML. Only the HTML marks a forward or a quote, and has links' addresses. */
export function readTeams(raw: unknown): Partial<IncomingMessage> {
  const { text = "", recipient, attachments, entities } = activitySchema.parse(raw ?? {});
  const html = attachments[0]?.content ?? "";
  const quoteTag = QUOTE.exec(html)?.[0];
  const forwarded = FORWARD.test(html);
  const quoted = entities[0]?.quotedReply;
  const quotedId = quoted?.messageId ?? /\bitemid="([^"]+)"/.exec(quoteTag ?? "")?.[1];
  const written = forwarded || quoteTag || html.search(LINK) >= 0 ? textOfHtml(html) : text;
  return {
    text: written
      .replace(/<quoted messageId="[^"]*"\s*\/>/g, "")
      .replaceAll("</at>&nbsp;", "</at> ")
      .replace(`<at>${recipient?.name}</at>`, "")
      .replace(/<at>([^<]*)<\/at>/g, "@$1")
      .trim(),
    forwarded,
    quote: quotedId ? { id: quotedId, senderId: quoted?.senderId, text: quoted?.preview } : undefined,
  };
}

/** Leaves out a quote, since the hub must first check its author. Mentions come out as they are in Teams' own text. */
function textOfHtml(html: string): string {
  return withoutQuotes(html)
    .replace(/<(?:emoji|img)\s[^<>]*?\balt="([^"<>]*)"[^<>]*>/g, "$1")
    .replace(/<\/t[dh]>\s*(?=<t[dh]\b)/g, " | ")
    .replace(MENTION, "<at>$1</at>")
    .replace(LINK, (_link, address: string, label: string) => linked(label, address))
    .replace(/(?:<br\s*\/?>|<\/(?:p|div|li|tr|pre|h\d)>)[\r\n]*/g, "\n")
    .replace(/<(?!\/?at>)[^<>]*>/g, "")
    .replace(/&#?\w+;/g, (entity) => (entity === "&nbsp;" ? " " : markdown.utils.unescapeAll(entity)));
}

/** A quote may hold blockquotes of its own, so it ends at the closing tag that matches. */
function withoutQuotes(html: string): string {
  let depth = 0;
  const isOutside = (piece: string): boolean => {
    if (depth === 0 && !QUOTE.test(piece)) return true;
    if (piece.startsWith("<blockquote")) depth++;
    if (piece === "</blockquote>") depth--;
    return false;
  };
  const pieces = html.split(/(<\/?blockquote[^<>]*>)/);
  return pieces.filter(isOutside).join("");
}
