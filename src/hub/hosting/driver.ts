import { existsSync } from "node:fs";
import { CostMeter } from "../../agents/claude/cost-meter.ts";
import { ClaudeProcess } from "../../agents/claude/process.ts";
import type { ClaudeMessage } from "../../agents/claude/protocol.ts";
import type { HostedTurnEnd, Interruption } from "../../agents/claude/turn-state.ts";
import { TurnState } from "../../agents/claude/turn-state.ts";
import { messageOf } from "../../base/errors.ts";
import type { Clock } from "../../base/units.ts";
import { KIB, MINUTE, SECOND } from "../../base/units.ts";
import type { ProjectSettings } from "../../config/projects.ts";
import { commandOf, describeMissing, describeTooOld, versionOf } from "../../link/hosted-client.ts";
import type { AnsweredPrompt } from "../../link/session-messages.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import { cutToBytes, renderAttributes } from "../../protocol/event.ts";
import { assign } from "../db/transaction.ts";
import type { Log } from "../home/log.ts";
import type { DriverStatus, SessionDriver } from "../sessions/driver.ts";
import type { Registry } from "../sessions/registry.ts";
import type { Session } from "../sessions/session.ts";
import type { Tools } from "../tools/tools.ts";
import type { Conversation } from "./conversations.ts";
import { launchOf, SERVER_NAME } from "./launch.ts";
import { folderGone, Obstacle, obstacleOfStart } from "./obstacles.ts";
import type { PermissionUses } from "./permissions.ts";
import { HostedPermissions } from "./permissions.ts";
import { preflight } from "./preflight.ts";
import type { ListedProject } from "./projects.ts";
import type { Setbacks } from "./setbacks.ts";
import { toolServer } from "./tool-server.ts";
import type { HostedTurns } from "./turns.ts";

export interface DriverUses extends PermissionUses {
  log: Log;
  registry: Registry;
  tools: Tools;
  turns: HostedTurns;
  setbacks: Setbacks;
  now: Clock;
}

/** Drives one process of a conversation that the hub has started. */
export class HostedDriver implements SessionDriver {
  readonly reportsReading = true;
  readonly room = Infinity;
  /** Resolves once the process has gone and the session has left the registry. */
  readonly ended: Promise<void>;
  /** It has been told to exit, and takes no more events. */
  isEnding = false;
  readonly costs: CostMeter;
  idleSince: number;
  readonly #permissions: HostedPermissions;
  #claude?: ClaudeProcess;
  #ready?: Promise<ClaudeProcess>;
  readonly #turn: TurnState;
  /** Messages that wait for the process to start, and ends of turns that wait to be stored. It is busy while any do. */
  #pending = 0;
  #obstacle?: Obstacle;
  #markEnded = (): void => {};

  constructor(
    private readonly uses: DriverUses,
    readonly session: Session,
    readonly project: ListedProject,
    readonly conversation: Conversation,
    budgetUsd: number,
  ) {
    this.costs = new CostMeter(budgetUsd, conversation.costUsd);
    this.idleSince = uses.now();
    this.#turn = new TurnState(uses.now);
    this.#permissions = new HostedPermissions(uses, session, conversation.claudeId);
    this.ended = new Promise((resolve) => {
      this.#markEnded = resolve;
    });
  }

  deliver(events: ChannelEvent[], isCompaction = false): void {
    const turn = this.#turn;
    this.#pending++;
    this.#updateBusy();
    this.#ready ??= this.#start();
    this.#ready.then(
      (claude) => {
        this.#pending--;
        const ids = events.map(({ meta }) => meta.event_id ?? "");
        if (turn.interrupted && turn.sent.size === 0)
          return this.#report(turn.close({ how: turn.interrupted.why, ids }));
        // Every one of them was damaged, and has been parked.
        if (ids.length === 0) return this.#updateBusy();
        turn.sent.set(isCompaction ? claude.say("/compact", true) : claude.say(events.map(asTag).join("\n")), ids);
      },
      // `#start` has dealt with it.
      () => {},
    );
  }

  async answer(key: string, answer: AnsweredPrompt): Promise<void> {
    this.#permissions.answer(key, answer);
  }

  interrupt(): { isStopping: boolean; text: string } {
    const { name, busy } = this.session;
    if (busy) this.#interrupt("stopped");
    return { isStopping: busy, text: busy ? `Stopping ${name}.` : `${name} is not working on anything.` };
  }

  describe(): DriverStatus {
    return { pid: this.session.pid, reason: "the hub started it" };
  }

  end(): void {
    this.isEnding = true;
    this.#claude?.end();
  }

  /** Applies the limits on time and money. Runs every few seconds. */
  tick({ idleMinutes, turnMinutes }: ProjectSettings, isBudgetSpent: boolean): void {
    const [turn, { busy }] = [this.#turn, this.session];
    this.#permissions.releaseClosed();
    const workedMs = turn.countTime(busy && !this.#permissions.isWaiting);
    if (turn.interrupted) {
      if (turn.hasIgnoredInterrupt) this.#abandonTurn();
    } else if (!busy) {
      if (Math.abs(this.uses.now() - this.idleSince) >= idleMinutes * MINUTE) this.end();
    } else if (workedMs >= turnMinutes * MINUTE) this.#interrupt("overran");
    else if (turn.hasFallenQuiet) this.#report(turn.finishWithoutResult());
    else if (isBudgetSpent && turn.hasWork) this.#interrupt("over-budget");
    else void this.#countCost();
  }

  /** Counted as it grows, a turn's cost is known if the turn is killed, and holds back those that run beside it. */
  async #countCost(): Promise<void> {
    const { db, turns } = this.uses;
    const usd = this.#claude && this.#turn.hasWork ? await this.costs.ask(this.#claude) : 0;
    if (usd > 0) db.writeLater((tx) => turns.spent(tx, this, usd));
  }

  async #start(): Promise<ClaudeProcess> {
    const { db, home, settings, registry, tools } = this.uses;
    const command = commandOf(settings.config);
    try {
      if (!existsSync(this.project.folder)) throw folderGone(this.project);
      const serveTool = toolServer(tools, settings, this.session);
      const claude = new ClaudeProcess(launchOf(home, settings, this.project, this.conversation, this.costs.leftUsd), {
        onMessage: (message) => this.#receive(message),
        onRequest: async (request, cancelled) => {
          if (request.subtype === "hook_callback") return this.#permissions.screen(request);
          if (request.subtype === "mcp_message") return serveTool(request.message, cancelled);
          return this.#permissions.decide(request, cancelled);
        },
        onStrayLine: (line) => this.uses.setbacks.strayLine(this, line),
      });
      this.#claude = claude;
      this.session.pid = claude.pid ?? 0;
      if (this.isEnding) claude.end();
      // Its pid is stored before it gets any work, so that a later hub can always find it.
      const saved = db.write((tx) => {
        // A program that could not be started has left the registry by now, and must not return to it.
        if (this.session.connected) registry.save(tx, this.session);
      });
      const checked = preflight(claude, command);
      if (this.conversation.isStarted) void this.costs.begin(claude);
      [, this.#permissions.allowRules] = await Promise.all([saved, checked]);
      void claude.exited.then((exit) => this.#leave(exit.text));
      return claude;
    } catch (error) {
      await this.#failToStart(error, command);
      throw error;
    }
  }

  async #failToStart(error: unknown, command: [string, ...string[]]): Promise<void> {
    const wasEnding = this.isEnding;
    this.#claude?.end();
    const exit = await this.#claude?.exited;
    if (error instanceof Obstacle) this.#obstacle = error;
    else if (exit?.spawnCode) this.#obstacle = new Obstacle(describeMissing(command[0]));
    else if (!wasEnding && !this.#obstacle) {
      // An old release exits on a flag that it does not know.
      const version = await versionOf(command);
      const problem = version && describeTooOld(version);
      if (problem) this.#obstacle = new Obstacle(problem);
    }
    this.#leave(exit && !/^SIGTERM|^exit code 143/.test(exit.text) ? exit.text : messageOf(error));
  }

  #leave(how: string): void {
    const { db, registry, setbacks } = this.uses;
    const obstacle = this.#obstacle;
    if (obstacle) db.writeLater((tx) => setbacks.blocked(tx, this, obstacle));
    else if (this.session.busy && !this.isEnding) db.writeLater((tx) => setbacks.crashed(tx, this, how));
    this.isEnding = true;
    registry.remove(this.session);
    this.#markEnded();
  }

  #receive(message: ClaudeMessage): void {
    const { db, turns } = this.uses;
    this.#turn.follow(message);
    const refusal = message.type === "result" && obstacleOfStart(message);
    if (refusal) this.#obstacle = refusal;
    else if (message.type === "result") {
      const { end, isSpent } = this.#turn.finish(message);
      if (isSpent) this.end();
      this.#report({ ...end, costUsd: this.costs.count(message.total_cost_usd) });
    } else if (message.type === "assistant") {
      const call = message.message.content.findLast(({ type }) => type === "tool_use");
      if (call?.name)
        this.session.activity = { tool: call.name, input: cutToBytes(JSON.stringify(call.input) ?? "", KIB) };
    } else if (message.type === "user" || message.type === "command_lifecycle") {
      const isEcho = message.type === "user";
      const ids = this.#turn.sent.get(
        (isEcho ? message.uuid : message.state === "started" && message.command_uuid) || "",
      );
      if (ids) db.writeLater((tx) => turns.seen(tx, this, ids, isEcho));
    }
    this.#updateBusy();
  }

  /** Stores the end of a turn, which on a full disk takes several tries. */
  #report(end: HostedTurnEnd): void {
    const { db, turns, log } = this.uses;
    this.session.activity = undefined;
    this.#pending++;
    const store = (): void => {
      db.write((tx) => {
        turns.ended(tx, this, end);
        assign(tx, this.session, "busy", this.#pending > 1 || this.#turn.hasWork);
      }).then(
        () => {
          this.#pending--;
          this.#updateBusy();
        },
        (error: unknown) => {
          log.warn(error);
          if (this.session.connected) setTimeout(store, SECOND).unref();
        },
      );
    };
    store();
  }

  #interrupt(why: Interruption): void {
    this.#turn.interrupted ??= { why, at: this.uses.now() };
    if (this.#turn.awaitsResult) this.#claude?.control("interrupt", { cancel_queued: true }).catch(() => {});
    else if (this.#pending === 0) this.#abandonTurn();
  }

  #abandonTurn(): void {
    this.end();
    this.#report(this.#turn.finishWithoutResult());
  }

  #updateBusy(): void {
    const isBusy = this.#pending > 0 || this.#turn.hasWork;
    if (this.session.busy || isBusy) this.idleSince = this.uses.now();
    this.session.busy = isBusy;
  }
}

function asTag({ content, meta }: ChannelEvent): string {
  return `<channel ${renderAttributes({ source: SERVER_NAME, ...meta })}>\n${content}\n</channel>`;
}
