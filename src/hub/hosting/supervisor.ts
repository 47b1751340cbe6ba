import { randomUUID } from "node:crypto";
import { messageOf } from "../../base/index.ts";
import { assign, type Tx } from "../db/index.ts";
import { type Address, type EventRow, isPersonsWord, unpackAddress } from "../events/index.ts";
import { EVENTS_PER_TURN, readBacklog, type WaitingWork } from "./backlog.ts";
import type { HostedDriver } from "./driver.ts";
import { describeWait } from "./fault-text.ts";
import type { HostingParts } from "./layer.ts";
import { isShared, plan, type Step, type Wait } from "./plan.ts";
import type { Processes } from "./processes.ts";

/** How many queues are read beyond those that could start or are held by a fault. */
const SPARE_DEPTH = 10;

/** Makes a plan whenever something has changed, and carries it out. Each step is a write of its own, and fails alone. */
export class Supervisor {
  /** Why the last plan, or a step of it, failed. */
  failure?: string;
  /** What the last plan was made from. */
  #planned?: string;
  #isCarryingOut = false;
  #waits: Extract<Step<WaitingWork>, { step: "wait" }>[] = [];

  constructor(
    private readonly uses: HostingParts,
    private readonly processes: Processes,
  ) {}

  /** For when time has passed or the config has changed, which `wake` cannot see. */
  planAgain(): void {
    this.#planned = undefined;
  }

  /** Runs after each transaction. A plan reads many events, and most transactions have nothing to do with them. */
  wake(): void {
    const { dispatcher, log } = this.uses;
    if (this.#isCarryingOut || dispatcher.forProjects.length === 0) return;
    const state = `${dispatcher.forProjects.map(({ version }) => version)} ${this.processes.fingerprint()}`;
    if (state === this.#planned) return;
    this.#planned = state;
    this.#isCarryingOut = true;
    void this.#carryOut().then(([error]) => {
      if (error && !this.failure) log.error(error);
      this.failure = error
        ? `The hub fails at starting hosted sessions (${messageOf(error)}). Nothing is lost. Its log has more.`
        : undefined;
      this.#isCarryingOut = false;
      this.wake();
    });
  }

  plan(): Step<WaitingWork>[] {
    const { settings, faults, now } = this.uses;
    const { maxSessions } = settings.config.hosting;
    const depth =
      maxSessions + faults.all.length + this.#waits.filter(({ why }) => why.wait === "person").length + SPARE_DEPTH;
    const chatsAtWork = this.processes.drivers.flatMap(({ conversation }) => conversation.chat ?? []);
    const waiting = readBacklog(this.uses, depth, chatsAtWork);
    const steps = plan({ now: now(), maxSessions, faults: faults.all, running: this.processes.running(), waiting });
    this.#waits = steps.filter((step) => step.step === "wait");
    return steps;
  }

  /** The last plan's reason for an event, or a queue. What lies behind the front of the backlog waits as the end of that does. */
  explain(project: string, { chat }: Address, id?: string): string | undefined {
    const waits = this.#waits.filter(({ work }) => work.project === project);
    const holding = (test: (event: EventRow) => boolean) => waits.find(({ work }) => work.events.some(test));
    const found =
      holding((event) => event.id === id) ??
      holding((event) => event.chat === (chat ?? null)) ??
      waits.findLast(({ why }) => isShared(why) || (why.wait === "fault" && !why.fault.conversation));
    return found && describeWait(project, found.why);
  }

  /** Resolves with what went wrong. */
  async #carryOut(): Promise<unknown[]> {
    try {
      const outcomes = await Promise.allSettled(this.plan().map((step) => this.#take(step)));
      if (this.uses.db.fault) return [];
      return outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    } catch (error) {
      return [error];
    }
  }

  async #take(step: Step<WaitingWork>): Promise<void> {
    if (step.step === "end") return this.processes.find(step.conversation)?.end();
    if (step.step === "wait") return this.#tellOfWait(step.work, step.why);
    await this.uses.db.write((tx) => {
      // Other writes may have come between the plan and this one.
      const events = this.#stillWaiting(step.work);
      const driver =
        events.length > 0 &&
        (step.step === "start" ? this.#start(tx, step.work) : this.processes.find(step.work.conversation));
      if (driver && driver.phase !== "finishing") this.#deliver(tx, driver, events);
    });
  }

  /** Tells a chat, once, why its message waits. */
  async #tellOfWait({ project, events }: WaitingWork, why: Wait): Promise<void> {
    const { db, outbox, ties, faults } = this.uses;
    const chat = events.find((event) => event.chat)?.chat;
    if (!chat) return;
    if (why.wait === "fault" && !why.fault.told.includes(chat)) {
      await db.write((tx) => faults.tell(tx, why.fault, events));
    } else if (why.wait === "person") {
      const key = `spent ${events.at(-1)?.id}`;
      const text = `${describeWait(project, why)} Your message is kept.`;
      if (!outbox.find(key)) await db.write((tx) => outbox.notify(tx, chat, text, { key }));
    } else if (isShared(why) && ties.get(chat).noted !== "turn") {
      await db.write((tx) => {
        ties.set(tx, chat, "noted", "turn");
        outbox.notify(tx, chat, `${describeWait(project, why)} Your message is kept, and waits its turn.`);
      });
    }
  }

  #stillWaiting({ conversation, events }: WaitingWork): EventRow[] {
    const { lifecycle, conversations } = this.uses;
    const { endedAt, joinedBy } = conversations.get(conversation) ?? {};
    // Another chat may have joined it since the plan was made.
    if (this.processes.isStopping || endedAt || events.some(({ chat }) => chat && chat !== (joinedBy ?? chat)))
      return [];
    const addresses = new Map(events.map(({ id, address }) => [id, address]));
    return lifecycle.events
      .findAll(addresses.keys())
      .filter(({ id, state, address }) => state === "queued" && address === addresses.get(id));
  }

  #start(tx: Tx, { listed, stored, newTopic }: WaitingWork): HostedDriver {
    const { conversations, now } = this.uses;
    if (newTopic) {
      conversations.insert(tx, stored);
      conversations.addTopic(tx, stored, newTopic);
    }
    // Claude Code refuses an id that it has met before, even from a process that stored nothing.
    const claudeId = stored.isStarted ? stored.claudeId : randomUUID();
    const change = { claudeId, phase: "preparing", usedAt: now() } as const;
    conversations.change(tx, stored.id, change);
    return this.processes.start(tx, listed, { ...stored, ...change });
  }

  #deliver(tx: Tx, driver: HostedDriver, waiting: EventRow[]): void {
    const { dispatcher, reports, conversations, faults } = this.uses;
    const { session, conversation, project } = driver;
    // A compaction is a message of its own.
    const compactionAt = waiting.findIndex(({ address }) => unpackAddress(address).own === "compaction");
    const events = waiting.slice(0, Math.min(EVENTS_PER_TURN, compactionAt < 0 ? Infinity : compactionAt || 1));
    for (const event of events) {
      if (event.chat) session.reach?.chats.add(event.chat);
      else for (const chat of reports.targetsOf(event, project.name)) session.reach?.reportChats.add(chat);
      if (event.chat && !conversation.chat) conversations.change(tx, conversation.id, { joinedBy: event.chat });
    }
    if (events.some(isPersonsWord)) conversations.change(tx, conversation.id, { heardAt: this.uses.now() });
    const own = faults.find(project.name, conversation.id);
    if (own?.detail.code === "overran") faults.clear(tx, (fault) => fault === own);
    const pushes = dispatcher.push(tx, session, events);
    assign(tx, session, "busy", true);
    tx.afterCommit(() => driver.deliver(pushes, compactionAt === 0));
  }
}
