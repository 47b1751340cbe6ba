import { invalid, tooLarge } from "./errors.ts";

/** Where a piece of the text starts and ends. */
export type Span = [start: number, end: number];

/** Keeping a number's text takes about as long as parsing this many items. */
const KEPT_NUMBER_COST = 5;

/**
 * Checks the limits before anything is built, and finds the numbers that parsing would change. It gives up
 * at the first sign that the text is not JSON, such as a log whose lines start with a bracket.
 */
export function scan(text: string, limits: { depth: number; items: number }): Span[] {
  const changed: Span[] = [];
  let depth = 0;
  let items = 0;
  let afterItem = false;
  let previous = "";
  for (let at = 0; at < text.length; at++) {
    const char = text[at] as string;
    if (char <= " ") continue;
    if (char === "]" || char === "}") {
      depth--;
      afterItem = true;
    } else if (char === "," || char === ":") {
      if (!afterItem || (char === ":" && previous !== '"')) return [];
      afterItem = false;
    } else {
      const opens = char === "[" || char === "{";
      const end = opens ? at + 1 : char === '"' ? endOfString(text, at) : endOfWord(text, at);
      if (afterItem || end === at) return [];
      if (char >= "-" && char <= "9" && isChangedByParsing(text.slice(at, end))) {
        changed.push([at, end]);
        items += KEPT_NUMBER_COST - 1;
      }
      if (opens && ++depth > limits.depth) throw invalid(`The JSON is nested more than ${limits.depth} levels deep.`);
      if (++items > limits.items)
        throw tooLarge(`The JSON has more than ${limits.items} names and values. Send less at once.`);
      afterItem = !opens;
      at = end - 1;
    }
    if (depth <= 0) break;
    previous = char;
  }
  return changed;
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote > 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

const WORD = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/** Gives `start` if no number or keyword starts there. */
function endOfWord(text: string, start: number): number {
  WORD.lastIndex = start;
  return WORD.test(text) ? WORD.lastIndex : start;
}

const isChangedByParsing = (number: string): boolean => String(Number(number)) !== number;
