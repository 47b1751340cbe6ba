import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, type Params, type Result } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { ErrorText } from "../../parts/basics.tsx";
import { ActionButton, type Question } from "../../parts/confirm.tsx";

type Verb = Params<"actOnChange">["action"];

export function Actions({ change, mayApply }: { change: Result<"showChange">; mayApply: boolean }): JSX.Element {
  const { id, state, project, next, running, takeBacks } = change;
  const action = useAction();
  const [said, setSaid] = useState<string>();
  const button = (verb: Verb, name: string, ask?: Question): JSX.Element => {
    const work = async (): Promise<void> => {
      setSaid(undefined);
      const text = await call("actOnChange", { id, action: verb });
      // The page itself follows a publication, and these words would soon be out of date.
      if (verb !== "publish") setSaid(text.replace(/ To reverse this: [^\n]*$/, ""));
    };
    return (
      <ActionButton key={verb} action={action} work={work} ask={ask} disabled={running !== undefined}>
        {name}
      </ActionButton>
    );
  };
  const isEditable = !next && ["open", "proposed", "applied", "discarded"].includes(state);
  return (
    <>
      {isEditable && (
        <div class="actions">
          {["open", "applied"].includes(state) && button("publish", "Publish…")}
          {mayApply &&
            ["open", "proposed"].includes(state) &&
            button("apply", "Apply", {
              title: `Apply change ${id}?`,
              detail: `Its edits go into the owner's own folder of ${project}, uncommitted.`,
              yes: "Apply it",
            })}
          {takeBacks.includes("undo") && button("undo", "Undo last turn")}
          {takeBacks.includes("discard") && button("discard", "Discard")}
          {takeBacks.includes("restore") && button("restore", "Restore")}
        </div>
      )}
      {said && <p role="status">{said}</p>}
      <ErrorText text={action.error} />
    </>
  );
}
