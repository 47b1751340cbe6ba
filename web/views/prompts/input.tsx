import type { JSX } from "preact";
import type { InputBlock } from "../../../src/hub/approvals/input-blocks.ts";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { Code } from "../../parts/code.tsx";

/** A tool's input. Long lines wrap, so that no part of what is approved hides past the edge. */
export function Input({ prompt: { blocks, card } }: { prompt: PromptView }): JSX.Element {
  return <>{blocks.map(card ? showPublishBlock : showBlock)}</>;
}

/** Claude's words come first, and stay in a box so that they cannot pass for the hub's, which follow. */
function showPublishBlock(block: InputBlock, index: number): JSX.Element | JSX.Element[] {
  if (block.kind !== "text") return showBlock(block);
  return index === 0 ? (
    <Code label="Title and description" text={block.text} wraps />
  ) : (
    <p class="lines">{block.text}</p>
  );
}

function showBlock(block: InputBlock): JSX.Element | JSX.Element[] {
  switch (block.kind) {
    case "command":
      return <Code label="Command" text={block.text} language="bash" wraps />;
    case "diff":
      return <Code label={block.path || "Diff"} text={block.text} language="diff" wraps />;
    case "file":
      return <Code label={block.path} text={block.text} language={block.path.split(".").at(-1)} wraps />;
    case "fields":
      return block.fields.map(({ name, value }) => <Code key={name} label={name} text={value} wraps />);
    case "text":
      return <Code text={block.text} wraps />;
  }
}
