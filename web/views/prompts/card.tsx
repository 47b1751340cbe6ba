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
  onSending?(state: Sending): void;
}

/** How the latest answer from a card stands. */
export type Sending = "sending" | "sent" | "failed";

const CLOSES_WITHIN_MS = 3000;
const UNCONFIRMED = "The session did not confirm the last verdict, so it has expired. Answer again.";

export function Card({ prompt, isClosed, onSending = () => {} }: Props): JSX.Element {
  const { id, requestId, title, description, askedBy, blocks, warning, question, repeated, delivery } = prompt;
  const { run, isBusy, error } = useAction();
  const [result, setResult] = useState<string>();
  const card = useRef<HTMLElement>(null);
  const answer = (said: Answer): void => {
    onSending("sending");
    void run(async () => {
      setResult(undefined);
      try {
        setResult(await call("answer", { promptId: id, said: { requestId, ...said } }));
        answerDraftOf(prompt).set(EMPTY_ANSWER);
        onSending("sent");
      } catch (failure) {
        onSending("failed");
        throw failure;
      }
    });
  };

  useEffect(() => {
    // If the prompt stays open, as after one vote of several, this answer is not how it will have closed.
    const timer = result && !isClosed ? setTimeout(() => setResult(undefined), CLOSES_WITHIN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [result, isClosed]);
  const isLinked = numberIn(useStore(route).query.prompt) === id;
  useEffect(() => void (isLinked && card.current?.focus()), [isLinked]);
  // The hub's answer can come well before the news that the prompt has closed.
  const isDisabled = isBusy || isClosed || result !== undefined || delivery === "sending";
  const failure = error ?? (delivery === "unconfirmed" && !isBusy && !result ? UNCONFIRMED : undefined);

  return (
    <article ref={card} class={`card prompt stack ${isClosed ? "closed" : ""}`} tabIndex={-1} aria-label={title}>
      <div>
        <h2>{title}</h2>
        <p class="soft">
          {[!prompt.card && description, askedBy.length > 0 && `for ${askedBy.join(", ")}`].filter(Boolean).join(" · ")}
        </p>
      </div>
      {prompt.card && blocks.length > 0 && (
        <a href={linkTo("changes", { id: `${prompt.card.change}` })}>Review change {prompt.card.change}</a>
      )}
      {question ? (
        <p class="lines">{blocks.map((block) => "text" in block && block.text)}</p>
      ) : (
        <Input prompt={prompt} />
      )}
      <Reasons reasons={prompt.reasons} />
      {warning && <p class="warning">{warning}</p>}
      <Votes prompt={prompt} />
      <div class="controls">
        {repeated ? (
          <p class="warning answers">This one must be answered at the terminal.</p>
        ) : (
          <Answers prompt={prompt} isDisabled={isDisabled} answer={answer} />
        )}
        {isClosed && (
          <p class="outcome" role="status">
            {isBusy ? "Sending…" : (result ?? "This prompt has closed.")}
          </p>
        )}
      </div>
      <ErrorText text={isClosed ? undefined : failure} />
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
