import * as z from "zod";
import { jsonOrText, MIB, valueAt } from "../../base/index.ts";
import { listOf, maybeText, placeholder } from "../reading.ts";
import type { IncomingMessage } from "../source.ts";
import { type Adapter, textAt } from "./adapter.ts";

/** What WhatsApp's webhooks hold, and its adapter does not pass on. */

/** WhatsApp's error for a message that came more than 24 hours after the person's last. */
export const WHATSAPP_WINDOW_CLOSED = 131047;
/** Its faults and rate limits, some of which come with status 400. */
export const WHATSAPP_PASSING: number[] = [1, 2, 4, 80007, 130429, 131000, 131016, 131056, 131057, 133004];
/** What the adapter sends as an image, audio or video. Any other file goes as a document. */
export const WHATSAPP_MEDIA_BYTES: Record<string, number> = {
  ...{ ".jpg": 5 * MIB, ".jpeg": 5 * MIB, ".png": 5 * MIB },
  ...{ ".mp3": 16 * MIB, ".ogg": 16 * MIB, ".mp4": 16 * MIB },
};

const READ_BY_ADAPTER = ["text", "image", "document", "audio", "voice", "video", "sticker", "location"];
/** Button presses, and notices that ask nothing of Claude. */
const NOT_MESSAGES = ["interactive", "button", "reaction", "system", "request_welcome"];

const changeSchema = z.object({
  value: z.object({
    metadata: z.object({ phone_number_id: z.string() }),
    contacts: listOf(z.looseObject({ wa_id: maybeText, profile: z.looseObject({}) })),
    messages: listOf(z.looseObject({ type: z.string(), from: maybeText })),
    statuses: listOf(
      z.object({ recipient_id: maybeText, errors: listOf(z.object({ code: z.number(), title: z.string() })) }),
    ),
  }),
});
const entriesSchema = listOf(z.object({ changes: listOf(changeSchema) }));

export function readWhatsApp(raw: unknown, { botUserId }: Adapter): Partial<IncomingMessage> | null {
  // One Meta app gets the webhooks of every number in the business account.
  if (textAt(raw, "phoneNumberId") !== String(botUserId)) return null;
  const message = valueAt(raw, "message");
  const type = textAt(message, "type") ?? "";
  const quoted = textAt(message, "context.id");
  return {
    text: READ_BY_ADAPTER.includes(type)
      ? textAt(message, "video.caption")
      : placeholder(type, JSON.stringify(valueAt(message, type))),
    forwarded: ["forwarded", "frequently_forwarded"].some((key) => valueAt(message, `context.${key}`)),
    quote: quoted ? { id: quoted } : undefined,
  };
}

export function readWhatsAppWebhook(body: Uint8Array): { skipped: unknown[]; undelivered: string[] } {
  const entries = entriesSchema.parse(valueAt(jsonOrText(new TextDecoder().decode(body)), "entry"));
  const changes = entries.flatMap((entry) => entry.changes.map(({ value }) => value));
  // The adapter drops any type of message that it does not know, such as a contact card or a poll.
  const skipped = changes.flatMap(({ metadata: { phone_number_id: phoneNumberId }, contacts, messages }) =>
    messages
      .filter(({ type }) => ![...READ_BY_ADAPTER, ...NOT_MESSAGES].includes(type))
      .map((message) => ({ message, phoneNumberId, contact: contacts.find(({ wa_id }) => wa_id === message.from) })),
  );
  const statuses = changes.flatMap((change) => change.statuses);
  const undelivered = statuses.flatMap(({ recipient_id: person = "someone", errors }) =>
    errors.map(({ code, title }) => {
      const cause = code === WHATSAPP_WINDOW_CLOSED ? "They have not written in 24 hours, and must write first" : title;
      return `WhatsApp did not deliver a message to ${person}: ${cause} (error ${code}).`;
    }),
  );
  return { skipped, undelivered };
}
