import { RICH_PARTS, type Rich, type RichNode } from "./updates.ts";

/** A rich message is a tree of blocks and styled text. Claude gets it as Markdown, less the styles that only decorate. */

/** What goes between the members of a list in each field. Text runs on with nothing between. */
const GAPS: Partial<Record<(typeof RICH_PARTS)[number], string>> = { blocks: "\n\n", items: "\n", buttons: "\n" };

export function richText(rich: Rich | undefined, gap = ""): string {
  if (typeof rich !== "object") return rich ?? "";
  if (!Array.isArray(rich)) return nodeText(rich);
  return rich
    .map((each) => richText(each))
    .filter(Boolean)
    .join(gap);
}

/** Every node of the tree, in reading order. */
export function richNodes(rich: Rich | undefined): RichNode[] {
  if (typeof rich !== "object") return [];
  return Array.isArray(rich) ? rich.flatMap(richNodes) : [rich, ...RICH_PARTS.flatMap((key) => richNodes(rich[key]))];
}

function nodeText(node: RichNode): string {
  const inner = RICH_PARTS.map((key) => (key === "cells" ? tableText(node.cells) : richText(node[key], GAPS[key])))
    .filter(Boolean)
    .join("\n");
  if (node.url) return inner === node.url ? inner : `${inner} (${node.url})`;
  if (node.label !== undefined) {
    const box = node.has_checkbox ? `[${node.is_checked ? "x" : " "}] ` : "";
    return `${node.label || "-"} ${box}${inner.replaceAll("\n", "\n  ")}`;
  }
  switch (node.type) {
    case undefined:
    case "anchor":
      return inner;
    case "heading":
      return `${"######".slice(0, node.size ?? 1)} ${inner}`;
    case "pre":
      return `\`\`\`${node.language ?? ""}\n${inner}\n\`\`\``;
    case "code":
      return `\`${inner}\``;
    case "strikethrough":
      return `~~${inner}~~`;
    case "divider":
      return "---";
    case "blockquote":
    case "expandable_blockquote":
    case "pullquote":
      return inner.replace(/^/gm, "> ");
    case "map":
      return `(map) ${JSON.stringify(node.location)} ${inner}`.trim();
    default:
      return inner || (node.text === undefined ? `(${node.type})` : "");
  }
}

function tableText(rows: Rich | undefined): string {
  const cellsOf = (row: Rich): string[] => [row].flat().map((cell) => richText(cell));
  return Array.isArray(rows) ? rows.map((row) => `| ${cellsOf(row).join(" | ")} |`).join("\n") : "";
}
