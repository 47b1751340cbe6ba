import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { isPassing } from "../../agents/claude/failure-text.ts";
import { SECOND } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import type { Fault, FaultDetail } from "./faults.ts";
import { pathThatOpensHub } from "./launch.ts";
import type { HostingParts } from "./layer.ts";
import { isPaused } from "./plan.ts";
import type { ListedProject } from "./projects.ts";

type Uses = Pick<
  HostingParts,
  "home" | "settings" | "lifecycle" | "registry" | "dispatcher" | "projects" | "budget" | "faults" | "now"
>;

/** Raises the faults that show without trying to start a turn, and clears those whose cause has gone. */
export function reviewFaults(tx: Tx, uses: Uses, startedAt: number): void {
  const { projects, faults } = uses;
  faults.clear(tx, (fault) => isOver(fault, uses, startedAt));
  for (const project of projects.all) {
    const detail = evidentFault(project, uses);
    if (detail && !isDeepStrictEqual(detail, faults.find(project.name)?.detail))
      faults.raise(tx, { project: project.name, conversation: "" }, detail, "never");
  }
}

export function evidentFault(project: ListedProject, { home, settings, budget }: Uses): FaultDetail | undefined {
  if (!existsSync(project.folder)) return { code: "folder-gone", folder: project.folder };
  const path = pathThatOpensHub(home, project);
  if (path) return { code: "opens-hub", path };
  if (budget.leftForHub <= 0)
    return { code: "budget", dailyUsd: settings.config.hosting.dailyUsd ?? 0, isForHub: true };
  return budget.leftToday(project) > 0 ? undefined : { code: "budget", dailyUsd: project.settings.dailyUsd };
}

function isOver(fault: Fault, uses: Uses, startedAt: number): boolean {
  const { lifecycle, registry, dispatcher, projects, now } = uses;
  const { detail } = fault;
  const project = projects.named(fault.project);
  if (!project) return true;
  if (["folder-gone", "opens-hub", "budget"].includes(detail.code))
    return evidentFault(project, uses)?.code !== detail.code;
  if (detail.code === "overran") return detail.minutes !== project.settings.turnMinutes;
  if (detail.code === "usage-limit") return !isPaused(fault, now());
  // With nothing left to try, no turn would ever show that it is over.
  const isWanted =
    dispatcher.forProjects.some(({ taker }) => taker.name === project.name) ||
    registry.hostedIn(project.folder).some(({ id, busy }) => busy || lifecycle.events.heldBy(id, 1).length > 0);
  // Just after a start or a failed try, the queues have not been sorted yet.
  const isSorted = Math.abs(now() - Math.max(startedAt, fault.raisedAt)) > 5 * SECOND;
  const isOutage = isSorted && detail.code === "service" && isPassing(detail.failure);
  return (isOutage || !isPaused(fault, now())) && !isWanted;
}
