import { randomUUID } from "node:crypto";
import { obtain } from "../../base/collections.ts";
import { count } from "../../base/units.ts";
import type { Access } from "../access/access.ts";
import type { Tx } from "../db/transaction.ts";
import { assign } from "../db/transaction.ts";
import { unpackAddress } from "../events/address.ts";
import type { EventRow } from "../events/event.ts";
import type { Dispatcher } from "../routing/dispatcher.ts";
import type { Group } from "../routing/queue-index.ts";
import type { Reports } from "../runs/reports.ts";
import type { ChatTies } from "../sessions/chat-ties.ts";
import { Session } from "../sessions/session.ts";
import type { Budget } from "./budget.ts";
import type { Conversation, Conversations } from "./conversations.ts";
import { isCompaction, newConversation, topicOf, worktreeFolder } from "./conversations.ts";
import type { DriverUses } from "./driver.ts";
import { HostedDriver } from "./driver.ts";
import type { ListedProject, Projects } from "./projects.ts";
import type { Troubles } from "./troubles.ts";
import type { Worktrees } from "./worktrees.ts";

/** How far into each group of queues it looks for something that can start. */
const LOOK_AHEAD = 100;
const EVENTS_PER_TURN = 20;
/** A process knows only what was left when it started. Once the truth is this far from that, it is replaced. */
const BUDGET_SLACK = 1.25;

export interface SchedulerUses extends DriverUses {
  access: Access;
  ties: ChatTies;
  dispatcher: Dispatcher;
  reports: Reports;
  budget: Budget;
  projects: Projects;
  conversations: Conversations;
  troubles: Troubles;
  worktrees: Worktrees;
}

/** The waiting events of one conversation. */
interface Work {
  project: ListedProject;
  conversation: Conversation;
  events: EventRow[];
}

/** What earlier work in a plan has to wait for. Nothing that comes later may take it first. */
interface Line {
  forProcess: boolean;
  forFolders: Set<string>;
}

/** Decides which conversations run, and starts their processes. People come first, and then whoever has waited longest. */
export class Scheduler {
  /** The names of the projects for which events wait. */
  wanted: ReadonlySet<string> = new Set();
  /** What the last plan was made from. */
  #planned?: string;

  constructor(private readonly uses: SchedulerUses) {}

  get drivers(): HostedDriver[] {
    return this.uses.registry.all.flatMap(({ driver }) => (driver instanceof HostedDriver ? driver : []));
  }

  /** For when time has passed or the config has changed, which `schedule` cannot see. */
  planAgain(): void {
    this.#planned = undefined;
  }

  /** Runs at the end of each transaction, with the events that wait for projects. */
  schedule(tx: Tx, groups: readonly Group[]): void {
    if (!this.#hasChanged(tx, groups)) return;
    const { budget, setbacks } = this.uses;
    this.wanted = new Set(groups.map(({ taker }) => taker.name));
    const line: Line = { forProcess: false, forFolders: new Set() };
    for (const work of this.#waitingWork(groups)) {
      const { project, events } = work;
      if (this.#isHeldByTrouble(work)) setbacks.tellOfTrouble(tx, project, events);
      else if (!this.#isHeldByLimit(work)) this.#run(tx, work, budget.leftToday(project), line);
    }
  }

  /** A plan reads many events, and most commits have nothing to do with them. */
  #hasChanged(tx: Tx, groups: readonly Group[]): boolean {
    const sessions = groups.length > 0 ? this.uses.registry.all.filter(({ kind }) => kind === "hosted") : [];
    const state = [
      ...groups.map(({ version }) => version),
      ...sessions.map(({ id, busy, driver }) => [id, busy, driver instanceof HostedDriver && driver.isEnding]),
    ].join();
    if (state === this.#planned) return false;
    this.#planned = state;
    tx.onRollback(() => this.planAgain());
    return true;
  }

  #waitingWork(groups: readonly Group[]): Work[] {
    const { lifecycle, projects, conversations } = this.uses;
    const byConversation = new Map<string, Work>();
    /** A quote goes on with the conversation that it quotes, unless that would show one chat's words to another. */
    const quotedBy = ({ address, chat }: EventRow, folder: string): Conversation | undefined => {
      const { quoted } = unpackAddress(address);
      const conversation = quoted && conversations.findById(folder, quoted.id);
      if (!conversation) return undefined;
      const joining = byConversation.get(conversation.id)?.events.find((event) => event.chat)?.chat;
      return (conversation.chat ?? conversation.joinedBy ?? joining ?? chat) === chat ? conversation : undefined;
    };
    const waiting = groups.flatMap(({ taker, queues, lane }) =>
      lifecycle.events.oldestIn(queues, LOOK_AHEAD).map((event) => ({ event, taker, isWebhook: lane === "webhook" })),
    );
    waiting.sort((a, b) => +a.isWebhook - +b.isWebhook || +!a.event.chat - +!b.event.chat || a.event.seq - b.event.seq);
    for (const { event, taker } of waiting) {
      const project = projects.all.find(({ name }) => name === taker.name);
      if (!project) continue;
      const topic = topicOf(event, event.chat ? undefined : lifecycle.events.content(event)?.subject);
      const known = quotedBy(event, project.folder) ?? conversations.find(project.folder, topic);
      const make = (): Work => ({
        project,
        conversation: known ?? newConversation(project, topic, event.chat ?? undefined),
        events: [],
      });
      obtain(byConversation, known?.id ?? `${project.name} ${topic}`, make).events.push(event);
    }
    return [...byConversation.values()];
  }

  #isHeldByTrouble({ project, events }: Work): boolean {
    const { budget, troubles } = this.uses;
    const [{ name }, spent] = [project, budget.troubleOf(project)];
    if (spent) troubles.note(name, spent, "budget");
    else if (troubles.kindOf(name) === "budget") troubles.clear(name);
    // Other events may be the cause of a crash, and must not keep a person from a first try.
    const isFirstTry = events.every(({ chat, attempts }) => chat && attempts === 0);
    return spent !== undefined || (troubles.isPaused(name) && !(isFirstTry && troubles.kindOf(name) === "crash"));
  }

  /** A retry by the owner, which resets the attempts, also lets it go on. */
  #isHeldByLimit({ project, conversation: { overran }, events }: Work): boolean {
    return (
      overran?.minutes === project.settings.turnMinutes &&
      events.every(({ seq }) => seq <= overran.throughSeq) &&
      events.some(({ attempts }) => attempts > 0)
    );
  }

  #run(tx: Tx, work: Work, budgetUsd: number, line: Line): void {
    const { registry, settings, worktrees } = this.uses;
    const { project, conversation, events } = work;
    const session = registry.get(conversation.id);
    const driver = session?.driver instanceof HostedDriver ? session.driver : undefined;
    const workFolder = worktreeFolder(conversation) ?? project.folder;
    // An earlier hub's process may still be on this conversation, or one of ours may be on its way out.
    if ((session && (!driver || driver.isEnding)) || worktrees.isBusy(conversation.id)) return;
    if (driver?.session.busy) {
      // A person may add to their turn. A stream of webhooks would never let it end.
      const mayJoin = events.some(({ chat }) => chat) || !(line.forProcess || line.forFolders.has(workFolder));
      if (mayJoin) this.#deliver(tx, driver, work);
      return;
    }

    const hosted = registry.all.filter(({ kind }) => kind === "hosted");
    const isFolderInUse = hosted.some(
      (other) =>
        other !== session && (other.workFolder ?? other.project) === workFolder && (other.busy || !other.connected),
    );
    const { maxSessions } = settings.config.hosting;
    if (isFolderInUse) {
      line.forFolders.add(workFolder);
      this.#tellToWait(tx, work, `${project.name} is working on something else`);
    } else if (driver && (isOutdated(driver, project, budgetUsd) || line.forProcess))
      tx.afterCommit(() => driver.end());
    else if (driver) this.#deliver(tx, driver, work);
    else if (!line.forProcess && hosted.length < maxSessions) this.#deliver(tx, this.#start(tx, work, budgetUsd), work);
    else {
      if (line.forProcess || !this.#makeRoom(tx))
        this.#tellToWait(tx, work, `The hub may run ${count(maxSessions, "session")} at once, and has no room`);
      line.forProcess = true;
    }
  }

  /** Ends the process that has been idle longest, unless one is ending already. False if all are at work. */
  #makeRoom(tx: Tx): boolean {
    const { drivers } = this;
    if (drivers.some(({ isEnding }) => isEnding)) return true;
    const [idle] = drivers.filter(({ session }) => !session.busy).sort((a, b) => a.idleSince - b.idleSince);
    if (idle) tx.afterCommit(() => idle.end());
    return idle !== undefined;
  }

  #start(tx: Tx, { project, conversation: stored }: Work, budgetUsd: number): HostedDriver {
    const { registry, conversations, worktrees } = this.uses;
    // Claude Code refuses an id that it has met before, even from a process that stored nothing.
    const conversation = { ...stored, claudeId: stored.isStarted ? stored.claudeId : randomUUID(), overran: undefined };
    const session = new Session({
      id: conversation.id,
      kind: "hosted",
      name: project.name,
      project: project.folder,
      pid: 0,
      listening: false,
      confirmed: true,
    });
    const driver = new HostedDriver(this.uses, session, project, conversation, budgetUsd);
    Object.assign(session, {
      driver,
      workFolder: worktreeFolder(conversation),
      reach: { chats: new Set(), reportChats: new Set() },
    });
    conversations.use(tx, conversation);
    registry.save(tx, session);
    // Nobody may ever come back to a one-way event, so its worktree does not wait for the conversation's end.
    if (!conversation.chat) void driver.ended.then(() => worktrees.tidy(conversation));
    return driver;
  }

  #deliver(tx: Tx, driver: HostedDriver, { project, conversation, events: waiting }: Work): void {
    const { dispatcher, reports, conversations } = this.uses;
    const { session } = driver;
    // A compaction is a message of its own.
    const compactionAt = waiting.findIndex(isCompaction);
    const events = waiting.slice(0, Math.min(EVENTS_PER_TURN, compactionAt < 0 ? Infinity : compactionAt || 1));
    for (const event of events) {
      if (event.chat) session.reach?.chats.add(event.chat);
      else for (const chat of reports.targetsOf(event, project.name)) session.reach?.reportChats.add(chat);
      if (event.chat && !conversation.chat) conversations.change(tx, conversation.id, { joinedBy: event.chat });
    }
    const pushes = dispatcher.push(tx, session, events);
    assign(tx, session, "busy", true);
    tx.afterCommit(() => driver.deliver(pushes, compactionAt === 0));
  }

  #tellToWait(tx: Tx, { events: [first] }: Work, why: string): void {
    const { ties, outbox } = this.uses;
    const chat = first?.chat;
    if (!chat || ties.get(chat).noted === "turn") return;
    ties.set(tx, chat, "noted", "turn");
    outbox.notify(tx, chat, `${why}. Your message is kept, and waits its turn.`);
  }
}

function isOutdated(
  { costs: { leftUsd }, project: launched }: HostedDriver,
  project: ListedProject,
  budgetUsd: number,
): boolean {
  const isBudgetOff = leftUsd > budgetUsd * BUDGET_SLACK || budgetUsd > leftUsd * BUDGET_SLACK;
  return isBudgetOff || launchSettings(launched) !== launchSettings(project);
}

/** The settings that a running process cannot be told have changed. */
function launchSettings({ name, settings: { model, permissionMode, allowedTools } }: ListedProject): string {
  return JSON.stringify([name, model, permissionMode, allowedTools]);
}
