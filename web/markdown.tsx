import type { Nodes } from "mdast";
import { Fragment, h, type JSX } from "preact";

const TAGS: Partial<Record<Nodes["type"], string>> = {
  paragraph: "p",
  strong: "strong",
  emphasis: "em",
  delete: "del",
  blockquote: "blockquote",
  break: "br",
  thematicBreak: "hr",
  tableRow: "tr",
  tableCell: "td",
};

/** Builds elements from a parsed tree, so no text is ever read as HTML. An image becomes a link, and is not fetched. */
export function Markdown({ node }: { node: Nodes }): JSX.Element {
  const children = "children" in node ? node.children.map((child, i) => <Markdown key={i} node={child} />) : [];
  switch (node.type) {
    case "code":
      return <pre>{node.value}</pre>;
    case "inlineCode":
      return <code>{node.value}</code>;
    case "heading":
      return <p class="heading">{children}</p>;
    case "list":
      return node.ordered ? <ol start={node.start ?? 1}>{children}</ol> : <ul>{children}</ul>;
    case "listItem":
      return (
        <li class={typeof node.checked === "boolean" ? (node.checked ? "ticked" : "unticked") : undefined}>
          {children}
        </li>
      );
    case "table":
      return (
        <table>
          <tbody>{children}</tbody>
        </table>
      );
    case "link":
    case "image":
    case "definition": {
      const label =
        node.type === "link"
          ? children
          : node.type === "image"
            ? `Image: ${node.alt || node.url}`
            : `${node.label}: ${node.url}`;
      return /^(?:https?:\/\/|mailto:)/i.test(node.url) ? (
        <a href={node.url} title={node.url} target="_blank" rel="noreferrer">
          {label}
        </a>
      ) : (
        <>
          {label} ({node.url})
        </>
      );
    }
    default: {
      const tag = TAGS[node.type];
      return tag ? h(tag, null, ...children) : h(Fragment, null, "value" in node ? node.value : children);
    }
  }
}
