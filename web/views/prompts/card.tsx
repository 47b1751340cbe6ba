import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { answerDraftOf, EMPTY_ANSWER } from "../../data/drafts.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { linkTo, numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { ErrorText, Time } from "../../parts/basics.tsx";
import { type Answer, Answers } from "./answers.tsx";
import { Input } from "./input.tsx";
import { Reasons } from "./reasons.tsx";

interface Props {
  prompt: PromptView;
  /** It is no longer open, and stays only so that the cards below it do not move. */
  isClosed: boolean;
  /** Keeps the card on screen after it has closed. */
  hold(isHeld: boolean): void;
}

const CLOSES_WITHIN_MS = 3000;
const UNCONFIRMED = "The session did not confirm the last verdict, so it has expired. Answer again.";

export function Card({ prompt, isClosed, hold }: Props): JSX.Element {
  const { id, requestId, title, description, askedBy, blocks, warning, question, repeated, delivery } = prompt;
  const { run, isBusy, error } = useAction();
  const [result, setResult] = useState<string>();
  const card = useRef<HTMLElement>(null);
  const answer = (said: Answer): void => {
    hold(true);
    void run(async () => {
      setResult(undefined);
      setResult(await call("answer", { promptId: id, said: { requestId, ...said } }));
      hold(false);
    });
  };

  useEffect(() => {
    // If the prompt stays open, as after one vote of several, this answer is not how it will have closed.
    const timer = result && !isClosed ? setTimeout(() => setResult(undefined), CLOSES_WITHIN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [result, isClosed]);
  const isLinked = numberIn(useStore(route).query.prompt) === id;
  useEffect(() => void (isLinked && card.current?.focus()), [isLinked]);
  useEffect(() => () => void (isClosed && answerDraftOf(id, requestId).set(EMPTY_ANSWER)), [isClosed]);

  return (
    <article ref={card} class={`card prompt stack ${isClosed ? "closed" : ""}`} tabIndex={-1} aria-label={title}>
      <div>
        <h2>{title}</h2>
        <p class="soft">
          {[description, askedBy.length > 0 && `for ${askedBy.join(", ")}`].filter(Boolean).join(" · ")}
        </p>
      </div>
      {prompt.card && blocks.length > 0 && (
        <a href={linkTo("changes", { id: `${prompt.card.change}` })}>Review change {prompt.card.change}</a>
      )}
      {question ? (
        <p class="lines">{blocks.map((block) => "text" in block && block.text)}</p>
      ) : (
        <Input blocks={blocks} />
      )}
      <Reasons reasons={prompt.reasons} />
      {warning && <p class="warning">{warning}</p>}
      <Votes prompt={prompt} />
      <div class="controls">
        {repeated ? (
          <p class="warning answers">This one must be answered at the terminal.</p>
        ) : (
          <Answers prompt={prompt} isDisabled={isBusy || isClosed || delivery === "sending"} answer={answer} />
        )}
        {isClosed && (
          <p class="outcome" role="status">
            {isBusy ? "Sending…" : (result ?? "This prompt has closed.")}
          </p>
        )}
      </div>
      <ErrorText text={error ?? (delivery === "unconfirmed" && !isBusy && !result ? UNCONFIRMED : undefined)} />
      {error && isClosed && (
        <button type="button" onClick={() => run(async () => hold(false))}>
          Dismiss
        </button>
      )}
    </article>
  );
}

function Votes({ prompt: { votes, needed, denyAt } }: { prompt: PromptView }): JSX.Element | null {
  if (needed === 1 && !denyAt) return null;
  return (
    <p class="soft">
      {needed > 1 && `${votes.length} of ${needed} people said yes${votes.length > 0 ? `: ${votes.join(", ")}` : ""}. `}
      {denyAt && (
        <>
          A rule denies it at <Time at={denyAt} />.
        </>
      )}
    </p>
  );
}
