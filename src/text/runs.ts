import type { Formatter, Mark } from "./formatter.ts";
import type { Branch, Tree } from "./nodes.ts";

/** Text as the reader sees it. A flat list of these can be cut anywhere and still be rendered whole. */
export interface Run {
  text: string;
  /** Outermost first. Runs that share a Mark object belong to the same stretch of formatting. */
  marks: Mark[];
}

const STYLES: Partial<Record<Branch["type"], Mark["type"]>> = {
  heading: "bold",
  bold: "bold",
  italic: "italic",
  strike: "strike",
  quote: "quote",
};
/** What stands between a branch's children. */
const GAPS: Partial<Record<Branch["type"], string>> = { root: "\n\n", quote: "\n\n", list: "\n", item: "\n" };

export const textOf = (runs: readonly Run[]): string => runs.map(({ text }) => text).join("");

/** Flattens a tree. Links longer than `maxLink` are written out, since they could not be repeated in each part. */
export function toRuns(tree: Tree, maxLink = Infinity): Run[] {
  const runs: Run[] = [];

  function write(text: string, marks: Mark[]): void {
    if (text) runs.push({ text, marks });
  }

  function writeNode(node: Tree, marks: Mark[], indent: string): void {
    if (typeof node === "string") write(node, marks);
    else if (node.type === "rule") write("---", marks);
    else if (node.type === "code") write(node.text, asCode(marks, { type: "code" }));
    else if (node.type === "block") write(node.text, asCode(marks, { type: "block", detail: safeName(node.language) }));
    else if (node.type === "table") write(node.source, asCode(marks, { type: "block" }));
    else if ("url" in node) writeLink(node, marks);
    else writeBranch(node, marks, indent);
  }

  function writeBranch(node: Branch, outer: Mark[], indent: string): void {
    const style = STYLES[node.type];
    const marks = style ? withMark(outer, { type: style }) : outer;
    if (node.type === "item" && node.checked !== undefined) write(node.checked ? "☑ " : "☐ ", marks);
    for (const [i, child] of node.children.entries()) {
      if (i > 0) write(GAPS[node.type] ?? "", marks);
      if (node.type === "list") write(`${indent}${node.start === undefined ? "•" : `${node.start + i}.`} `, marks);
      writeNode(child, marks, node.type === "item" ? `${indent}  ` : indent);
    }
  }

  function writeLink(node: Branch & { url: string }, marks: Mark[]): void {
    const { url, children } = node;
    const [label = url] = children;
    if (children.length <= 1 && typeof label === "string" && [label, `mailto:${label}`].includes(url)) {
      write(label, marks);
      return;
    }
    const link: Mark = { type: "link", detail: url };
    const isUsable = url.length <= maxLink && /^(?:https?:\/\/|mailto:)\S+$/i.test(url);
    const first = runs.length;
    writeBranch(node, isUsable ? withMark(marks, link) : marks, "");
    // A label that is all code, or is inside another link, cannot carry the address.
    const isLinked = runs.slice(first).some((run) => run.marks.includes(link) && run.text.trim());
    if (url && !isLinked) write(` (${url})`, marks);
  }

  writeNode(tree, [], "");
  return runs;
}

/** A kind of formatting never nests in itself. */
function withMark(marks: Mark[], mark: Mark): Mark[] {
  return marks.some(({ type }) => type === mark.type) ? marks : [...marks, mark];
}

/** No platform formats inside code, or shows code inside any formatting but a quote. */
const asCode = (marks: Mark[], code: Mark): Mark[] => [...marks.filter(({ type }) => type === "quote"), code];

/** Formatters put a language into their markup without escaping it. */
const safeName = (language = ""): string | undefined => /^[\w+#.-]{1,20}$/.exec(language)?.[0];

/** Anything but a space or ASCII punctuation. */
const WORD_CHARACTER = /[^\s!-/:-@[-`{-~]/;

/** Writes runs in a platform's markup. `depth` counts the marks that the caller puts around all of them. */
export function render(runs: readonly Run[], formatter: Formatter, depth = 0): string {
  const { wordGap } = formatter;
  const gapBeside = (character = ""): string => (wordGap && WORD_CHARACTER.test(character) ? wordGap : "");
  let output = "";
  for (let start = 0, end = 0; start < runs.length; start = end) {
    const marks = runs[start]?.marks ?? [];
    const mark = marks[depth];
    while (end < runs.length && runs[end]?.marks[depth] === mark) end++;
    const group = runs.slice(start, end);
    if (mark) {
      const wrapped = formatter.wrap(mark, render(group, formatter, depth + 1));
      output += gapBeside(runs[start - 1]?.text.at(-1)) + wrapped + gapBeside(runs[end]?.text[0]);
    } else {
      const inCode = marks.some(({ type }) => type === "code" || type === "block");
      output += formatter.escape(textOf(group), inCode);
    }
  }
  return output;
}
