import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { Input } from "./input.tsx";
import { Reasons } from "./reasons.tsx";

/** How a prompt stays in its conversation. */
export function ClosedPrompt({ prompt }: { prompt: PromptView }): JSX.Element {
  const { title, outcome, reasons } = prompt;
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>{title}</summary>
        <div class="stack">
          {isOpen && <Input prompt={prompt} />}
          <Reasons reasons={reasons} />
        </div>
      </details>
      <strong>{outcome}</strong>
    </>
  );
}
