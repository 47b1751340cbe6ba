import type { Markup, Passage } from "./passage.ts";
import { render } from "./render.ts";
import { type Run, toRuns } from "./runs.ts";

/** One message. `plain` says the same with no markup, for when the platform refuses `text`. */
export interface Part {
  text: string;
  plain: string;
}

/** Telegram ignores formatting past about a hundred entities. */
const MAX_MARKS = 90;

const graphemes = new Intl.Segmenter();

/** Renders passages as messages of at most `limit` UTF-16 units, each with its own complete formatting. */
export function split(passages: readonly Passage[], markup: Markup, limit = Infinity): Part[] {
  const byPassage = passages.map((passage) => toRuns(passage, limit / 10));
  const runs = byPassage.flatMap((each, i) => (i > 0 ? [{ text: "\n", marks: [] }, ...each] : each));

  if (markup === "markdown") {
    // Whatever fits goes as Claude wrote it.
    const text = passages
      .map((passage, i) => ("markdown" in passage ? passage.markdown : render(byPassage[i] ?? [], markup)))
      .join("\n");
    const plain = render(runs, "plain");
    if (text.trim() && Math.max(text.length, plain.length) <= limit) return [{ text, plain }];
  }

  const fits = (piece: Run[]): boolean =>
    render(piece, markup).length <= limit &&
    render(piece, "plain").length <= limit &&
    (markup !== "telegram" || new Set(piece.flatMap(({ marks }) => marks)).size <= MAX_MARKS);
  const parts: Part[] = [];
  for (let rest = runs; rest.length > 0; ) {
    const { end, next } = findCut(slice(rest, 0, limit + 64), limit, fits);
    const piece = slice(rest, 0, end);
    if (textOf(piece).trim()) parts.push({ text: render(piece, markup), plain: render(piece, "plain") });
    rest = slice(rest, next, Infinity);
  }
  return parts;
}

/** Where a part ends and the next begins: at a paragraph if one is near, else a line, a word or a grapheme. */
function findCut(window: Run[], limit: number, fits: (piece: Run[]) => boolean): { end: number; next: number } {
  const text = textOf(window);
  if (fits(window)) return { end: text.length, next: text.length };
  let most = 1;
  for (let tooMany = Math.min(text.length, limit + 1); tooMany - most > 1; ) {
    const middle = (most + tooMany) >> 1;
    if (fits(slice(window, 0, middle))) most = middle;
    else tooMany = middle;
  }

  const starts = graphemes.segment(text);
  const isWhole = (at: number): boolean => at === text.length || starts.containing(at)?.index === at;
  for (const gap of ["\n\n", "\n", " "]) {
    const at = text.lastIndexOf(gap, most);
    // A space stays with its part, as it may be inside code.
    const end = gap === " " ? text.lastIndexOf(gap, most - 1) + 1 : at;
    const next = gap === " " ? end : end + gap.length;
    if (end > most / 2 && isWhole(next) && fits(slice(window, 0, end))) return { end, next };
  }
  // One grapheme can be longer than a message. Then it is cut between code points.
  const end = starts.containing(most)?.index || (text.slice(0, most).isWellFormed() ? most : most - 1 || 2);
  return { end, next: end };
}

function textOf(runs: readonly Run[]): string {
  return runs.map(({ text }) => text).join("");
}

function slice(runs: readonly Run[], from: number, to: number): Run[] {
  const kept: Run[] = [];
  let at = 0;
  for (const { text, marks } of runs) {
    if (at >= to) break;
    const piece = text.slice(Math.max(0, from - at), to - at);
    if (piece) kept.push({ text: piece, marks });
    at += text.length;
  }
  return kept;
}
