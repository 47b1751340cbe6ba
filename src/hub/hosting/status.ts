import { compact } from "../../base/index.ts";
import { confineOf } from "../../config/projects.ts";
import { describeSwitchedOff } from "../../confinement/owner-settings.ts";
import { oldWorktreeOf } from "./conversations.ts";
import { describeFault } from "./fault-text.ts";
import type { Faults } from "./faults.ts";
import type { HostingParts } from "./layer.ts";
import type { ListedProject } from "./projects.ts";

const LISTED_CONVERSATIONS = 5;

/** Its keys are those of `status --json`. */
export interface ProjectStatus {
  name: string;
  path: string;
  isDefault: boolean;
  standing: "asleep" | "awake" | "working";
  spentTodayUsd: number;
  dailyUsd: number;
  /** Its fault. */
  trouble?: string;
  /** Its last failure that did not stop the work. */
  remark?: string;
  /** What its owner should know about its confinement. */
  notes: string[];
  /** Those that run, and the latest few others. */
  conversations: {
    id: string;
    chat?: string;
    about?: string;
    pid?: number;
    busy: boolean;
    tool?: string;
    costUsd: number;
    resume?: string;
  }[];
  reminders: { at: string; text: string }[];
  /** Its workspaces that are on disk. */
  workspaces: { n: number; bytes: number };
  /** The git worktrees that release 0.2 left. */
  keptWorktrees: string[];
}

export function projectStatus(parts: HostingParts, project: ListedProject): ProjectStatus {
  const { registry, conversations, budget, faults, failures, workplaces, workspaces, sandbox, reminders } = parts;
  const { name, folder, isDefault, settings } = project;
  const running = registry.hostedIn(folder).flatMap(({ id }) => conversations.get(id) ?? []);
  const latest = conversations
    .usedBefore(Number.MAX_SAFE_INTEGER, LISTED_CONVERSATIONS, folder)
    .filter(({ id }) => !registry.get(id));
  const switchedOff = settings.confine === undefined && describeSwitchedOff(name, folder);
  const worktrees = compact(
    conversations.withOldWorktrees(folder).map((each) => oldWorktreeOf(each, project.repository)),
  );
  return {
    name,
    path: folder,
    isDefault,
    standing: registry.activityIn(folder),
    spentTodayUsd: budget.spentToday(project),
    dailyUsd: settings.dailyUsd,
    trouble: faultOfProject(faults, name),
    remark: failures.lastHarmless.get(name),
    notes: compact([confineOf(settings) && sandbox.trouble, switchedOff]),
    conversations: [...running, ...latest].map((conversation) => {
      const { id, chat, costUsd } = conversation;
      const { pid, busy = false, activity } = registry.get(id) ?? {};
      const [about, resume] = [conversations.about(id), workplaces.resumeLine(conversation)];
      return { id, chat, about, pid, busy, tool: activity?.tool, costUsd, resume };
    }),
    reminders: reminders.waiting(name).map(({ dueAt, text }) => ({ at: new Date(dueAt).toJSON(), text })),
    workspaces: workspaces.table.usage(folder),
    keptWorktrees: worktrees,
  };
}

/** In words: the project's own fault, or else the latest of its conversations'. A turn that overran is no fault of the hub. */
export function faultOfProject(faults: Faults, project: string): string | undefined {
  const fault =
    faults.find(project) ?? faults.all.findLast((each) => each.project === project && each.detail.code !== "overran");
  return fault && describeFault(fault);
}
