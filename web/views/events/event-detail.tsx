import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { EventSummary } from "../../../src/hub/api/events.ts";
import { isOpen } from "../../../src/hub/events/event.ts";
import { call, type Result } from "../../data/hub.ts";
import { useAction, useLoaded } from "../../data/live.ts";
import { ErrorText, Warning } from "../../parts/basics.tsx";
import { Code } from "../../parts/code.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

export function EventDetail({ event: listed }: { event: EventSummary }): JSX.Element {
  const action = useAction();
  const [changes, setChanges] = useState(0);
  // A payload can be long, so it is loaded again only when this event has changed.
  const loaded = useLoaded(JSON.stringify([listed, changes]), [], () => call("showEvent", { id: listed.id }));
  const latest = useRef<Result<"showEvent"> | undefined>(undefined);
  const detail = loaded.data ?? latest.current;
  latest.current = detail;
  const { id, state, summary, user, source, reason, waiting, session, attempts } = detail ?? listed;
  const change = (name: "retryEvents" | "dropEvents" | "releaseEvents") => () =>
    call(name, { ids: [id] }).then(() => setChanges(changes + 1));
  const sender = user ? `${user} on ${source}` : source;

  return (
    <>
      <p class="soft">
        {[id, state, `from ${sender}`, `attempts: ${attempts}`, session && `in ${session}`].filter(Boolean).join(" · ")}
      </p>
      <Warning text={waiting ?? reason} />
      {isOpen({ state }) && (
        <div class="actions">
          <ActionButton action={action} work={change("retryEvents")}>
            Retry
          </ActionButton>
          <ActionButton
            action={action}
            work={change("dropEvents")}
            ask={{
              title: `Drop “${summary}”?`,
              detail: `It came from ${sender}, and will not be answered.`,
              yes: "Drop it",
            }}
          >
            Drop
          </ActionButton>
        </div>
      )}
      {state === "filtered" && (
        <div class="actions">
          <ActionButton
            action={action}
            work={change("releaseEvents")}
            ask={{
              title: `Release “${summary}”?`,
              detail: `It came from ${sender}. Claude will read it, and may act on it. ${reason ?? ""}`,
              yes: "Release it",
            }}
          >
            Release
          </ActionButton>
        </div>
      )}
      <ErrorText text={action.error ?? loaded.error} />
      {detail && <Code label="Text" text={detail.content} wraps />}
      {detail?.replies.map(({ text, state: sent, error }, i) => (
        <Code key={i} label={`Reply (${error ?? sent})`} text={text} wraps />
      ))}
      {detail?.payloadText !== undefined && (
        <details>
          <summary>Original payload</summary>
          {detail.isPayloadCut && (
            <p class="soft">
              This is only its start. For all of it, run <code>switchboard events show {id} --json</code>
            </p>
          )}
          <Code text={detail.payloadText} language="json" />
        </details>
      )}
    </>
  );
}
