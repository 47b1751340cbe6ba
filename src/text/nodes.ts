/** Parsed Markdown. A string is text exactly as the reader sees it. Trees travel as JSON, to the console too. */
export type Tree = string | Leaf | Branch;

type Leaf = { type: "code"; text: string } | { type: "block"; text: string; language?: string } | { type: "rule" };

export type Branch = { children: Tree[] } & (
  | { type: "root" | "paragraph" | "heading" | "quote" | "bold" | "italic" | "strike" | "row" | "cell" }
  /** With `start`, it is numbered. */
  | { type: "list"; start?: number }
  | { type: "item"; checked?: boolean }
  | { type: "link" | "image"; url: string }
  /** `source` is the table as it was written, for platforms that have no tables. */
  | { type: "table"; source: string }
);

/** Whether the tree, or anything in it, passes the test. */
export function contains(tree: Tree, test: (node: Tree) => boolean): boolean {
  return test(tree) || childrenOf(tree).some((child) => contains(child, test));
}

export const childrenOf = (tree: Tree): Tree[] => (typeof tree !== "string" && "children" in tree ? tree.children : []);
