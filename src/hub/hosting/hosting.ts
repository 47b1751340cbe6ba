import { DAY } from "../../base/units.ts";
import type { Tool } from "../../channel/tool.ts";
import { confineOf } from "../../config/projects.ts";
import type { Changes } from "../changes/changes.ts";
import type { Tx } from "../db/transaction.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { HomeParts } from "../home/layer.ts";
import type { Session } from "../sessions/session.ts";
import type { Tools } from "../tools/tools.ts";
import type { Workspaces } from "../workspaces/workspaces.ts";
import { Budget } from "./budget.ts";
import { type Conversation, Conversations } from "./conversations.ts";
import { HostedDriver, type HostedProcess } from "./driver.ts";
import { Failures } from "./failures.ts";
import { reviewFaults } from "./fault-review.ts";
import { Faults } from "./faults.ts";
import { Joins } from "./joins.ts";
import { HostedPermissions } from "./permissions.ts";
import { isPaused } from "./plan.ts";
import { Processes } from "./processes.ts";
import { type Projects, usesWorkspaces } from "./projects.ts";
import { Reminders } from "./reminders.ts";
import { runOutsideTool } from "./run-outside.ts";
import { SandboxCheck } from "./sandbox-check.ts";
import { faultOfProject, type ProjectStatus, projectStatus } from "./status.ts";
import { Supervisor } from "./supervisor.ts";
import { toolServer } from "./tool-server.ts";
import { HostedTurns } from "./turns.ts";
import { WaitNotices } from "./wait-notices.ts";
import { Workplaces } from "./workplaces.ts";

/** A one-way event's conversation ends this long after its last turn. A chat's lasts until `/new`. */
const SUBJECT_MS = 7 * DAY;

interface Uses
  extends Pick<
      WorkParts,
      keyof HomeParts | "access" | "lifecycle" | "outbox" | "history" | "registry" | "ties" | "held"
    >,
    Pick<WorkParts, "acceptor" | "dispatcher" | "approvals" | "reports" | "runs" | "faultReports"> {
  projects: Projects;
  workspaces: Workspaces;
  changes: Changes;
  tools: Tools;
  publishTool(session: Session): Tool;
}

export type Hosting = ReturnType<typeof createHosting>;

/** Makes the parts of this folder, and returns what the rest of the hub uses of them. */
export function createHosting(uses: Uses) {
  const { db, home, settings, log, access, lifecycle, outbox, history, registry, ties, held } = uses;
  const { projects, workspaces, changes, dispatcher, approvals, reports, runs, faultReports, tools, now } = uses;
  const conversations = new Conversations(db, now);
  const joins = new Joins({ db, lifecycle, outbox, ties, conversations });
  const budget = new Budget({ db, settings, access, runs, now });
  const reminders = new Reminders({ db, acceptor: uses.acceptor, lifecycle, runs, conversations, now });
  const faults = new Faults(db, now);
  const sandbox = new SandboxCheck(now);
  const notices = new WaitNotices({ db, outbox, ties, faults });
  const base = { db, home, settings, log, now, registry, projects, conversations };
  const queues = { lifecycle, outbox };
  const failures = new Failures({ ...base, ...queues, runs, faultReports, faults, notices });
  const turns = new HostedTurns({ ...base, ...queues, ties, held, runs, reports, budget, changes, faults, failures });
  const workplaces = new Workplaces({ ...base, lifecycle, workspaces, changes, failures });
  const createDriver = (hosted: HostedProcess): HostedDriver => {
    const { session, project } = hosted;
    const forPrompts = { db, home, settings, history, runs, prompts: approvals.prompts, ...queues };
    const permissions = new HostedPermissions(forPrompts, hosted);
    const serveTools = toolServer(tools, settings, session, {
      remind: reminders.toolFor(session),
      ...(usesWorkspaces(project) && project.settings.publish !== "off" && { publish: uses.publishTool(session) }),
      ...(confineOf(project.settings) && {
        run_outside_sandbox: runOutsideTool(hosted, permissions, (text) => settings.mask(text)),
      }),
    });
    return new HostedDriver({ db, log, now, turns, workplaces, permissions, serveTools }, hosted);
  };
  const processes = new Processes({ ...base, workplaces, sandbox, budget, failures, createDriver });
  const forPlans = { ...queues, dispatcher, workspaces, changes, runs, budget, faults };
  const supervisor = new Supervisor({ ...base, ...forPlans, reports, processes, notices });

  const startedAt = now();
  const review = (tx: Tx): void => reviewFaults(tx, { ...base, dispatcher, budget, faults, startedAt });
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
    for (const fault of faults.all) if (fault.conversation === conversation.id) faults.clear(tx, fault);
    tx.afterCommit(() => processes.find(conversation.id)?.end());
  };

  let hasSettings = false;
  budget.onSpent = review;
  dispatcher.explainProject = (...asked) => supervisor.explain(...asked);
  access.onRemoval((tx, chat) => {
    for (const conversation of conversations.ofChat(chat)) endConversation(tx, conversation);
  });
  lifecycle.onMove((tx, moves, { type }) => {
    if (type !== "retry") return;
    // The owner asks for it now, whatever stood in its way.
    faults.retryNow(tx);
    for (const fault of faults.all)
      if (moves.some(({ event }) => event.session === fault.conversation && event.session)) faults.clear(tx, fault);
  });

  return {
    conversations,
    joins,
    budget,
    supervisor,
    endConversation,
    resumeLine: (conversation: Conversation): string | undefined => workplaces.resumeLine(conversation),
    stop: (): Promise<void> => processes.stop().then(() => workspaces.idle()),

    async applySettings(): Promise<void> {
      await projects.refresh();
      await sandbox.refresh(projects.all);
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
      projects
        .refresh()
        .then(() => sandbox.refresh(projects.all))
        .catch(log.warn);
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
      const fault = faults.find({ project: name, conversation: "" });
      return projects.all.some((each) => each.name === name) && !(fault && isPaused(fault, now()));
    },

    status: (): ProjectStatus[] =>
      projects.all.map((project) =>
        projectStatus(
          { registry, conversations, budget, faults, failures, workplaces, workspaces, sandbox, reminders },
          project,
        ),
      ),
  };
}
