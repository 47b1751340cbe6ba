import * as z from "zod";
import { attempt, decodeText, jsonOrText, KIB, MIB, validate } from "../../base/index.ts";
import { codeRefSchema } from "../code-ref.ts";

/** The messages on NATS. docs/nats.md describes them, and version 1 must stay readable. */

const id = z.string().regex(/^[\w-]{1,64}$/, "up to 64 letters, digits, _ and -");
const short = z.string().min(1).max(500);

const envelopeSchema = z.object({
  v: z.literal(1, "this release reads version 1"),
  id: id.optional(),
  text: z
    .string()
    .regex(/\S/, "must not be empty")
    .max(8 * MIB, "is over 8 MiB: put the rest in payload"),
  source: short.optional(),
  meta: z.record(z.string(), z.unknown()).optional(),
  payload: z.unknown().optional(),
  chat: short.optional(),
  to: short.optional(),
  repository: short.optional(),
  branch: short.optional(),
  code: codeRefSchema.optional(),
  ts: z.iso.datetime({ offset: true }).optional(),
  results: z.string().optional(),
});

/** Stands in for a message that is over the server's size limit. */
const pointerSchema = z.object({ v: z.literal(1), object: short });

const answer = z.object({ v: z.literal(1), event_id: id });
export const resultSchema = z.union([
  answer.extend({ state: z.enum(["done", "parked", "filtered"]), reason: z.string().optional() }),
  answer.extend({ reply: z.string(), key: short, settles: z.array(id) }),
]);
export type Result = z.output<typeof resultSchema>;

/** The name of the object for which a message stands, if it is a pointer. */
export function pointedAt(bytes: Uint8Array): string | undefined {
  return bytes.length > KIB ? undefined : attempt(() => pointerSchema.parse(readMessage(bytes)).object);
}

export const readMessage = (bytes: Uint8Array): unknown => jsonOrText(decodeText(bytes, "The message"));

/** Throws a Refusal that says what is wrong with it. */
export function readEnvelope(bytes: Uint8Array): z.output<typeof envelopeSchema> {
  return validate(envelopeSchema, readMessage(bytes), "The envelope");
}
