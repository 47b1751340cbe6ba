import { Refusal } from "./errors.ts";

const MAX_DEPTH = 100;

/** The value at a dotted path such as `commits.0.message`, or undefined. */
export function valueAt(root: unknown, path: string): unknown {
  return path
    .replace(/\[(\d+)\]/g, ".$1")
    .split(".")
    .filter(Boolean)
    .reduce<unknown>((value, key) => (isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

export function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** Parses JSON from outside. Deep nesting is refused, as it would overflow whatever walks it later. */
export function parseJson(text: string, what: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Refusal("invalid", `${what} is not valid JSON.`);
  }
  let level = [value].filter(isContainer);
  for (let depth = 0; level.length > 0; depth++) {
    if (depth === MAX_DEPTH) throw new Refusal("invalid", `${what} is nested more than ${MAX_DEPTH} levels deep.`);
    level = level.flatMap((container) => Object.values(container).filter(isContainer));
  }
  return value;
}
