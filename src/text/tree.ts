import { LRUCache } from "lru-cache";
import { MIB } from "../base/index.ts";
import type { Tree } from "./nodes.ts";
import { parse } from "./parse.ts";
import { textOf, toRuns } from "./runs.ts";
import { parseInThread } from "./thread.ts";
import { nextTurn } from "./turns.ts";

export type { Tree };

const MAX_LENGTH = 1_000_000;
const CACHE_BYTES = 16 * MIB;
const ENTRY_BYTES = 200;

/** By text. Trees are kept as JSON, whose size is known. */
const cache = new LRUCache<string, string>({
  maxSize: CACHE_BYTES,
  sizeCalculation: (json, text) => ENTRY_BYTES + 2 * (text.length + json.length),
  // A failure is remembered too, so that a text costs its deadline once, and each try at sending it has the same parts.
  fetchMethod: (text) => parseToJson(text).catch(() => JSON.stringify(text)),
  // Whoever waits for a text still gets it if it is evicted meanwhile.
  ignoreFetchAbort: true,
});

/** Parses Markdown without holding up the hub. Never rejects: what cannot be rendered comes back as plain text. */
export async function treeOf(text: string): Promise<Tree> {
  if (text.length > MAX_LENGTH) return text;
  const json = await cache.forceFetch(text);
  await nextTurn();
  return JSON.parse(json);
}

/** What a reader sees of some Markdown, with no markup or escapes. Use it where a message is quoted. */
export const shownText = async (markdown: string): Promise<string> => textOf(toRuns(await treeOf(markdown)));

async function parseToJson(text: string): Promise<string> {
  if (!isQuick(text)) return parseInThread(text);
  await nextTurn();
  return JSON.stringify(parse(text));
}

/** Whether parsing surely takes less time than starting a thread. */
function isQuick(text: string): boolean {
  const count = (character: RegExp): number => text.match(character)?.length ?? 0;
  // Short rows are filled up to a table's width, and brackets are read again at each depth.
  return text.length <= 4000 && count(/\|/g) * count(/[\r\n]/g) <= 4000 && count(/\[/g) <= 40;
}
