import type { JSX } from "preact";
import { describeUsd } from "../../../src/base/units.ts";
import type { ProjectStatus } from "../../../src/hub/hosting/status.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { linkTo } from "../../data/route.ts";
import { ErrorText, Section, Warning } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { NewConversation } from "../chat/work.tsx";
import { Item } from "./item.tsx";

export function Projects({ projects }: { projects: ProjectStatus[] }): JSX.Element {
  return (
    <Section title="Projects">
      {projects.length === 0 && (
        <p class="soft">
          To let the hub start Claude Code in a folder, run <code>switchboard project add</code> there.
        </p>
      )}
      <div class="list">
        {projects.map((project) => (
          <Project key={project.name} {...project} />
        ))}
      </div>
    </Section>
  );
}

function Project(project: ProjectStatus): JSX.Element {
  const { name, path, isDefault, standing, spentTodayUsd, dailyUsd, trouble, remark, keptWorktrees } = project;
  const action = useAction();
  return (
    <Item
      name={name}
      tone={trouble ? "bad" : standing === "asleep" ? "plain" : "good"}
      statusText={trouble ? "fault" : standing}
    >
      <p class="soft">
        {path} · {isDefault && "default · "}
        {describeUsd(spentTodayUsd)} of {describeUsd(dailyUsd)} today
      </p>
      <ErrorText text={trouble} />
      <Warning text={remark} />
      {keptWorktrees.map((folder) => (
        <Warning key={folder} text={`Release 0.2 left the worktree ${folder}. Its edits are also kept as a change.`} />
      ))}
      {project.conversations
        .filter(({ busy }) => busy)
        .map(({ id, about = "an event", chat = about, tool }) => (
          <div key={id} class="row">
            <span class="grow">{[`Working for ${chat}`, tool].filter(Boolean).join(" · ")}</span>
            <ActionButton action={action} about={name} work={() => call("stopSession", { id })}>
              Stop
            </ActionButton>
          </div>
        ))}
      <ErrorText text={action.error} />
      <div class="actions">
        <NewConversation project={name} />
        <a href={linkTo("chat", { session: name })}>Open the chat</a>
      </div>
    </Item>
  );
}
