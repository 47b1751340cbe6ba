import { isContainer, jsonOrText, matchesGlob, matchesKind, SentNumber, sameName } from "../base/index.ts";
import type { Config } from "./schema.ts";
import { BUILT_IN_SOURCES, type Route } from "./sources.ts";

export interface Routable {
  source: string;
  kind?: string;
  isChat: boolean;
  /** Called only if a route looks at the body. */
  body(): unknown;
}

/** What `where` looks at in an event that has no payload. */
export const bodyOfText = (text: string): unknown => (/^\s*[[{]/.test(text) ? jsonOrText(text) : { text });

/** Why the route does not match, or undefined if it does. */
export function mismatch(route: Route, event: Routable): string | undefined {
  const { source, kind = "" } = event;
  if (route.source ? !route.source.some((pattern) => matchesGlob(pattern, source)) : event.isChat)
    return `the source is ${source}`;
  if (route.event && !matchesKind(route.event, kind)) return `the kind is ${kind || "unknown"}`;
  const body = route.where && event.body();
  for (const [path, wanted] of Object.entries(route.where ?? {})) {
    const found = valuesAt(body, path.replace(/\[(\d+|\*)\]/g, ".$1").split("."));
    const matches = (want: (typeof wanted)[number]): boolean =>
      want === null ? found.length === 0 : found.some((value) => isWanted(want, value));
    if (!wanted.some(matches))
      return `${path} is ${found.length > 0 ? JSON.stringify(String(found[0]).slice(0, 100)) : "missing"}`;
  }
  return undefined;
}

function isWanted(want: string | number | boolean, value: unknown): boolean {
  if (matchesGlob(String(want), String(value))) return true;
  // The body may spell 10 as 10.0. A long number with no quotes in the config was rounded as it was read.
  return value instanceof SentNumber && (want === Number(value.text) || want === String(value.toJSON()));
}

/** A list stands for each of its items, and a key may itself hold dots, as labels do. */
function valuesAt(value: unknown, keys: string[]): unknown[] {
  const [key] = keys;
  if (Array.isArray(value) && !/^\d+$/.test(key ?? ""))
    return value.flatMap((item) => valuesAt(item, key === "*" ? keys.slice(1) : keys));
  if (!isContainer(value)) return key === undefined && value !== null && value !== undefined ? [value] : [];
  return keys.flatMap((_key, i) => {
    const name = keys.slice(0, i + 1).join(".");
    return Object.hasOwn(value, name) ? valuesAt(value[name], keys.slice(i + 1)) : [];
  });
}

export function forwardsTo(routes: readonly Route[], source: string): boolean {
  return routes.some(({ forward }) => forward === source.toLowerCase());
}

/** Not an error in the config, as a route may be written before its source is added. */
export function unknownRouteSources({ sources, routes }: Config): string[] {
  const names = [...Object.keys(sources), ...BUILT_IN_SOURCES];
  return routes.flatMap(({ source = [] }, i) =>
    source
      .filter((pattern) => !names.some((name) => matchesGlob(pattern, name)))
      .map((pattern) => `Route ${i + 1} names "${pattern}", which is no source. Use one of: ${names.join(", ")}.`),
  );
}

/** Only a hint, as a terminal session could yet be started under that name. A forwarded event's `to` is another hub's. */
export function unknownRouteTargets({ projects, routes }: Config, sessions: readonly string[] = []): string[] {
  const names = [...new Set([...Object.keys(projects), ...sessions])];
  const known = names.length > 0 ? ` If it is misspelt, use one of: ${names.join(", ")}.` : "";
  return routes.flatMap(({ to, forward, drop }, i) =>
    to && !forward && !drop && !names.some((name) => sameName(name, to))
      ? `Route ${i + 1} sends to "${to}", which is no project. Its events wait for a terminal session of that name.${known}`
      : [],
  );
}
