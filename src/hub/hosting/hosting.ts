import { existsSync } from "node:fs";
import { DAY } from "../../base/units.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Tx } from "../db/transaction.ts";
import type { Conversation } from "./conversations.ts";
import { resumeLine, worktreeFolder } from "./conversations.ts";
import { folderGone } from "./obstacles.ts";
import { Orphans } from "./orphans.ts";
import type { ListedProject } from "./projects.ts";
import type { SchedulerUses } from "./scheduler.ts";
import { Scheduler } from "./scheduler.ts";

/** A one-way event's conversation ends this long after its last turn. A chat's lasts until `/new`. */
const SUBJECT_MS = 7 * DAY;
const LISTED_CONVERSATIONS = 5;

export interface ProjectStatus {
  name: string;
  path: string;
  isDefault: boolean;
  standing: "asleep" | "awake" | "working";
  spentTodayUsd: number;
  dailyUsd: number;
  /** What keeps it from working. */
  trouble?: string;
  /** The last thing that went wrong without stopping it. */
  remark?: string;
  /** Those that run, and the latest few others. */
  conversations: {
    id: string;
    chat?: string;
    pid?: number;
    busy: boolean;
    tool?: string;
    costUsd: number;
    resume?: string;
  }[];
  /** Worktrees that hold changes. */
  keptWorktrees: string[];
}

/** The life of hosted sessions beyond a single turn: time limits, ends of conversations, and what an earlier hub left. */
export class Hosting {
  readonly scheduler: Scheduler;
  readonly #orphans: Orphans;

  constructor(private readonly uses: SchedulerUses & { approvals: Approvals }) {
    this.scheduler = new Scheduler(uses);
    this.#orphans = new Orphans(uses);
    uses.access.onRemoval((tx, chat) => {
      for (const conversation of uses.conversations.ofChat(chat)) this.endConversation(tx, conversation);
    });
  }

  async applySettings(): Promise<void> {
    await this.uses.projects.refresh();
    // The edit may be the remedy.
    this.uses.troubles.clear();
    this.scheduler.planAgain();
  }

  /** Runs every few seconds. */
  tick(): void {
    const { projects, troubles, registry, budget, log } = this.uses;
    projects.refresh().catch(log.warn);
    this.#orphans.end().catch(log.warn);
    this.scheduler.planAgain();
    // With nothing left to try, no turn would ever show that the trouble is over.
    for (const { name, folder } of projects.all)
      if (!troubles.isPaused(name) && !this.scheduler.wanted.has(name) && registry.activityIn(folder) === "asleep")
        troubles.clear(name);
    for (const driver of this.scheduler.drivers) {
      const project = projects.inFolder(driver.project.folder);
      if (project) driver.tick(project.settings, budget.leftToday(project) <= 0);
      else driver.end();
    }
  }

  endConversation(tx: Tx, conversation: Conversation): void {
    const { conversations, approvals, worktrees } = this.uses;
    conversations.end(tx, conversation.id);
    approvals.conversationEnded(tx, conversation.id);
    const driver = this.scheduler.drivers.find(({ session }) => session.id === conversation.id);
    tx.afterCommit(() => {
      driver?.end();
      void Promise.resolve(driver?.ended).then(() => worktrees.tidy(conversation));
    });
  }

  prune(tx: Tx, before: number): void {
    const { conversations, projects, now } = this.uses;
    for (const conversation of conversations.usedBefore(now() - SUBJECT_MS, 1000))
      if (!conversation.chat || !projects.inFolder(conversation.folder)) this.endConversation(tx, conversation);
    conversations.prune(tx, before);
  }

  /** Resolves once no process of ours is left, nor any of an earlier hub. */
  async stop(): Promise<void> {
    const { drivers } = this.scheduler;
    for (const driver of drivers) driver.end();
    await Promise.all([...drivers.map(({ ended }) => ended), this.#orphans.end()]);
  }

  /** What keeps projects from working, by their names. */
  troubles(): [project: string, text: string][] {
    return this.uses.projects.all.flatMap((project): [string, string][] => {
      const text = this.#troubleOf(project);
      return text ? [[project.name, text]] : [];
    });
  }

  /** Whether a turn could start in the project of this name. */
  canWork(name: string): boolean {
    const project = this.uses.projects.all.find((each) => each.name === name);
    return project !== undefined && !this.#standingTrouble(project) && !this.uses.troubles.isPaused(name);
  }

  status(): ProjectStatus[] {
    const { projects, conversations, registry, budget, setbacks } = this.uses;
    const kept = projects.all.some(({ settings }) => settings.worktree) ? conversations.withKeptWorktrees() : [];
    return projects.all.map((project) => {
      const { name, folder, isDefault, settings } = project;
      const running = registry.hostedIn(folder);
      const latest = conversations
        .usedBefore(Number.MAX_SAFE_INTEGER, LISTED_CONVERSATIONS, folder)
        .filter(({ id }) => !registry.get(id));
      return {
        name,
        path: folder,
        isDefault,
        standing: registry.activityIn(folder),
        spentTodayUsd: budget.spentToday(project),
        dailyUsd: settings.dailyUsd,
        trouble: this.#troubleOf(project),
        remark: setbacks.remarks.get(name),
        conversations: [...running.flatMap(({ id }) => conversations.get(id) ?? []), ...latest].map((conversation) => {
          const { id, chat, costUsd } = conversation;
          const { pid, busy = false, activity } = registry.get(id) ?? {};
          return { id, chat, pid, busy, tool: activity?.tool, costUsd, resume: resumeLine(conversation) };
        }),
        keptWorktrees: kept
          .flatMap((each) => (each.folder === folder && worktreeFolder(each)) || [])
          .filter((path) => existsSync(path)),
      };
    });
  }

  #troubleOf(project: ListedProject): string | undefined {
    return this.#standingTrouble(project) ?? this.uses.troubles.textOf(project.name);
  }

  /** One that shows without trying to start a turn. */
  #standingTrouble(project: ListedProject): string | undefined {
    return existsSync(project.folder) ? this.uses.budget.troubleOf(project) : folderGone(project).message;
  }
}
