import type { JSX } from "preact";
import { total } from "../../../src/base/collections.ts";
import { count } from "../../../src/base/units.ts";
import type { Status as HubStatus, SessionStatus } from "../../../src/hub/api/status.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { linkTo } from "../../data/route.ts";
import { ErrorText, Section, Sentence, Time, Warning } from "../../parts/basics.tsx";
import { Item } from "./item.tsx";
import { Notifications } from "./notifications.tsx";
import { Projects } from "./projects.tsx";

/** More would push the projects off a phone's screen. */
const OPEN_REASONS = 3;

export function Status({ overview: { managed } }: { overview: Overview }): JSX.Element {
  return (
    <>
      <header>
        <h1>Status</h1>
      </header>
      {managed && (
        <>
          <Faults status={managed.status} />
          <Projects projects={managed.status.projects} />
          <Sessions sessions={managed.status.sessions} />
          <Sources status={managed.status} />
        </>
      )}
      <Notifications />
    </>
  );
}

function Faults({ status }: { status: HubStatus }): JSX.Element {
  const { otherFaults, outbox, waiting, parked, projects } = status;
  // A project's fault is shown once, beside the project.
  const faultyIn = (text: string) => projects.find(({ trouble }) => trouble && text.endsWith(trouble));
  const groups = [
    ...parked.map((group) => ({ ...group, state: "parked" })),
    ...waiting.map((group) => {
      const { name } = faultyIn(group.why) ?? {};
      return { n: group.n, why: name ? `${name} has a fault, shown below.` : group.why, state: "queued" };
    }),
  ];
  const rest = groups.slice(OPEN_REASONS);
  return (
    <>
      {[...otherFaults.filter((fault) => !faultyIn(fault)), ...outbox.problems].map((fault, i) => (
        <ErrorText key={i} text={fault} />
      ))}
      {groups.slice(0, OPEN_REASONS).map(showReason)}
      {rest.length > 0 && (
        <details class="list">
          <summary>
            {count(total(rest), "more event")} {total(rest) === 1 ? "waits or is" : "wait or are"} parked. Show why
          </summary>
          <div class="detail stack">{rest.map(showReason)}</div>
        </details>
      )}
    </>
  );
}

function showReason({ n, why, state }: { n: number; why: string; state: string }): JSX.Element {
  return (
    <p key={state + why} class={state === "parked" ? "error-text" : "warning"}>
      <a href={linkTo("events", { state })}>
        {count(n, "event")} {state}
      </a>
      . <Sentence text={why} />
    </p>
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
