import { isContainer, valueAt } from "../../base/json.ts";
import { excerpt } from "../../protocol/event.ts";

const LINE_BYTES = 200;
/** How much of a comment or description a summary holds. */
export const BODY_BYTES = 1000;

/** Reads a payload of which nothing can be assumed. What is missing, or is not a plain value, reads as "". */
export class Fields {
  constructor(readonly value: unknown) {}

  at(path: string): Fields {
    return new Fields(valueAt(this.value, path));
  }

  has(path: string): boolean {
    return (valueAt(this.value, path) ?? false) !== false;
  }

  /** The first of these paths that has a value, on one line, so that no field can pose as another. */
  text(...paths: string[]): string {
    return paths.map((path) => this.long(path, LINE_BYTES)).find(Boolean) ?? "";
  }

  long(path: string, maxBytes: number): string {
    const value = valueAt(this.value, path);
    return value === undefined || value === null || isContainer(value)
      ? ""
      : excerpt(String(value).slice(0, maxBytes * 4), maxBytes);
  }

  /** A link, whole or not at all. */
  link(...paths: string[]): string {
    return paths.map((path) => this.long(path, 1000)).find((url) => url && !url.endsWith("…")) ?? "";
  }

  /** A commit message's first line. */
  subject(path: string): string {
    const value = valueAt(this.value, path);
    return typeof value === "string" ? excerpt(value.split("\n", 1)[0] ?? "", 100) : "";
  }

  list(path: string): Fields[] {
    const value = valueAt(this.value, path);
    return Array.isArray(value) ? value.map((item) => new Fields(item)) : [];
  }

  /** `key=value` for each plain value of an object. */
  pairs(skip: (key: string) => boolean = () => false): string[] {
    return Object.entries(isContainer(this.value) ? this.value : {}).flatMap(([key, value]) => {
      const text = new Fields({ value }).long("value", 100);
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

/** A template that comes out empty if any of its values is. */
export function all(strings: TemplateStringsArray, ...values: string[]): string {
  return values.every(Boolean) ? String.raw({ raw: strings }, ...values) : "";
}

export function words(...parts: string[]): string {
  return parts.filter(Boolean).join(" ");
}

export function commas(parts: string[], max = 8): string {
  const present = parts.filter(Boolean);
  return present.slice(0, max).join(", ") + (present.length > max ? ` and ${present.length - max} more` : "");
}

export function dotted(...parts: string[]): string {
  return parts.filter(Boolean).join(".");
}
