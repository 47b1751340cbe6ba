import { DAY } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import { Budget } from "./budget.ts";
import { conversationCommands } from "./commands.ts";
import { type Conversation, Conversations } from "./conversations.ts";
import { Failures } from "./failures.ts";
import { reviewFaults } from "./fault-review.ts";
import { Faults } from "./faults.ts";
import { Joins } from "./joins.ts";
import type { HostingParts, HostingUses } from "./layer.ts";
import { isPaused } from "./plan.ts";
import { Processes } from "./processes.ts";
import { Reminders } from "./reminders.ts";
import { SandboxCheck } from "./sandbox-check.ts";
import { faultOfProject, type ProjectStatus, projectStatus } from "./status.ts";
import { Supervisor } from "./supervisor.ts";
import { HostedTurns } from "./turns.ts";
import { Workplaces } from "./workplaces.ts";

/** A one-way event's conversation ends this long after its last turn. A chat's lasts until `/new`. */
const SUBJECT_MS = 7 * DAY;

export type Hosting = ReturnType<typeof createHosting>;

/** Makes the parts of this folder, and returns what the rest of the hub uses of them. */
export function createHosting(uses: HostingUses) {
  const parts = createHostingParts(uses);
  const { db, log, access, lifecycle, ties, dispatcher, approvals, runs, projects, workspaces, now } = parts;
  const { conversations, budget, faults, sandbox, joins, reminders, workplaces } = parts;
  const processes = new Processes(parts);
  const supervisor = new Supervisor(parts, processes);

  const startedAt = now();
  const refresh = (): Promise<void> => projects.refresh().then(() => sandbox.refresh(projects.all));
  const review = (tx: Tx): void => reviewFaults(tx, parts, startedAt);
  const planAgain = (tx: Tx): void => {
    review(tx);
    supervisor.planAgain();
  };
  const endConversation = (tx: Tx, conversation: Conversation): void => {
    const { joinedBy = "" } = conversation;
    if (ties.get(joinedBy).joined?.ref.id === conversation.id) joins.leave(tx, joinedBy, !access.admitsChat(joinedBy));
    conversations.end(tx, conversation.id);
    reminders.cancel(tx, conversation.id);
    workplaces.ended(tx, conversation);
    approvals.conversationEnded(tx, conversation.id);
    faults.clear(tx, (fault) => fault.conversation === conversation.id);
    tx.afterCommit(() => processes.find(conversation.id)?.end());
  };

  let hasSettings = false;
  budget.onSpent = review;
  dispatcher.explainProject = (...asked) => supervisor.explain(...asked);
  access.onRemoval.add((tx, chat) => {
    for (const conversation of conversations.ofChat(chat)) endConversation(tx, conversation);
  });
  access.onNameFreed.add((tx, chat) => {
    conversations.disown(tx, chat);
    parts.changes.table.stopTelling(tx, chat);
  });
  lifecycle.onMove.add((tx, moves, { type }) => {
    if (type !== "retry") return;
    // The owner asks for it now, whatever stood in its way.
    faults.retryNow(tx);
    faults.clear(tx, (fault) => moves.some(({ event }) => event.session && event.session === fault.conversation));
  });

  return {
    conversations,
    joins,
    supervisor,
    commands: conversationCommands(parts, endConversation),
    resumeLine: (conversation: Conversation): string | undefined => workplaces.resumeLine(conversation),
    stop: (): Promise<void> => processes.stop().then(() => workspaces.idle()),

    async applySettings(): Promise<void> {
      await refresh();
      const isEdit = hasSettings;
      hasSettings = true;
      void workplaces.adoptOldWorktrees();
      db.writeLater((tx) => {
        // The edit may be the cure.
        if (isEdit) faults.retryNow(tx);
        planAgain(tx);
      });
    },

    /** Runs every few seconds. */
    tick(): void {
      if (!hasSettings) return;
      refresh().catch(log.warn);
      db.writeLater(planAgain);
      db.writeLater((tx) => reminders.fire(tx));
      for (const driver of processes.drivers) {
        const project = projects.inFolder(driver.project.folder);
        const isPayerSpent = runs.table.open(driver.session.id).some((run) => budget.hasSpentAll(run));
        if (project) driver.tick(project.settings, isPayerSpent || budget.leftToday(project) <= 0);
        else driver.end();
      }
    },

    prune(tx: Tx, before: number): void {
      for (const conversation of conversations.usedBefore(now() - SUBJECT_MS, 1000))
        if (!conversation.chat || !projects.inFolder(conversation.folder)) endConversation(tx, conversation);
      conversations.prune(tx, before);
      workplaces.prune(tx);
      budget.prune(tx, before);
      reminders.prune(tx);
    },

    /** What keeps projects from working, in words, by their names. */
    faults: (): [project: string, text: string][] =>
      projects.all.flatMap(({ name }): [string, string][] => {
        const text = faultOfProject(faults, name);
        return text ? [[name, text]] : [];
      }),

    /** Whether a turn could start in the project of this name. */
    canWork(name: string): boolean {
      const fault = faults.find(name);
      return projects.named(name) !== undefined && !(fault && isPaused(fault, now()));
    },

    status: (): ProjectStatus[] => projects.all.map((project) => projectStatus(parts, project)),
  };
}

/** Each is made after those that it uses. */
function createHostingParts(uses: HostingUses): HostingParts {
  const first = {
    ...uses,
    conversations: new Conversations(uses.db),
    budget: new Budget(uses),
    faults: new Faults(uses),
    sandbox: new SandboxCheck(uses.now),
  };
  const second = { ...first, joins: new Joins(first), reminders: new Reminders(first), failures: new Failures(first) };
  return { ...second, turns: new HostedTurns(second), workplaces: new Workplaces(second) };
}
