import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { valueAt } from "../../base/index.ts";
import { lines, listOf, maybeText, placeholder, withAddresses } from "../reading.ts";
import type { IncomingMessage } from "../source.ts";

const textSchema = z.object({ text: maybeText, formattedText: maybeText });
const snapshotSchema = textSchema.extend({
  sender: maybeText,
  attachments: listOf(z.object({ contentName: maybeText })),
});
const messageSchema = textSchema.extend({
  /** The text without the app's name. */
  argumentText: maybeText,
  attachedGifs: listOf(z.object({ uri: z.string() })),
  quotedMessageMetadata: maybe(
    z.object({ name: maybeText, quoteType: maybeText, quotedMessageSnapshot: maybe(snapshotSchema) }),
  ),
});

export function readGoogleChat(raw: unknown): Partial<IncomingMessage> {
  // Google calls the endpoint only for messages that are addressed to the app. The rest come through Pub/Sub.
  const addressed = valueAt(raw, "chat.messagePayload.message");
  const message = messageSchema.parse(addressed ?? valueAt(raw, "message") ?? {});
  const { name, quoteType, quotedMessageSnapshot: earlier } = message.quotedMessageMetadata ?? {};
  const forwarded = quoteType === "FORWARD";
  const own = wordsOf({ ...message, text: (addressed ? message.argumentText : undefined) ?? message.text });
  return {
    text: lines(
      own,
      ...message.attachedGifs.map(({ uri }) => placeholder("GIF", uri)),
      forwarded && own && placeholder("forwarded"),
      forwarded && earlier && wordsOf(earlier),
      ...(earlier?.attachments ?? []).map(({ contentName }) => placeholder("a forwarded file", contentName)),
    ),
    ...(addressed ? { mentioned: true } : {}),
    forwarded,
    forwardedFrom: forwarded ? earlier?.sender : undefined,
    // A quote's author is given only by name, so the hub shows its text only if it has that message already.
    quote: name && !forwarded ? { id: name, text: earlier?.text } : undefined,
  };
}

function wordsOf({ text = "", formattedText = "" }: z.output<typeof textSchema>): string {
  return withAddresses(text.trim(), formattedText.match(/(?<=<)https?:[^\s<>|]+(?=\|)/g) ?? []);
}
