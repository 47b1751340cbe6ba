import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Result } from "./hub.ts";
import { Badge, Empty, Problem } from "./parts.tsx";

export function Status({ overview: { status } }: { overview: Result<"overview"> }): JSX.Element {
  const { sessions, sources, faults, waiting, outbox } = status;
  const [notifications, setNotifications] = useState(globalThis.Notification?.permission);
  return (
    <>
      <header>
        <h1>Status</h1>
        {notifications === "default" && (
          <button type="button" onClick={async () => setNotifications(await Notification.requestPermission())}>
            Notify me of prompts
          </button>
        )}
      </header>
      {[...faults.filter((fault) => !fault.startsWith("Source ")), ...outbox.problems].map((fault, i) => (
        <Problem key={i} text={fault} />
      ))}
      {waiting.map(({ n, why }) => (
        <p key={why} class="warning">
          {n} waiting. {why}
        </p>
      ))}

      <h2>Sessions</h2>
      {sessions.length === 0 && (
        <Empty title="No session is running">
          In a project, start one with <code>switchboard run</code>.
        </Empty>
      )}
      <div class="list">
        {sessions.map(({ pid, name, project, listening, stalled, standing, reason, pushed, seen }) => (
          <div key={pid} class="item">
            <div class="row">
              <strong class="grow">{name}</strong>
              <Badge tone={stalled ? "bad" : listening ? "good" : "plain"}>{standing}</Badge>
            </div>
            <p class="soft">
              {project} · {pushed} pushed, {seen} seen · {reason}
            </p>
          </div>
        ))}
      </div>

      <h2>Sources</h2>
      <div class="list">
        {sources.map(({ name, type, detail, fault }) => (
          <div key={name} class="item">
            <div class="row">
              <strong class="grow">{name}</strong>
              <Badge tone={fault ? "bad" : detail ? "good" : "wait"}>
                {fault ? "fault" : detail ? "working" : "connecting"}
              </Badge>
            </div>
            <p class="soft">
              {type} · {fault ?? detail}
            </p>
          </div>
        ))}
      </div>
      <p class="soft">
        Add a bot or a webhook with <code>switchboard source add TYPE</code>.
      </p>
    </>
  );
}
