import type { JSX } from "preact";
import { count } from "../../../src/base/units.ts";
import type { Status as HubStatus, SessionStatus } from "../../../src/hub/api/status.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { linkTo } from "../../data/route.ts";
import { ErrorText, Section, Sentence, Time, Warning } from "../../parts/basics.tsx";
import { Item } from "./item.tsx";
import { Notifications } from "./notifications.tsx";
import { Projects } from "./projects.tsx";

export function Status({ overview: { managed } }: { overview: Overview }): JSX.Element {
  return (
    <>
      <header>
        <h1>Status</h1>
      </header>
      {managed ? (
        <>
          <Faults status={managed.status} />
          <Projects projects={managed.status.projects} />
          <Sessions sessions={managed.status.sessions} />
          <Sources status={managed.status} />
        </>
      ) : (
        <p class="warning">
          Your account may only chat. <code>switchboard access allow</code> changes that.
        </p>
      )}
      <Notifications />
    </>
  );
}

function Faults({ status }: { status: HubStatus }): JSX.Element {
  const { otherFaults, outbox, waiting, parked } = status;
  const groups = [
    ...parked.map((group) => ({ ...group, state: "parked" })),
    ...waiting.map((group) => ({ ...group, state: "queued" })),
  ];
  return (
    <>
      {[...otherFaults, ...outbox.problems].map((fault, i) => (
        <ErrorText key={i} text={fault} />
      ))}
      {groups.map(({ n, why, state }) => (
        <p key={state + why} class={state === "parked" ? "error-text" : "warning"}>
          <a href={linkTo("events", { state })}>
            {count(n, "event")} {state}
          </a>
          . <Sentence text={why} />
        </p>
      ))}
    </>
  );
}

function Sessions({ sessions }: { sessions: SessionStatus[] }): JSX.Element {
  return (
    <Section title="Terminal sessions">
      {sessions.length === 0 && (
        <p class="soft">
          None is running. In a project's folder, start one with <code>switchboard run</code>.
        </p>
      )}
      <div class="list">
        {sessions.map((session) => {
          const { pid, name, project, listening, stalled, standing, pushed, seen } = session;
          return (
            <Item key={pid} name={name} tone={stalled ? "bad" : listening ? "good" : "plain"} statusText={standing}>
              <p class="soft">
                {project} · {pushed} pushed, {seen} seen
              </p>
              <Warning text={adviceFor(session)} />
            </Item>
          );
        })}
      </div>
    </Section>
  );
}

function adviceFor({ listening, stalled, reason }: SessionStatus): string | undefined {
  if (stalled)
    return (
      "If it is not just busy, Claude Code has not registered the channel, and drops what is pushed to it. " +
      "Read its start-up notice, run `switchboard doctor`, and start it again with `switchboard run`."
    );
  return listening ? undefined : `It gets no pushes: ${reason}. Start it with \`switchboard run\`.`;
}

function Sources({ status: { sources, mutes, strayRoutes } }: { status: HubStatus }): JSX.Element {
  return (
    <Section title="Sources">
      <div class="list">
        {sources.map(({ name, type, detail, fault, trouble, last }) => (
          <Item
            key={name}
            name={name}
            tone={fault || trouble === "failing" ? "bad" : detail && !trouble ? "good" : "wait"}
            statusText={fault ? "fault" : (trouble ?? (detail ? "working" : "connecting"))}
          >
            <p class="soft">
              <Sentence text={[type, fault ?? detail, last?.text].filter(Boolean).join(" · ")} />
            </p>
          </Item>
        ))}
      </div>
      {strayRoutes.map((text) => (
        <p key={text} class="warning">
          {text}
        </p>
      ))}
      {mutes.map(({ source, until }) => (
        <p key={source} class="warning">
          {source} is muted until <Time at={until} />. End that with <code>switchboard mute {source} off</code>.
        </p>
      ))}
      <p class="soft">
        Add a bot, a webhook or a schedule with <code>switchboard source add TYPE</code>.
      </p>
    </Section>
  );
}
