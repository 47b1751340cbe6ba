import * as z from "zod";
import { identifier, listOf, oneOf } from "../../base/fields.ts";
import { isContainer } from "../../base/json.ts";
import { MINUTE } from "../../base/units.ts";
import { validate } from "../../base/validate.ts";
import type { Formatter } from "../../text/formatter.ts";
import type { Source } from "../source.ts";
import { guardFormatter, refuseIfFailed } from "./guard-formatter.ts";
import { synchronous, toBytes, toMessageId, toScreening, toWebhookAnswer, withUsableAdvice } from "./results.ts";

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

const sourceSchema = z.object(
  {
    markup: optional(
      z.union(
        [oneOf("plain", "markdown", "telegram", "slack"), formatter],
        'give "plain", "markdown", "telegram", "slack", or an object with the functions escape and wrap',
      ),
    ),
    limits: optional(
      z.object({
        text: limit,
        fileBytes: limit,
        fileBytesByType: z.record(z.string(), z.number().positive()).optional(),
        typingMs: optional(
          z.coerce
            .number()
            .min(100, "give milliseconds, at least 100")
            .max(60 * MINUTE),
        ),
      }),
    ),
    methods: optional(listOf(z.string().toUpperCase())),
    ...{ run: method, receive: method, screen: method, personId: method, send: method },
    ...{ edit: method, react: method, typing: method, download: method },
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
    receive: (request) => call(() => source.receive?.(request)).then(toWebhookAnswer),
    screen: (request) => toScreening(source.screen?.(request)),
    personId: (given, role) =>
      validate(
        identifier,
        synchronous("personId", source.personId?.(given, role)) ?? given,
        "What personId() returned",
      ),
    async send(message) {
      refuseIfFailed(message.text, message.plain);
      return toMessageId(await call(() => source.send?.(message)));
    },
    async edit(place, messageId, text, plain) {
      refuseIfFailed(text, plain);
      await call(() => source.edit?.(place, messageId, text, plain));
    },
    react: (place, messageId, emoji) => call(() => source.react?.(place, messageId, emoji)),
    typing: (place) => call(() => source.typing?.(place)),
    download: (attachment) => call(() => source.download?.(attachment)).then(toBytes),
  };

  return {
    ...Object.fromEntries(Object.entries(functions).filter(([name]) => source[name as keyof Source])),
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
    throw withUsableAdvice(error);
  }
}
