import * as z from "zod";

/** Schemas for values as people type them into a config file. */

/** An object whose unknown keys are refused with the keys that it does take. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const simplify = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");
  const explain = (key: string): string => {
    const meant = known.find((candidate) => simplify(candidate) === simplify(key));
    return meant ? `write "${key}" as "${meant}"` : `"${key}" is not a setting here (there are: ${known.join(", ")})`;
  };
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(explain).join("; ") : undefined),
  });
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const unquote = (value: unknown): unknown =>
    typeof value === "string" && /^\s*\d+\s*$/.test(value) ? +value : value;
  return z.preprocess(unquote, z.int().min(min).max(max));
}

/** Fractions are allowed, as for minutes or dollars. */
export const positiveNumber: z.ZodType<number> = z.preprocess(
  (value) => (typeof value === "string" && /^\s*\d*\.?\d+\s*$/.test(value) ? +value : value),
  z.number("give a number, such as 20 or 0.5").positive("give a number above 0"),
);

export const flag: z.ZodType<boolean> = z.preprocess(
  (value) => (typeof value === "string" && /^(true|false)$/i.test(value) ? /true/i.test(value) : value),
  z.boolean(),
);

/** JSON has already rounded a number that is not, and an id that is nearly right fails far from its cause. */
export const isExact = (value: unknown): boolean => !Number.isInteger(value) || Number.isSafeInteger(value);

const QUOTE_IT = "put this number in quotes";

/** Text, or an id typed as a number. One too long for JSON to keep exactly is refused rather than rounded. */
export const identifier: z.ZodType<string> = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z
    .string({ error: ({ input }) => (typeof input === "number" ? QUOTE_IT : undefined) })
    .trim()
    .min(1),
);

/** A list, or its only item by itself. */
export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => (value === undefined || Array.isArray(value) ? value : [value]), z.array(item));
}

/** One of some lowercase words, in any letter case. */
export function oneOf<const Word extends string>(...words: [Word, ...Word[]]): z.ZodType<Word> {
  const lowered = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);
  return z.preprocess(lowered, z.enum(words, `give one of: ${words.join(", ")}`));
}

/** A field that reads as missing when it has another shape, so that it cannot cost the whole message. */
export function maybe<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined);
}
