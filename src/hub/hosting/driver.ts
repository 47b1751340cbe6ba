import { Agent, type Host } from "../../agents/claude/agent.ts";
import type { AgentEvent, Interruption, ProcessFailure, ToolCall, TurnEnd } from "../../agents/claude/events.ts";
import { type Launch, SERVER_NAME } from "../../agents/claude/launch.ts";
import { KIB, MINUTE, realPath, serially } from "../../base/index.ts";
import type { ProjectSettings } from "../../config/projects.ts";
import type { AnsweredPrompt } from "../../link/session-messages.ts";
import { type ChannelEvent, cleanEvent, cutToBytes, renderAttributes } from "../../protocol/event.ts";
import { assign, type Tx } from "../db/index.ts";
import type { DriverStatus, Session, SessionDriver } from "../sessions/session.ts";
import { CheckWatch } from "./check-watch.ts";
import type { Conversation, Phase } from "./conversations.ts";
import type { Confinement } from "./launch.ts";
import type { HostingParts } from "./layer.ts";
import { HostedPermissions } from "./permissions.ts";
import type { ListedProject } from "./projects.ts";
import { toolServer } from "./tool-server.ts";

/** One process of a conversation, as the parts that serve it see it. */
export type HostedProcess = Pick<HostedDriver, "session" | "project" | "conversation" | "confinement">;

/** Joins one agent to the hub: gives it events, and has what it reports stored. */
export class HostedDriver implements SessionDriver {
  readonly reportsReading = true;
  readonly room = Infinity;
  /** Set once it is launched, if it is confined. */
  confinement?: Confinement;
  idleSince: number;
  /** Stands for the settings that it was launched with. */
  launchKey?: string;
  /** Claude Code has been greeted, and takes messages. */
  hasStarted = false;
  #agent?: Agent;
  readonly #ending = new AbortController();
  /** What it reports is stored in order, though a turn's end first waits for a snapshot. */
  readonly #inOrder = serially();
  #briefing: string[] = [];
  /** Messages that wait for the process to start. */
  readonly #unsent: { text: string; ids: string[]; isCommand: boolean }[] = [];
  /** The calls that have begun and not ended, by id. */
  readonly #calls = new Map<string, ToolCall>();
  readonly #check: CheckWatch;
  readonly #permissions: HostedPermissions;
  /** How many ends of turns wait to be stored. */
  #unstored = 0;

  constructor(
    private readonly uses: HostingParts,
    readonly session: Session,
    public project: ListedProject,
    readonly conversation: Conversation,
  ) {
    this.idleSince = uses.now();
    this.#check = new CheckWatch(project.settings.check);
    this.#permissions = new HostedPermissions(uses, this);
  }

  get phase(): Exclude<Phase, "asleep"> {
    if (this.ending.aborted || this.#agent?.isEnding) return "finishing";
    return this.hasStarted ? "running" : "preparing";
  }

  /** Fires when it is told to end. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  get waitsForPerson(): boolean {
    return this.#permissions.isWaiting;
  }

  /** What the process believes that it may still spend. */
  get leftUsd(): number {
    return this.#agent?.costs.leftUsd ?? 0;
  }

  /** Starts Claude Code, which gets no work before `onSpawn` resolves. Resolves once it has gone, with why if work was lost. */
  async run(launch: Launch, briefing: string[], onSpawn: () => Promise<void>): Promise<ProcessFailure | undefined> {
    if (this.ending.aborted) return undefined;
    const serve = toolServer(this.uses, this, this.#permissions);
    const host: Host = {
      onEvent: (event) => this.#receive(event),
      screen: (call) => {
        this.#check.started(call.id, call, realPath(launch.folder), !this.session.hasBackground);
        return this.#permissions.screen(call);
      },
      decide: (ask, cancelled) => this.#permissions.decide(ask, cancelled),
      // What a tool stores must follow what Claude Code reported before the call.
      serve: (message, cancelled) => this.#inOrder(() => {}).then(() => serve(message, cancelled)),
    };
    const { log, now } = this.uses;
    const about = { project: this.project.name };
    const agent = new Agent(launch, host, now);
    if (agent.pid) log.info(`Claude Code started, with pid ${agent.pid}.`, about);
    this.#agent = agent;
    this.session.pid = agent.pid;
    const [failure] = await Promise.all([agent.start(), onSpawn()]).catch(async (error: unknown) => {
      agent.end();
      await agent.exit();
      throw error;
    });
    this.hasStarted = !failure && !agent.isEnding;
    this.#briefing = briefing;
    this.#send();
    const exit = await agent.exit();
    if (agent.pid) log.info(`Claude Code ended, with pid ${agent.pid}.`, about);
    await this.#inOrder(() => {});
    return failure ?? (this.#hasWork() ? exit : undefined);
  }

  deliver(events: ChannelEvent[], isCompaction = false): void {
    const ids = events.map(({ meta }) => meta.event_id ?? "");
    const text = isCompaction ? "/compact" : events.map(asTag).join("\n");
    // With none, every one of them was damaged and has been parked.
    if (ids.length > 0) this.#unsent.push({ text, ids, isCommand: isCompaction });
    this.#send();
  }

  async answer(key: string, answer: AnsweredPrompt): Promise<void> {
    this.#permissions.answer(key, answer);
  }

  interrupt(): { isStopping: boolean; text: string } {
    const { name, busy } = this.session;
    if (busy) this.#interrupt("stopped");
    return { isStopping: busy, text: busy ? `Stopping ${name}.` : `${name} is not working on anything.` };
  }

  recordEdits(): Promise<void> {
    return this.#inOrder(() => this.uses.workplaces.record(this, this.#check.take()));
  }

  describe(): DriverStatus {
    return { pid: this.session.pid, reason: "the hub started it" };
  }

  end(): void {
    this.#ending.abort();
    this.#agent?.end();
  }

  /** Applies the limits on time and money. Runs every few seconds. */
  tick({ idleMinutes, turnMinutes }: ProjectSettings, isBudgetSpent: boolean): void {
    const agent = this.#agent;
    if (!agent || this.phase !== "running") return;
    this.#permissions.releaseClosed();
    const { hasWork, isInterrupted } = agent.turn;
    const workedMs = agent.turn.countTime(hasWork && !this.waitsForPerson);
    if (!this.session.busy && Math.abs(this.uses.now() - this.idleSince) >= idleMinutes * MINUTE) this.end();
    else if (hasWork && !isInterrupted && workedMs >= turnMinutes * MINUTE) this.#interrupt("overran");
    else if (hasWork && !isInterrupted && isBudgetSpent) this.#interrupt("over-budget");
    else void agent.poll();
  }

  #send(): void {
    const { db, log, workplaces, workspaces } = this.uses;
    this.#updateBusy();
    const sending = async (): Promise<void> => {
      const notes = await workplaces.notesFor(this.conversation);
      for (const { text, ids, isCommand } of this.#unsent.splice(0)) {
        const told = isCommand ? [] : [...this.#briefing.splice(0), ...notes.splice(0)];
        const notice = told.length > 0 ? [asTag(cleanEvent(told.join("\n"), { notice: "workspace" }))] : [];
        this.#agent?.say([text, ...notice].join("\n"), ids, isCommand);
        if (told.length > 0) db.writeLater((tx) => workspaces.table.removeNotes(tx, this.conversation.id, told));
      }
    };
    if (this.hasStarted) this.#inOrder(sending).catch(log.warn);
  }

  #interrupt(why: Interruption): void {
    if (this.#agent?.turn.hasWork) this.#agent.interrupt(why);
    else if (this.#unsent.length > 0) this.#store({ how: why, ids: this.#unsent.splice(0).flatMap(({ ids }) => ids) });
  }

  #receive(event: AgentEvent): void {
    const { db, turns, failures } = this.uses;
    const write = (job: (tx: Tx) => void): void => void this.#inOrder(() => db.writeLater(job));
    if (event.type === "turn-ended") this.#store(event.end);
    else if (event.type === "seen") write((tx) => turns.seen(tx, this, event.ids, event.isStored));
    else if (event.type === "cost") write((tx) => turns.spent(tx, this, event.usd));
    else if (event.type === "limit-near") write((tx) => turns.limitNear(tx, this, event.resetsAt));
    else if (event.type === "background") {
      // What ends along with the process has not finished.
      const hasBackground = event.isRunning || this.phase === "finishing";
      this.session.hasBackground = hasBackground;
      write((tx) => turns.backgroundChanged(tx, this, hasBackground));
    } else if (event.type === "stray-line") failures.strayLine(this, event.line);
    else if (event.type === "tool-started") {
      this.#calls.set(event.id, event);
      write((tx) => turns.callStarted(tx, this, event));
      // These are not screened, and may change files too.
      if (/^mcp__(?!switchboard__(?!run_outside))/.test(event.tool))
        this.#check.started(event.id, { ...event, cwd: "" }, "", false);
      this.session.activity = { tool: event.tool, input: cutToBytes(JSON.stringify(event.input) ?? "", KIB) };
    } else if (event.type === "tool-ended") {
      const call = this.#calls.get(event.id);
      this.#calls.delete(event.id);
      this.#check.ended(event.id, event.result, event.isError, !this.session.hasBackground);
      const approvedBy = this.#permissions.callEnded(event.id, call?.tool);
      if (call) write((tx) => turns.callEnded(tx, this, { ...call, ...event }, approvedBy));
    }
    this.#updateBusy();
  }

  /** Stores the end of a turn. On a full disk all that follows waits, since a later end would settle its events. */
  #store(end: TurnEnd): void {
    const { db, turns, workplaces, log } = this.uses;
    this.session.activity = undefined;
    this.#unstored++;
    const storing = async (): Promise<void> => {
      await workplaces.record(this, this.#check.take()).catch(log.warn);
      await db.writeWhenPossible((tx) => {
        turns.ended(tx, this, end);
        assign(tx, this.session, "busy", this.#hasWork() || this.#unstored > 1);
      }, this.ending);
      this.#unstored--;
      this.#updateBusy();
    };
    this.#inOrder(storing).catch((error: unknown) => {
      log.warn(error);
      // Its events come again in a new process.
      this.end();
    });
  }

  #hasWork(): boolean {
    return this.#unsent.length > 0 || (this.#agent?.turn.hasWork ?? false);
  }

  #updateBusy(): void {
    const isBusy = this.#hasWork() || this.#unstored > 0;
    if (this.session.busy || isBusy) this.idleSince = this.uses.now();
    this.session.busy = isBusy;
  }
}

function asTag({ content, meta }: ChannelEvent): string {
  return `<channel ${renderAttributes({ source: SERVER_NAME, ...meta })}>\n${content}\n</channel>`;
}
