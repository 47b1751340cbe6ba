import { isContainer, valueAt } from "../../../base/index.ts";
import { cutToBytes, excerpt } from "../../../protocol/event.ts";

const LINE_BYTES = 200;
const LINK_LENGTH = 1000;
/** A push on GitHub lists up to 2,048 commits. */
const LIST_ITEMS = 2048;

/** Reads a payload of which nothing can be assumed. What is missing, or is not a plain value, reads as "". */
export class Fields {
  constructor(readonly value: unknown) {}

  /** With `fallback`, that is read if it does not have `path`. */
  at(path: string, fallback?: string): Fields {
    return new Fields(valueAt(this.value, fallback === undefined || this.has(path) ? path : fallback));
  }

  /** False also for null and for false. */
  has(path: string): boolean {
    return (valueAt(this.value, path) ?? false) !== false;
  }

  keys(): string[] {
    return isContainer(this.value) ? Object.keys(this.value) : [];
  }

  /** The first of these paths that has a value, exactly as it was sent. */
  whole(...paths: string[]): string {
    const values = paths.map((path) => valueAt(this.value, path) ?? "");
    return String(values.find((value) => value !== "" && !isContainer(value)) ?? "");
  }

  /** The same, but short and on one line, so that no field can pose as another. */
  text(...paths: string[]): string {
    return excerpt(this.whole(...paths).slice(0, LINE_BYTES * 4), LINE_BYTES);
  }

  /** 0 if there is none. */
  number(...paths: string[]): number {
    return Number(this.text(...paths)) || 0;
  }

  /** The latest of these times in epoch milliseconds, or 0. */
  time(...paths: string[]): number {
    return Math.max(0, ...paths.map((path) => Date.parse(this.text(path)) || 0));
  }

  /** A link, whole or not at all. */
  link(...paths: string[]): string {
    const isLink = (text: string): boolean => text.length <= LINK_LENGTH && /^https?:\/\/[^\n\r]+$/i.test(text);
    return paths.map((path) => this.whole(path)).find(isLink) ?? "";
  }

  /** A commit's short id and the first line of its message. */
  commit(idPath: string, messagePath: string): string {
    const [subject = ""] = this.whole(messagePath).slice(0, LINE_BYTES).split("\n", 1);
    return `${this.text(idPath).slice(0, 12)} ${excerpt(subject, 100)}`.trim();
  }

  /** At most the first `LIST_ITEMS`, so that a huge list costs little. */
  list(path: string): Fields[] {
    const value = valueAt(this.value, path);
    return Array.isArray(value) ? value.slice(0, LIST_ITEMS).map((item) => new Fields(item)) : [];
  }

  /** `key=value` for each plain value of an object. */
  pairs(skip: (key: string) => boolean = () => false): string[] {
    const object = isContainer(this.value) ? this.value : {};
    const keys = Object.keys(object).slice(0, LIST_ITEMS);
    return keys.flatMap((key) => {
      const text = excerpt(new Fields(object[key]).text(""), 100);
      return text && !skip(key) ? `${excerpt(key, 60)}=${text}` : [];
    });
  }

  /** Changes the payload itself, if the field is there. */
  replace(path: string, value: unknown): void {
    const [, parentPath = "", key = ""] = /^(?:(.*)\.)?([^.]+)$/.exec(path) ?? [];
    const parent = valueAt(this.value, parentPath);
    if (isContainer(parent) && this.has(path)) parent[key] = value;
  }
}

// Ways to build a summary from parts, any of which may be empty.

/** How much of a comment or description a summary holds. */
export const PROSE_BYTES = 1000;

/** A template that comes out empty if any of its values is. */
export function all(strings: TemplateStringsArray, ...values: string[]): string {
  return values.every(Boolean) ? String.raw({ raw: strings }, ...values) : "";
}

export const words = (...parts: string[]): string => parts.filter(Boolean).join(" ");

export const dotted = (...parts: string[]): string => parts.filter(Boolean).join(".");

export function commas(parts: string[], max = 8): string {
  const present = parts.filter(Boolean);
  return present.slice(0, max).join(", ") + (present.length > max ? ` and ${present.length - max} more` : "");
}

/** The start of a text, with its line breaks and indentation, which code needs. */
export function passage(text: string, maxBytes: number = PROSE_BYTES): string {
  const cut = cutToBytes(text.slice(0, maxBytes + 1), maxBytes);
  const tidy = cut.replace(/\r\n?/g, "\n").replace(/^\s*\n/, "");
  return tidy.trimEnd() + (cut.length < text.length ? "…" : "");
}

/** A passage whose later lines are indented, so that none can pose as another field of the summary. */
export function indented(text: string, maxBytes: number): string {
  return passage(text, maxBytes).replace(/[\n\u0085\u2028\u2029]/g, "\n  ");
}
