import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Action } from "../data/live.ts";
import { Store, useStore } from "../data/store.ts";
import { Sentence } from "./basics.tsx";
import { GuardedButton, noteUncovered } from "./guarded-button.tsx";

export interface Question {
  /** Names who or what it is about. */
  title: string;
  detail: string;
  /** The text of the button that says yes. */
  yes: string;
}

const asked = new Store<(Question & { onYes(): void }) | undefined>(undefined);

interface Props {
  action: Action;
  work(): Promise<unknown>;
  /** Asked before the work is done. */
  ask?: Question;
  children: string;
  /** Who or what it acts on, for a screen reader. */
  about?: string;
  disabled?: boolean;
  submits?: boolean;
}

/** A button that changes something in the hub. */
export function ActionButton({ action, work, ask, children, about, disabled, submits }: Props): JSX.Element {
  const onYes = (): void => void action.run(work);
  return (
    <GuardedButton
      label={about && `${children}: ${about}`}
      submits={submits}
      disabled={disabled || action.isBusy}
      onPress={() => (ask ? asked.set({ ...ask, onYes }) : onYes())}
    >
      {children}
    </GuardedButton>
  );
}

/** Shows the question that an `ActionButton` asks. The page has one. */
export function Confirmation(): JSX.Element | null {
  const question = useStore(asked);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;
  const close = (): void => {
    noteUncovered();
    dialog.current?.close();
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => asked.set(undefined)}>
      <div class="stack">
        <h2 id="question">{question.title}</h2>
        <p>
          <Sentence text={question.detail} />
        </p>
        <div class="actions">
          <GuardedButton onPress={close}>Cancel</GuardedButton>
          <GuardedButton
            class="primary"
            onPress={() => {
              close();
              question.onYes();
            }}
          >
            {question.yes}
          </GuardedButton>
        </div>
      </div>
    </dialog>
  );
}
