import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { describeDuration, SECOND } from "../../../src/base/units.ts";
import type { Work } from "../../../src/server/console/views/overview.ts";
import { useAction } from "../../data/live.ts";
import { sendCommand } from "../../data/pending.ts";
import { ErrorText } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

/** What Claude is doing for this conversation. */
export function Progress({ work: { conversation, by, doing, startedAt } }: { work: Work }): JSX.Element {
  const action = useAction();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), SECOND);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="progress stack">
      <div class="row">
        <span class="grow soft">
          {[`${by} is working`, startedAt && describeDuration(now - startedAt), doing].filter(Boolean).join(" · ")}
        </span>
        <ActionButton action={action} about={by} work={() => sendCommand(conversation, `/stop ${by}`)}>
          Stop
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}

/** Shown while the conversation's messages go to that of a report. */
export function Joined({ session, title }: { session: string; title: string }): JSX.Element {
  const action = useAction();
  return (
    <div class="progress stack">
      <div class="row">
        <span class="grow soft">You are in {title}</span>
        <ActionButton action={action} work={() => sendCommand(session, "/leave")}>
          Leave
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}

export function NewConversation({ project }: { project: string }): JSX.Element {
  const action = useAction();
  return (
    <>
      <ActionButton
        action={action}
        work={() => sendCommand(project, "/new")}
        ask={{
          title: `Start a new conversation in ${project}?`,
          detail: "Claude will no longer remember what was said here.",
          yes: "Start anew",
        }}
      >
        New conversation
      </ActionButton>
      <ErrorText text={action.error} />
    </>
  );
}
