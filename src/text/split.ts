import { type Formatter, type Mark, PLAIN } from "./formatter.ts";
import type { Tree } from "./nodes.ts";
import { type Passage, sourceText } from "./passage.ts";
import { type Run, render, textOf, toRuns } from "./runs.ts";
import { treeOf } from "./tree.ts";
import { nextTurn } from "./turns.ts";

/** One message. `plain` says the same with no markup, for when the platform refuses `text`. */
export interface Part {
  text: string;
  plain: string;
}

const lengthOf = ({ text, plain }: Part): number => Math.max(text.length, plain.length);

/** Where the grapheme at the limit ends can be told only from what follows it. */
const LOOK_AHEAD = 64;
const graphemes = new Intl.Segmenter();

/**
 * Renders passages as messages of at most `limit` UTF-16 units, each with its own complete formatting.
 * What cannot be rendered goes as plain text. It rejects only if the formatter cannot even escape that.
 */
export async function split(passages: readonly Passage[], formatter: Formatter, limit = Infinity): Promise<Part[]> {
  // A source's own formatter may throw, and Markdown such as a lone `#` renders as nothing.
  const parts = await splitFormatted(passages, formatter, limit).catch(() => []);
  return parts.length > 0 ? parts : cut(toRuns(sourceText(passages)), formatter, limit);
}

async function splitFormatted(passages: readonly Passage[], formatter: Formatter, limit: number): Promise<Part[]> {
  const pieces: { passage: Passage; tree: Tree; runs: Run[] }[] = [];
  for (const passage of passages) {
    const tree = await treeOfPassage(passage);
    await nextTurn();
    pieces.push({ passage, tree, runs: toRuns(tree, limit / 10) });
  }
  const runs = pieces.flatMap((piece, i) => (i > 0 ? [{ text: "\n", marks: [] }, ...piece.runs] : piece.runs));

  const { showsAsWritten } = formatter;
  if (showsAsWritten && sourceText(passages).length <= limit) {
    await nextTurn();
    const written = pieces.map(({ passage, tree, runs }) =>
      "markdown" in passage && showsAsWritten(tree) ? passage.markdown : render(runs, formatter),
    );
    const text = written.join("\n");
    await nextTurn();
    const plain = render(runs, PLAIN);
    if (text.trim() && lengthOf({ text, plain }) <= limit) return [{ text, plain }];
  }
  return cut(runs, formatter, limit);
}

async function treeOfPassage(passage: Passage): Promise<Tree> {
  if ("markdown" in passage) return treeOf(passage.markdown);
  return "text" in passage ? passage.text : { type: "block", text: passage.code, language: passage.language };
}

/** Cuts runs into messages. Each step looks at one message's worth of them, so the work grows in line with the text. */
async function cut(runs: readonly Run[], formatter: Formatter, limit: number): Promise<Part[]> {
  const parts: Part[] = [];
  const rest = [...runs];
  for (let first = 0; first < rest.length; ) {
    const window = take(rest, first, limit + LOOK_AHEAD, formatter.maxMarks);
    const { end, next } = await findCut(window, formatter, limit);
    const piece = take(window, 0, end);
    if (piece.some(({ text }) => text.trim())) parts.push(await partOf(piece, formatter));
    first = skip(rest, first, next);
  }
  return parts;
}

async function partOf(piece: Run[], formatter: Formatter): Promise<Part> {
  await nextTurn();
  const text = render(piece, formatter);
  await nextTurn();
  return { text, plain: render(piece, PLAIN) };
}

/** Where a part ends and the next begins: at a paragraph if one is near, else a line, a word or a grapheme. */
async function findCut(window: Run[], formatter: Formatter, limit: number): Promise<{ end: number; next: number }> {
  const { maxMarks = Infinity } = formatter;
  const fits = async (piece: Run[]): Promise<boolean> => {
    if (maxMarks < Infinity && new Set(piece.flatMap(({ marks }) => marks)).size > maxMarks) return false;
    return limit === Infinity || lengthOf(await partOf(piece, formatter)) <= limit;
  };
  const text = textOf(window);
  if (await fits(window)) return { end: text.length, next: text.length };
  let most = 1;
  for (let tooMany = Math.min(text.length, limit + 1); tooMany - most > 1; ) {
    const middle = (most + tooMany) >> 1;
    if (await fits(take(window, 0, middle))) most = middle;
    else tooMany = middle;
  }

  const starts = graphemes.segment(text);
  const isWhole = (at: number): boolean => at === text.length || starts.containing(at)?.index === at;
  for (const gap of ["\n\n", "\n", " "]) {
    // A space stays with its part, as it may be inside code.
    const end = gap === " " ? text.lastIndexOf(gap, most - 1) + 1 : text.lastIndexOf(gap, most);
    const next = gap === " " ? end : end + gap.length;
    if (end > most / 2 && isWhole(next) && (await fits(take(window, 0, end)))) return { end, next };
  }
  // One grapheme can be longer than a message. Then it is cut between code points.
  const splitsPair = (text.codePointAt(most - 1) ?? 0) > 0xffff;
  const end = starts.containing(most)?.index || (splitsPair ? most - 1 || 2 : most);
  return { end, next: end };
}

/** The runs from index `first` on, up to `length` characters or to the run that has a mark too many. */
function take(runs: readonly Run[], first: number, length: number, maxMarks = Infinity): Run[] {
  const taken: Run[] = [];
  const seen = new Set<Mark>();
  for (let room = length; room > 0 && seen.size <= maxMarks; ) {
    const run = runs[first + taken.length];
    if (!run) break;
    taken.push(run.text.length > room ? { ...run, text: run.text.slice(0, room) } : run);
    room -= run.text.length;
    if (maxMarks < Infinity) for (const mark of run.marks) seen.add(mark);
  }
  return taken;
}

/** The index that is `length` characters past `first`. A run that is passed in part is shortened in place. */
function skip(runs: Run[], first: number, length: number): number {
  for (let index = first, left = length; ; index++) {
    const run = runs[index];
    if (!run) return index;
    if (run.text.length > left) {
      runs[index] = { ...run, text: run.text.slice(left) };
      return index;
    }
    left -= run.text.length;
  }
}
