import type { JSX } from "preact";
import { draftOf } from "../../data/drafts.ts";
import { call } from "../../data/hub.ts";
import { useAction, useLive } from "../../data/live.ts";
import { linkTo } from "../../data/route.ts";
import { ErrorText } from "../../parts/basics.tsx";
import { Code } from "../../parts/code.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { Link, Markdown } from "../../parts/markdown.tsx";

export function RunDetail({ id }: { id: number }): JSX.Element {
  const { data: run, error } = useLive("showRun", { id });
  const action = useAction();
  if (!run) return <ErrorText text={error} />;
  const carryOn = async (): Promise<void> => {
    const { session, quote } = await call("carryOn", { id });
    draftOf(session).update((draft) => ({ ...draft, quote, editing: undefined }));
    location.assign(linkTo("chat", { session }));
  };
  return (
    <>
      <div class="stack lines">
        <Markdown node={run.tree} />
      </div>
      <p class="soft">
        Run {id} in {run.folder}
      </p>
      <ul>
        {run.events.map((event) => (
          <li key={event.id}>
            <a href={linkTo("events", { search: event.id })}>{event.text ?? event.id}</a>
            {run.events.length > 1 &&
              event.outcome &&
              ` · ${[event.outcome, event.summary].filter(Boolean).join(": ")}`}
          </li>
        ))}
      </ul>
      {run.resume && <Code label="To take it over in a terminal" text={run.resume} />}
      <div class="actions">
        <ActionButton action={action} work={carryOn}>
          Carry on in Chat
        </ActionButton>
        {run.link && <Link url={run.link}>Open its subject</Link>}
      </div>
      <ErrorText text={action.error} />
    </>
  );
}
