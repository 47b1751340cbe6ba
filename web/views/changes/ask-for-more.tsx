import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, type Result } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { pending, send } from "../../data/pending.ts";
import { linkTo } from "../../data/route.ts";
import { saved } from "../../data/saved.ts";
import { type Store, useStore } from "../../data/store.ts";
import { ErrorText } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { isSendKey, TextBox } from "../../parts/text-box.tsx";

/** The change as it was when this browser last asked for more. */
export function reviewedOf(id: number): Store<{ base: string; tree: string } | null> {
  return saved<{ base: string; tree: string } | null>(`reviewed ${id}`, null);
}

export function AskForMore({ change }: { change: Result<"showChange"> }): JSX.Element {
  const { id, base, tree, lastRun, running, mayCarryOn } = change;
  const draft = saved(`more ${id}`, "");
  const text = useStore(draft);
  const action = useAction();
  const [sent, setSent] = useState<{ session: string; text: string }>();
  const unsent = useStore(pending).find((each) => each.session === sent?.session && each.text === sent.text);
  const ask = async (run: number): Promise<void> => {
    const { session, quote } = await call("carryOn", { id: run });
    reviewedOf(id).set({ base, tree });
    send({ session, text, quote, files: [] });
    draft.update((now) => (now === text ? "" : now));
    setSent({ session, text });
  };
  return (
    <>
      {mayCarryOn && lastRun && (
        <div class="row">
          <TextBox
            label="Ask Claude for more"
            placeholder="Ask Claude for more"
            value={text}
            onChange={(typed) => draft.set(typed)}
            onKeyDown={(event) => {
              if (!isSendKey(event)) return;
              event.preventDefault();
              if (text.trim() && !action.isBusy) void action.run(() => ask(lastRun));
            }}
          />
          <ActionButton action={action} work={() => ask(lastRun)} disabled={!text.trim()}>
            Ask
          </ActionButton>
        </div>
      )}
      <ErrorText text={action.error ?? unsent?.refusal} />
      {(running || sent) && (
        <p class="soft" role="status">
          {running && (
            <>
              Claude is working on it, in <a href={linkTo("runs", { id: `${running}` })}>run {running}</a>.{" "}
            </>
          )}
          {sent && (
            <>
              {unsent ? "Your message waits in " : "Read Claude's answer in "}
              <a href={linkTo("chat", { session: sent.session })}>the conversation</a>.
            </>
          )}
        </p>
      )}
    </>
  );
}
