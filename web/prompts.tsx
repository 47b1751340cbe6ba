import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PromptView } from "../src/server/console/views.ts";
import { call, useAction } from "./hub.ts";
import { Problem } from "./parts.tsx";

export function Prompts({ prompts }: { prompts: PromptView[] }): JSX.Element | null {
  const announced = useRef(new Set<number>());
  useEffect(() => {
    document.title = prompts.length > 0 ? `(${prompts.length}) Switchboard` : "Switchboard";
    for (const { id, title } of prompts.filter((prompt) => !announced.current.has(prompt.id))) {
      announced.current.add(id);
      // Chrome on Android has no Notification constructor for pages, and throws.
      if (!document.hasFocus() && globalThis.Notification?.permission === "granted")
        void Promise.resolve()
          .then(() => new Notification(title))
          .catch(() => {});
    }
  }, [prompts]);
  return prompts.length === 0 ? null : (
    <section class="prompts" aria-label="Waiting for you" aria-live="polite">
      {prompts.map((prompt) => (
        <Card key={prompt.id} prompt={prompt} />
      ))}
    </section>
  );
}

function Card({ prompt }: { prompt: PromptView }): JSX.Element {
  const { id, requestId, title, description, fields, warning, question, isPlan, repeated } = prompt;
  const { run, busy, error } = useAction();
  const [chosen, setChosen] = useState<number[]>([]);
  const [words, setWords] = useState("");
  const answer = (said: { behavior: "allow" | "deny" } | { words: string }): Promise<void> =>
    run(() => call("answer", { promptId: id, said: { requestId, ...said } }));
  const choose = (n: number): void =>
    setChosen(
      question?.multiSelect ? (chosen.includes(n) ? chosen.filter((each) => each !== n) : [...chosen, n].sort()) : [n],
    );
  const reply = words.trim() || chosen.join(",");

  return (
    <article class="card prompt">
      <h2>{title}</h2>
      {description && <p class="soft">{description}</p>}
      {fields.map(({ name, value }) => (
        <div key={name}>
          {name && <div class="label">{name}</div>}
          {question ? <p>{value}</p> : <pre>{value}</pre>}
        </div>
      ))}
      {warning && <p class="warning">{warning}</p>}
      {question?.choices.map(({ label, detail }, i) => (
        <label key={i} class="choice">
          <input
            type={question.multiSelect ? "checkbox" : "radio"}
            name={`choice-${id}`}
            checked={chosen.includes(i + 1)}
            onChange={() => choose(i + 1)}
          />
          <span>
            {label} <span class="soft">{detail}</span>
          </span>
        </label>
      ))}
      <Problem text={error} />
      {repeated ? (
        <p class="warning">This one must be answered at the terminal.</p>
      ) : (
        <div class="actions">
          {!question && (
            <button type="button" class="primary" disabled={busy} onClick={() => answer({ behavior: "allow" })}>
              Allow
            </button>
          )}
          {!question && (
            <button type="button" disabled={busy} onClick={() => answer({ behavior: "deny" })}>
              Deny
            </button>
          )}
          {(question || isPlan) && (
            <>
              <input
                aria-label={isPlan ? "What to change" : "Your own answer"}
                placeholder={isPlan ? "Or say what to change" : "Or your own answer"}
                value={words}
                onInput={(event) => setWords(event.currentTarget.value)}
              />
              <button
                type="button"
                class={question ? "primary" : undefined}
                disabled={busy || !reply}
                onClick={() => answer({ words: reply })}
              >
                Answer
              </button>
            </>
          )}
        </div>
      )}
    </article>
  );
}
