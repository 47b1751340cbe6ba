import type { JSX } from "preact";
import type { PromptView } from "../../../src/hub/approvals/prompt-view.ts";
import { answerDraftOf } from "../../data/drafts.ts";
import type { Params } from "../../data/hub.ts";
import { useStore } from "../../data/store.ts";
import { GuardedButton } from "../../parts/guarded-button.tsx";
import { isSendKey, TextBox } from "../../parts/text-box.tsx";

export type Answer = Omit<Params<"answer">["said"], "requestId">;

interface Props {
  prompt: PromptView;
  isDisabled: boolean;
  answer(said: Answer): void;
}

/** A card's choices, text field and buttons. Every button that can be pressed sends all that was ticked and typed. */
export function Answers({ prompt, isDisabled, answer }: Props): JSX.Element {
  const { id, question, isPlan, offersAlways } = prompt;
  const draft = answerDraftOf(prompt);
  const { words, chosen } = useStore(draft);
  const text = words.trim() || undefined;
  const toggle = (index: number): void => {
    const others = question?.multiSelect ? chosen.filter((each) => each !== index) : [];
    draft.set({ words, chosen: chosen.includes(index) ? others : [...others, index].sort((a, b) => a - b) });
  };
  const button = (name: string, said: Answer, isUnfit = false, style?: string): JSX.Element => (
    <GuardedButton class={style} disabled={isDisabled || isUnfit} onPress={() => answer({ ...said, text })}>
      {name}
    </GuardedButton>
  );
  const label = question ? "Your own answer" : isPlan ? "A remark, or what to change" : "A reason, if you deny";
  // Claude Code takes no words with the allow of a tool call.
  const isForDenying = !question && !isPlan && text !== undefined;

  return (
    <div class="answers stack">
      {question?.choices.map((choice, i) => (
        <label key={i} class="choice">
          <input
            type={question.multiSelect ? "checkbox" : "radio"}
            name={`choice-${id}`}
            checked={chosen.includes(i)}
            onClick={() => toggle(i)}
          />
          <span>
            {choice.label} <span class="soft">{choice.detail}</span>
          </span>
        </label>
      ))}
      <TextBox
        label={label}
        placeholder={label}
        value={words}
        onChange={(typed) => draft.set({ words: typed, chosen })}
        onKeyDown={(event) => {
          // A plan's remark goes with either button, so Enter cannot choose.
          if (!isSendKey(event) || isPlan || !text) return;
          event.preventDefault();
          if (!isDisabled) answer(question ? { choices: chosen, text } : { behavior: "deny", text });
        }}
      />
      {question ? (
        <div class="actions">{button("Answer", { choices: chosen }, !text && chosen.length === 0, "primary")}</div>
      ) : (
        <div class="actions">
          {button("Allow", { behavior: "allow" }, isForDenying, "primary")}
          {offersAlways && button("Always", { behavior: "allow", always: true }, isForDenying)}
          {button("Deny", { behavior: "deny" })}
          {isForDenying && <span class="soft">To allow, clear the reason.</span>}
        </div>
      )}
    </div>
  );
}
