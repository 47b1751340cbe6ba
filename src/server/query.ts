import { invalid } from "../base/index.ts";
import { isOurMetaKey } from "../hub/events/index.ts";
import { isMetaKey, type Meta } from "../protocol/event.ts";

const MAX_WAIT_SECONDS = 3600;
const MAX_META_KEYS = 32;
const MAX_NAME_LENGTH = 200;

/** What could start a line, move the cursor or reorder text where the owner reads it. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu;

export const withoutControls = (text: string): string => text.replace(CONTROLS, " ");

/** The options in the address of a posted message. */
export function readQuery(url: string): { to?: string; wait?: number; meta: Meta } {
  const start = url.indexOf("?");
  if (start < 0) return { meta: {} };
  const query = new URLSearchParams(url.slice(start));
  const wait = query.has("wait") ? Number(query.get("wait") || Number.NaN) : 0;
  if (!(wait >= 0 && wait <= MAX_WAIT_SECONDS))
    throw invalid(`wait takes a number of seconds, up to ${MAX_WAIT_SECONDS}.`);

  // No session could have such a name, so the message would wait for ever.
  const to = query.get("to")?.trim() || undefined;
  if (to && (to.length > MAX_NAME_LENGTH || withoutControls(to) !== to))
    throw invalid(
      `to takes a session's name: up to ${MAX_NAME_LENGTH} characters, with no line break or control character.`,
    );
  return { to, wait, meta: readMeta(query) };
}

function readMeta(query: URLSearchParams): Meta {
  const pairs = [...query].flatMap(([name, value]) =>
    name.startsWith("meta.") ? [[name.slice(5), withoutControls(value)] as const] : [],
  );
  if (pairs.length > MAX_META_KEYS) throw invalid(`A message takes at most ${MAX_META_KEYS} meta keys.`);
  for (const [key] of pairs) {
    if (isOurMetaKey(key)) throw invalid(`The hub sets meta.${key} itself. Choose another name.`);
    if (!isMetaKey(key))
      throw invalid(`Claude Code would drop meta.${key}. Use letters, digits and _, and no digit first.`);
  }
  return Object.fromEntries(pairs);
}
