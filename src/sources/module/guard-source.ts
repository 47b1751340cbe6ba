import * as z from "zod";
import { identifier, listOf, oneOf } from "../../base/fields.ts";
import { HOUR, isContainer, messageOf, validate } from "../../base/index.ts";
import type { Formatter } from "../../text/formatter.ts";
import { type Receipt, type Source, SourceError } from "../source.ts";

const FUNCTIONS = ["run", "receive", "screen", "personId", "send", "edit", "react", "typing", "download"] as const;

/** Stands in for text that could not be formatted. Unicode reserves it for a program's own use. */
const FAILED = "\uffff";

/** A member may be left out by any falsy value, as in `send: token && post`. */
function optional<Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> {
  return z.preprocess((value) => value || undefined, schema.optional()).optional();
}

const isFunction = (value: unknown): boolean => typeof value === "function";
const method = optional(z.custom(isFunction, "give a function"));
const limit = optional(z.union([z.literal(Infinity), z.coerce.number().min(1).transform(Math.floor)], "give a number"));
const formatter = z.custom<Formatter>(
  (value) => isContainer(value) && isFunction(value.escape) && isFunction(value.wrap),
);

const markup = z.union(
  [oneOf("plain", "markdown", "telegram", "slack"), formatter],
  'give "plain", "markdown", "telegram", "slack", or an object with the functions escape and wrap',
);
const limits = z.object({
  text: limit,
  fileBytes: limit,
  fileBytesByType: z.record(z.string(), z.number().positive()).optional(),
  typingMs: optional(z.coerce.number().min(100, "give milliseconds, at least 100").max(HOUR)),
});
const sourceSchema = z.object(
  {
    markup: optional(markup),
    limits: optional(limits),
    methods: optional(listOf(z.string().toUpperCase())),
    ...Object.fromEntries(FUNCTIONS.map((name) => [name, method])),
  },
  "give an object, such as { run, send }",
);

/**
 * What a module's `create` returned, as a source that keeps to its type. A function that the hub waits for gives a
 * promise, even if it was written to return or throw at once. Throws if `source` is not usable.
 */
export function guardSource(source: Source, fault: (text: string) => void): Source {
  let settings = validate(sourceSchema, synchronous("create", source), "What create() returned");
  // A source may learn its limits only once it has connected.
  const latest = (): typeof settings => {
    settings = sourceSchema.safeParse(source).data ?? settings;
    return settings;
  };

  const functions: Source = {
    run: (signal) => call(() => source.run?.(signal)),
    async receive(request) {
      const answer: unknown = await call(() => source.receive?.(request));
      if (answer === undefined || answer === null) return undefined;
      // Whatever is neither a response nor a receipt is the body of the answer.
      return isResponse(answer) || isReceipt(answer) ? answer : Response.json(answer);
    },
    screen(request) {
      const refusal: unknown = synchronous("screen", source.screen?.(request)) ?? undefined;
      if (refusal === undefined || isResponse(refusal)) return refusal;
      throw new TypeError("screen() must return a Response to refuse a request, or nothing to let it through.");
    },
    personId(given, role) {
      const id = synchronous("personId", source.personId?.(given, role)) ?? given;
      return validate(identifier, id, "What personId() returned");
    },
    async send(message) {
      refuseIfFailed(message.text, message.plain);
      const id: unknown = await call(() => source.send?.(message));
      // The message has gone out, so an unusable id is dropped. An error would send it again.
      return (["string", "number", "bigint"].includes(typeof id) && String(id)) || undefined;
    },
    async edit(place, messageId, text, plain) {
      refuseIfFailed(text, plain);
      await call(() => source.edit?.(place, messageId, text, plain));
    },
    react: (place, messageId, emoji) => call(() => source.react?.(place, messageId, emoji)),
    typing: (place) => call(() => source.typing?.(place)),
    async download(attachment) {
      const bytes: unknown = await call(() => source.download?.(attachment));
      if (bytes instanceof Uint8Array) return bytes;
      if (bytes instanceof ArrayBuffer) return new Uint8Array(bytes);
      throw new SourceError("download() must resolve with a Uint8Array.", "give-up");
    },
  };

  return {
    ...Object.fromEntries(FUNCTIONS.filter((name) => source[name]).map((name) => [name, functions[name]])),
    methods: settings.methods,
    pairing: source.pairing,
    get buttons() {
      return source.buttons;
    },
    get limits() {
      return latest().limits;
    },
    get markup() {
      const { markup } = latest();
      return typeof markup === "object" ? guardFormatter(markup, fault) : markup;
    },
  };
}

async function call<Result>(work: () => Result): Promise<Awaited<Result>> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error) || error.name !== "SourceError") throw error;
    // A wait that is no number, as from a missing Retry-After header, would have the hub retry without a pause.
    const { next } = error as SourceError;
    const isUsable = next === "give-up" || next === "as-plain" || (Number.isFinite(next) && next >= 0);
    throw isUsable ? error : new Error(error.message);
  }
}

/** Refuses a promise where the hub cannot wait for one. */
function synchronous<Result>(name: string, result: Result): Result {
  if (result instanceof Promise) throw new TypeError(`${name}() must not be async.`);
  return result;
}

/** Not `instanceof`, as the HTTP server and `undici` each have a Response class of their own. */
function isResponse(value: unknown): value is Response {
  return isContainer(value) && typeof value.arrayBuffer === "function" && typeof value.status === "number";
}

function isReceipt(value: unknown): value is Receipt {
  return isContainer(value) && typeof value.state === "string" && !("status" in value);
}

/**
 * A formatter that never throws. Unescaped text must not go out as markup, so a failure leaves a mark in the text,
 * by which `refuseIfFailed` has that one message sent as plain text.
 */
function guardFormatter(formatter: Formatter, fault: (text: string) => void): Formatter {
  const attempt = (name: string, format: () => unknown): string => {
    try {
      const text = synchronous(name, format());
      if (typeof text === "string") return text;
      throw new TypeError("It must return a string.");
    } catch (error) {
      fault(`${name}() failed, so a message goes as plain text: ${messageOf(error)}`);
      return FAILED;
    }
  };
  return {
    escape: (text, inCode) => attempt("markup.escape", () => formatter.escape(text, inCode)),
    wrap: (mark, inner) =>
      inner.includes(FAILED) ? FAILED : attempt("markup.wrap", () => formatter.wrap(mark, inner)),
    maxMarks: formatter.maxMarks,
  };
}

function refuseIfFailed(text: string, plain: boolean): void {
  if (!plain && text.includes(FAILED)) throw new SourceError("The source's formatter failed.", "as-plain");
}
