import type { Token } from "markdown-it";
import { markdown, PARSER_DEPTH } from "./dialect.ts";
import { type Branch, childrenOf, type Tree } from "./nodes.ts";

const MAX_DEPTH = PARSER_DEPTH - 8;
/** The main thread and the console's page each walk a whole tree in one go. */
const MAX_NODES = 50_000;

const SIMPLE_BRANCHES = {
  paragraph_open: "paragraph",
  heading_open: "heading",
  blockquote_open: "quote",
  bullet_list_open: "list",
  list_item_open: "item",
  strong_open: "bold",
  em_open: "italic",
  s_open: "strike",
  tr_open: "row",
  th_open: "cell",
  td_open: "cell",
} as const;

/** Throws if the text nests too deeply or has too much formatting. It can take seconds, so call `treeOf` instead. */
export function parse(text: string): Tree {
  const lines = text.split(/\r\n?|\n/);
  const root: Branch = { type: "root", children: [] };
  const open: Branch[] = [];
  let nodes = 0;

  const add = (node: Tree): void => {
    const { children } = open.at(-1) ?? root;
    const last = children.at(-1);
    if (typeof node === "string" && typeof last === "string") children[children.length - 1] = last + node;
    else if (node) {
      children.push(node);
      nodes++;
    }
    if (nodes > MAX_NODES || open.length > MAX_DEPTH) throw new Error("The Markdown is too intricate to render.");
  };
  const enter = (branch: Branch): void => {
    add(branch);
    open.push(branch);
  };
  const leave = (): void => {
    const branch = open.pop();
    if (branch?.type === "item") takeCheckbox(branch);
    // The parser drops the cells that a row has too many, so such a table is shown as it was written.
    if (branch?.type === "table" && hasSpareCells(branch))
      (open.at(-1) ?? root).children.splice(-1, 1, { type: "block", text: branch.source });
  };
  const read = (token: Token): void => {
    if (token.tag === "thead" || token.tag === "tbody") return;
    if (token.nesting === -1) leave();
    else if (token.nesting === 1 || token.type === "image") enter(branchOf(token, lines));
    else if (token.type !== "inline") add(leafOf(token));
    token.children?.forEach(read);
    if (token.type === "image") leave();
  };
  markdown.parse(text.replace(/^\ufeff/, ""), {}).forEach(read);
  return root;
}

function branchOf(token: Token, lines: string[]): Branch {
  const children: Tree[] = [];
  const { type } = token;
  if (type === "link_open") return { type: "link", url: String(token.attrGet("href")), children };
  if (type === "image") return { type, url: String(token.attrGet("src")), children };
  if (type === "ordered_list_open") return { type: "list", start: Number(token.attrGet("start") ?? 1), children };
  if (type !== "table_open") return { type: SIMPLE_BRANCHES[type as keyof typeof SIMPLE_BRANCHES], children };
  const rows = lines.slice(...(token.map ?? [0, 0]));
  // Inside a quote or a list, each line begins with what belongs to that.
  const source = rows.map((row) => (token.level > 0 ? row.replace(/^[\s>]+/, "") : row)).join("\n");
  return { type: "table", source, children };
}

function leafOf({ type, content, info }: Token): Tree {
  if (type === "softbreak" || type === "hardbreak") return "\n";
  if (type === "hr") return { type: "rule" };
  if (type === "code_inline") return { type: "code", text: content };
  if (type !== "fence" && type !== "code_block") return content;
  return { type: "block", text: content.replace(/\n$/, ""), language: /\S+/.exec(info)?.[0] };
}

/** Turns the `[x]` that begins a list item into its `checked`. */
function takeCheckbox(item: Branch & { type: "item" }): void {
  const words = childrenOf(item.children[0] ?? "");
  const [first] = words;
  if (typeof first !== "string" || !/^\[[ x]\] /i.test(first)) return;
  item.checked = first[1] !== " ";
  words[0] = first.slice("[x] ".length);
}

function hasSpareCells({ source, children: [header = ""] }: Branch & { type: "table" }): boolean {
  const rows = source.split("\n").map((row) => row.trim().replace(/^\||(?<!\\)\|$/g, ""));
  return rows.some((row) => row.split(/(?<!\\)\|/).length > childrenOf(header).length);
}
