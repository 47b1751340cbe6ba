import { count, describeDuration, describeSize, describeUsd } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { unknownRouteSources } from "../config/routes.ts";
import type { Status } from "../hub/api/status.ts";
import type { ProjectStatus } from "../hub/hosting/status.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub, callRunningHub } from "./client.ts";
import { describeAge, type JsonOption, report, table } from "./output.ts";

export async function status(options: JsonOption & { check?: boolean }): Promise<void> {
  const running = await callRunningHub("status");
  if (options.check && (!running || running.faults.length > 0)) process.exitCode = 1;
  if (running) return report(options, { ...running, otherFaults: undefined }, () => describe(running));
  const home = findHome();
  const { config, fault } = loadConfig(home);
  const faults = fault ? [fault] : unknownRouteSources(config);
  report(options, { hub: { running: false, pid: null, home: home.root }, sessions: [], projects: [], faults }, () => [
    "The hub is not running. A session or a command starts it, as does: switchboard restart",
    ...faults.map((each) => `Fault: ${each}`),
  ]);
}

export async function listProjects(options: JsonOption): Promise<void> {
  const { projects } = await callHub("status", {});
  const none = "No projects. In a folder where the hub may start Claude Code, run: switchboard project add";
  report(options, projects, () => (projects.length > 0 ? projects.flatMap(describeProject) : [none]));
}

function describe(status: Status): string[] {
  const { hub, sessions, projects, outbox } = status;

  const sessionLines = sessions.flatMap(({ name, standing, listening, reason, project, pushed, seen }) => [
    `${name}: ${standing}${listening ? "" : ` (${reason})`}`,
    `  ${project}; holds ${pushed} pushed, ${seen} seen`,
  ]);
  const counts = Object.entries(status.events).map(([state, n]) => `${n} ${state}`);
  const sections: Record<string, string[]> = {
    Hub: [`${hub.version}, pid ${hub.pid}, up ${describeAge(hub.startedAt)}, in ${hub.home}`],
    HTTP: [status.http.url ?? "not listening"],
    Sources: status.sources.flatMap(({ name, type, detail = "connecting", fault, trouble, last }) => [
      `${name} (${type}): ${fault ? "fault, see below" : trouble ? `${trouble}; ${detail}` : detail}`,
      ...(last ? [`  ${last.text}`] : []),
    ]),
    Routes: status.strayRoutes,
    Sessions:
      sessionLines.length + projects.length > 0
        ? sessionLines
        : ["none; start one with `switchboard run`, or let the hub: switchboard project add"],
    Projects: projects.flatMap(describeProject),
    Events: [counts.join(", ")],
    Waiting: status.waiting.map(({ n, why }) => `${n}: ${why}`),
    Parked: status.parked.map(({ n, why }) => `${n}: ${why}`),
    Muted: status.mutes.map(({ source, until }) => `${source}, for ${describeDuration(until - Date.now())} more`),
    Outbox: [`${count(outbox.pending, "message")} not yet sent or read`, ...outbox.problems],
    Prompts: [`${status.openPrompts} open, ${count(status.approvers, "approver")}${status.away ? "; away is on" : ""}`],
    Faults: status.faults,
  };
  return table(Object.entries(sections).flatMap(([title, lines]) => lines.map((line, i) => [i ? "" : title, line])));
}

function describeProject(project: ProjectStatus): string[] {
  const { name, path, isDefault, standing, spentTodayUsd, dailyUsd, trouble, workspaces } = project;
  return [
    `${name}${isDefault ? " (default)" : ""}: ${trouble && standing !== "working" ? "fault" : standing}; ${describeUsd(spentTodayUsd)} of ${describeUsd(dailyUsd)} today; ${path}`,
    ...[trouble, project.remark, ...project.notes].flatMap((line) => (line ? `  ${line}` : [])),
    ...project.conversations.flatMap(({ about = "an event", chat = about, pid, busy, resume }) =>
      pid || resume
        ? `  for ${chat}${pid ? ` (${busy ? "working" : "idle"}, pid ${pid})` : ""}${resume ? `: ${resume}` : ""}`
        : [],
    ),
    ...project.reminders.map(
      ({ at, text }) => `  a reminder in ${describeDuration(Date.parse(at) - Date.now())}: ${excerpt(text, 100)}`,
    ),
    ...(workspaces.n > 0 ? [`  ${count(workspaces.n, "workspace")}, ${describeSize(workspaces.bytes)}`] : []),
    ...project.keptWorktrees.map(
      (worktree) => `  a worktree of release 0.2, whose edits \`switchboard changes\` also has: ${worktree}`,
    ),
  ];
}
