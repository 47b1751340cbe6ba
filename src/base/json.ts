import { randomUUID } from "node:crypto";
import { compact } from "./collections.ts";
import { type Span, scan } from "./json-scan.ts";
import { MIB } from "./units.ts";

/** Payloads over this size are handled one at a time, which bounds memory. */
export const LARGE_BYTES = MIB;

/** What JSON from outside may hold. Memory goes with the number of names and values, more than with bytes. */
const LIMITS = { depth: 100, items: 300_000 };

/**
 * Node 20's JSON functions cannot keep a number's text, so such a number passes through them as a string that starts
 * with this. It is random so that no sender can write it.
 */
const MARK = randomUUID().slice(-12);
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");
let isWritingPayload = false;

/** A number that JavaScript would write differently, such as a 64-bit id or the version 1.10. */
export class SentNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** Outside `writePayload`, one that a JavaScript number cannot hold becomes a string, which loses no digit. */
  toJSON(): string | number {
    if (isWritingPayload) return MARK + this.text;
    return this.text.length < 16 && Number.isFinite(Number(this.text)) ? Number(this.text) : this.text;
  }
}

/** The value at a dotted path such as `commits.0.message`, or undefined. */
export function valueAt(root: unknown, path: string): unknown {
  let value = root;
  for (const key of compact(path.replace(/\[(\d+)\]/g, ".$1").split(".")))
    value = isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return value;
}

/** Whether it is an object or a list. */
export function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !(value instanceof SentNumber);
}

/** A payload, or a part of one, as it is stored and shown: with its numbers as they were sent. */
export function writePayload(payload: unknown, indent?: number): string {
  isWritingPayload = true;
  try {
    return JSON.stringify(payload, null, indent)?.replace(MARKED, "$1");
  } finally {
    isWritingPayload = false;
  }
}

/** Reads what `writePayload` wrote. */
export const readPayload = (text: string): unknown => parse(text, scan(text, { depth: Infinity, items: Infinity }));

/** The value of JSON from outside, or the text itself if it is not JSON. JSON that is past the limits is refused. */
export function jsonOrText(text: string): unknown {
  const numbers = scan(text, LIMITS);
  try {
    return parse(text, numbers);
  } catch {
    return text;
  }
}

function parse(text: string, changed: Span[]): unknown {
  if (changed.length === 0) return JSON.parse(text);
  const pieces = changed.map(
    ([start, end], i) => `${text.slice(changed[i - 1]?.[1] ?? 0, start)}"${MARK}${text.slice(start, end)}"`,
  );
  return unmark(JSON.parse(pieces.join("") + text.slice(changed.at(-1)?.[1])));
}

function unmark(value: unknown): unknown {
  if (typeof value === "string" && value.startsWith(MARK)) return new SentNumber(value.slice(MARK.length));
  if (Array.isArray(value)) return value.map(unmark);
  if (isContainer(value)) for (const key of Object.keys(value)) value[key] = unmark(value[key]);
  return value;
}
