import type { JSX } from "preact";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { answerDraftOf, EMPTY_ANSWER } from "../../data/drafts.ts";

interface Props {
  prompt: PromptView;
  dismiss(): void;
}

/** What remains of a card that closed on words that were not sent, or on an answer that failed. */
export function LeftOver({ prompt, dismiss }: Props): JSX.Element {
  const draft = answerDraftOf(prompt);
  return (
    <article class="card closed left-over row">
      <div class="grow">
        <p class="soft">Closed with no confirmed answer from you: {prompt.title}</p>
        <p class="lines">{draft.value.words}</p>
      </div>
      <button
        type="button"
        onClick={() => {
          draft.set(EMPTY_ANSWER);
          dismiss();
        }}
      >
        Dismiss
      </button>
    </article>
  );
}
