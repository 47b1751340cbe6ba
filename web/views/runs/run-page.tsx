import type { JSX } from "preact";
import { draftOf } from "../../data/drafts.ts";
import { call } from "../../data/hub.ts";
import { useAction, useLive } from "../../data/live.ts";
import { linkTo } from "../../data/route.ts";
import { ErrorText, Section, Warning } from "../../parts/basics.tsx";
import { Code } from "../../parts/code.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { Link, Markdown } from "../../parts/markdown.tsx";
import { Figures, Outcome, starterOf } from "./run-facts.tsx";
import { Steps } from "./steps.tsx";

export function RunPage({ id, isOwner }: { id: number; isOwner: boolean }): JSX.Element {
  const { data: run, error } = useLive("showRun", { id });
  const action = useAction();
  const carryOn = async (): Promise<void> => {
    const { session, quote } = await call("carryOn", { id });
    draftOf(session).update((draft) => ({ ...draft, quote, editing: undefined }));
    location.assign(linkTo("chat", { session }));
  };
  return (
    <>
      <header>
        <h1>Run {id}</h1>
        {run && <Outcome run={run} />}
      </header>
      <ErrorText text={error} />
      {run && (
        <>
          <p>
            <strong>{run.subject}</strong>
          </p>
          <p class="soft">
            <Figures run={run} />
          </p>
          {run.summary && (
            <div class="stack lines">
              <Markdown node={run.tree} />
            </div>
          )}
          <div class="actions">
            {run.mayCarryOn && (
              <ActionButton action={action} work={carryOn}>
                Carry on in Chat
              </ActionButton>
            )}
            {run.outcome === "needs-human" && run.waitsForPerson && (
              <ActionButton action={action} work={() => call("dismissRun", { id })}>
                Dismiss
              </ActionButton>
            )}
            {run.change && <a href={linkTo("changes", { id: `${run.change}` })}>Review change {run.change}</a>}
            {run.pullRequest && <Link url={run.pullRequest}>Open the pull request</Link>}
            {run.link && <Link url={run.link}>Open its subject</Link>}
          </div>
          <ErrorText text={action.error} />
          {run.blocked.length > 0 && (
            <Section title="Blocked by the sandbox">
              {run.blocked.map((text) => (
                <Warning key={text} text={text} />
              ))}
            </Section>
          )}
          <Section title={`Started by ${starterOf(run)}`}>
            <ul>
              {run.events.map(({ id, text = id, outcome, summary }) => (
                <li key={id}>
                  {isOwner ? <a href={linkTo("events", { search: id })}>{text}</a> : text}
                  {run.events.length > 1 && outcome && ` · ${[outcome, summary].filter(Boolean).join(": ")}`}
                </li>
              ))}
            </ul>
          </Section>
          <Section title="Steps">
            <Steps run={run} />
          </Section>
          {run.resume && <Code label="To take it over in a terminal" text={run.resume} />}
        </>
      )}
    </>
  );
}
