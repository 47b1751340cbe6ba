import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { count } from "../../../src/base/units.ts";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { answerDraftOf } from "../../data/drafts.ts";
import { numberIn, type Route } from "../../data/route.ts";
import { useSteady } from "../../parts/steady.ts";
import { Card, type Sending } from "./card.tsx";
import { LeftOver } from "./left-over.tsx";

/** The open prompts, above every view. One may wait days for someone else, so they can be folded away until the next. */
export function Prompts({ all, view, query }: Route & { all: PromptView[] }): JSX.Element {
  const [foldedUpTo, foldUpTo] = useState(0);
  // A change's page shows its own card. Another change's could be taken for it.
  const isReview = view === "Changes" && numberIn(query.id) !== undefined;
  const prompts = all.filter(({ card }) => !(card && isReview));
  // Chat shows what holds up a turn, and what a notification leads to.
  const mayFold = view !== "Chat" || (!query.prompt && prompts.every(({ card }) => card));
  const newest = Math.max(0, ...prompts.map(({ id }) => id));
  const canFold = mayFold && newest > 0;
  const isFolded = canFold && newest <= foldedUpTo;
  return (
    <>
      {!isFolded && <Cards key={isReview} prompts={prompts} />}
      {canFold && (
        <button type="button" class="quiet fold" onClick={() => foldUpTo(isFolded ? 0 : newest)}>
          {isFolded ? "Show" : "Hide"} {count(prompts.length, "open prompt")}
        </button>
      )}
    </>
  );
}

function Cards({ prompts }: { prompts: PromptView[] }): JSX.Element {
  const list = useRef<HTMLElement>(null);
  const [sendings, setSendings] = useState<Record<number, Sending | "dismissed">>({});
  const note = (prompt: PromptView, state: Sending | "dismissed"): void => {
    setSendings((all) => ({ ...all, [prompt.id]: state }));
  };
  const isOpen = ({ id }: PromptView): boolean => prompts.some((open) => open.id === id);
  /** It closed with no answer from here, and the same is now asked under another id. */
  const isReplaced = (prompt: PromptView): boolean =>
    sendings[prompt.id] !== "sent" &&
    prompts.some((open) => open.id > prompt.id && answerDraftOf(open) === answerDraftOf(prompt));
  const isLeftOver = (prompt: PromptView): boolean =>
    sendings[prompt.id] === "failed" || (!sendings[prompt.id] && answerDraftOf(prompt).value.words.trim() !== "");

  const rows = useSteady(
    prompts,
    ({ id }) => id,
    list,
    (prompt) => sendings[prompt.id] === "sending" || isLeftOver(prompt),
    (prompt) => sendings[prompt.id] === "dismissed" || isReplaced(prompt),
  ).map(({ item }) => item);
  const leftOver = rows.filter((prompt) => !isOpen(prompt) && isLeftOver(prompt));
  return (
    <section ref={list} class="prompts stack scrolls" aria-label="Waiting for you" aria-live="polite">
      {rows
        .filter((prompt) => !leftOver.includes(prompt))
        .map((prompt) => (
          <Card key={prompt.id} prompt={prompt} isClosed={!isOpen(prompt)} onSending={(state) => note(prompt, state)} />
        ))}
      {leftOver.map((prompt) => (
        <LeftOver key={`left ${prompt.id}`} prompt={prompt} dismiss={() => note(prompt, "dismissed")} />
      ))}
    </section>
  );
}
