import { compact, joinLines } from "../../base/index.ts";
import { RICH_PARTS, type Rich, type RichNode } from "./updates.ts";

/** A rich message is a tree of blocks and styled text. Claude gets it as Markdown, less the styles that only decorate. */

/** What goes between the members of a list in each field. Text runs on with nothing between. */
const GAPS: Partial<Record<(typeof RICH_PARTS)[number], string>> = { blocks: "\n\n", items: "\n", buttons: "\n" };

export function richText(rich: Rich | undefined, gap = ""): string {
  if (typeof rich !== "object") return rich ?? "";
  if (!Array.isArray(rich)) return nodeText(rich);
  return compact(rich.map((each) => richText(each))).join(gap);
}

/** Every node of the tree, in reading order. */
export function richNodes(rich: Rich | undefined): RichNode[] {
  if (typeof rich !== "object") return [];
  return Array.isArray(rich) ? rich.flatMap(richNodes) : [rich, ...RICH_PARTS.flatMap((key) => richNodes(rich[key]))];
}

function nodeText(node: RichNode): string {
  const parts = RICH_PARTS.map((key) => (key === "cells" ? tableText(node.cells) : richText(node[key], GAPS[key])));
  const inner = joinLines(parts);
  if (node.url) return inner === node.url ? inner : `${inner} (${node.url})`;
  if (node.label !== undefined) {
    const box = node.has_checkbox ? `[${node.is_checked ? "x" : " "}] ` : "";
    return `${node.label || "-"} ${box}${inner.replaceAll("\n", "\n  ")}`;
  }
  const { type } = node;
  if (type === undefined || type === "anchor") return inner;
  if (type === "heading") return `${"######".slice(0, node.size ?? 1)} ${inner}`;
  if (type === "pre") return `\`\`\`${node.language ?? ""}\n${inner}\n\`\`\``;
  if (type === "code") return `\`${inner}\``;
  if (type === "strikethrough") return `~~${inner}~~`;
  if (type === "divider") return "---";
  if (["blockquote", "expandable_blockquote", "pullquote"].includes(type)) return inner.replace(/^/gm, "> ");
  if (type === "map") return `(map) ${JSON.stringify(node.location)} ${inner}`.trim();
  return inner || (node.text === undefined ? `(${type})` : "");
}

function tableText(rows: Rich | undefined): string {
  const cellsOf = (row: Rich): string[] => [row].flat().map((cell) => richText(cell));
  return Array.isArray(rows) ? rows.map((row) => `| ${cellsOf(row).join(" | ")} |`).join("\n") : "";
}
