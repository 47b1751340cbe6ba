import { count, describeDuration } from "../base/units.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { unknownRouteSources } from "../config/routes.ts";
import type { Status } from "../hub/api/status.ts";
import { withRunningHub } from "./client.ts";
import { type JsonOption, report, table } from "./output.ts";
import { describeProject } from "./project.ts";

export async function status(options: JsonOption & { check?: boolean }): Promise<void> {
  const running = await withRunningHub((hub) => hub.call("status", {}));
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

function describe({
  hub,
  http,
  sources,
  sessions,
  projects,
  events,
  waiting,
  parked,
  mutes,
  outbox,
  approvers,
  openPrompts,
  away,
  faults,
}: Status): string[] {
  const section = (title: string, lines: string[]): string[][] => lines.map((line, i) => [i === 0 ? title : "", line]);
  const sessionLines = sessions.flatMap(({ name, standing, listening, reason, project, pushed, seen }) => [
    `${name}: ${standing}${listening ? "" : ` (${reason})`}`,
    `  ${project}; holds ${pushed} pushed, ${seen} seen`,
  ]);
  return table([
    [
      "Hub",
      `${hub.version}, pid ${hub.pid}, up ${describeDuration(Date.now() - Date.parse(hub.startedAt))}, in ${hub.home}`,
    ],
    ["HTTP", http.url ?? "not listening"],
    ...section(
      "Sources",
      sources.map(
        ({ name, type, detail = "connecting", fault }) => `${name} (${type}): ${fault ? "fault, see below" : detail}`,
      ),
    ),
    ...section(
      "Sessions",
      sessionLines.length + projects.length > 0
        ? sessionLines
        : ["none; start one with `switchboard run`, or let the hub: switchboard project add"],
    ),
    ...section("Projects", projects.flatMap(describeProject)),
    [
      "Events",
      Object.entries(events)
        .map(([state, n]) => `${n} ${state}`)
        .join(", "),
    ],
    ...section(
      "Waiting",
      waiting.map(({ n, why }) => `${n}: ${why}`),
    ),
    ...section(
      "Parked",
      parked.map(({ n, why }) => `${n}: ${why}`),
    ),
    ...section(
      "Muted",
      mutes.map(({ source, until }) => `${source}, for ${describeDuration(until - Date.now())} more`),
    ),
    ...section("Outbox", [`${count(outbox.pending, "message")} not yet sent or read`, ...outbox.problems]),
    ["Prompts", `${openPrompts} open, ${count(approvers, "approver")}${away ? "; away is on" : ""}`],
    ...section("Faults", faults),
  ]);
}
