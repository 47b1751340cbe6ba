import * as z from "zod";
import { maybe } from "../base/fields.ts";
import { joinLines } from "../base/index.ts";

export const maybeText = maybe(z.string());

/** The part of an object's shape in which each of these fields is a `maybeText`. */
export function texts<Name extends string>(...names: Name[]): Record<Name, typeof maybeText> {
  return Object.fromEntries(names.map((name) => [name, maybeText])) as Record<Name, typeof maybeText>;
}

/** The items that fit the schema. Anything but a list reads as an empty one. */
export function listOf<Item>(schema: z.ZodType<Item>): z.ZodType<Item[]> {
  const items = z.array(maybe(schema)).catch([]);
  return items.transform((all) => all.filter((item) => item !== undefined));
}

type Parts = (string | undefined | false)[];

/** Joins the parts that hold something. */
export function joined(separator: string, parts: Parts): string {
  return parts.filter((part) => typeof part === "string" && part.trim()).join(separator);
}

export const lines = (...parts: Parts): string => joined("\n", parts);

/** Stands for something that is not text, as in "(sticker: Wave)". */
export function placeholder(kind: string, ...details: Parts): string {
  return `(${joined(": ", [kind, joined(" ", details)])})`;
}

export function linked(label: string | undefined, address: string | undefined): string {
  return label && address && label !== address ? `${label} (${address})` : label || address || "";
}

/** Adds the addresses of links that a text shows only by their labels. */
export function withAddresses(text: string, addresses: string[]): string {
  const hidden = addresses.filter((address) => !text.includes(address.replace(/^(?:https?:\/\/|mailto:)/, "")));
  return joinLines([text, ...new Set(hidden)]);
}

/**
 * Drops the mention that only addresses the bot, so that "@bot /stop" and "/stop @bot" are commands.
 * `mention` is the source of a regular expression.
 */
export function withoutAddress(text: string, mention: string): string {
  const rest = text.replace(new RegExp(`^\\s*(?:${mention})(?:[:,](?=[\\s/]))?\\s*`), "") || text;
  return rest.startsWith("/") ? rest.replace(new RegExp(`\\s(?:${mention})\\s*$`), "") : rest;
}
