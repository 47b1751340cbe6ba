import { type Clock, MINUTE, messageOf, within } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Decision } from "../../protocol/permission.ts";
import { isTooOld, versionOf } from "./client.ts";
import { CostMeter } from "./cost-meter.ts";
import { type AgentEvent, type Ask, eventsIn, type Interruption, type ProcessFailure, readAsk } from "./events.ts";
import { commandLine, type Launch, SERVER_NAME } from "./launch.ts";
import { ClaudeProcess } from "./process.ts";
import * as protocol from "./protocol.ts";
import { TurnState } from "./turn-state.ts";

const START_MS = MINUTE;

/** A call that Claude Code has not yet judged. */
export interface ProposedCall {
  id?: string;
  tool: string;
  input: Record<string, unknown>;
  cwd: string;
  permissionMode?: string;
  /** From all of Claude Code's settings. */
  allowRules: readonly string[];
  /** Those settings hold every command in the sandbox. An organisation's can override the host's. */
  isSandboxed: boolean;
}

export interface Screening {
  decision: "allow" | "ask" | "deny";
  reason: string;
}

/** Whoever runs an agent. `cancelled` fires if Claude Code withdraws a request, or ends. */
export interface Host {
  onEvent(event: AgentEvent): void;
  /** Undefined leaves the decision to Claude Code. */
  screen(call: ProposedCall): Screening | undefined;
  decide(ask: Ask, cancelled: AbortSignal): Promise<Decision>;
  /** Resolves with the answer to a message for the host's MCP server. */
  serve(message: protocol.McpMessage, cancelled: AbortSignal): Promise<object>;
}

/** One process of Claude Code: what it is given, and what becomes of that. */
export class Agent {
  readonly costs: CostMeter;
  readonly turn: TurnState;
  /** It has been told to exit. */
  isEnding = false;
  readonly #process: ClaudeProcess;
  #rules: Record<"allow" | "ask", string[]> = { allow: [], ask: [] };
  #isSandboxed = false;
  #refusal?: ProcessFailure;

  constructor(
    private readonly launch: Launch,
    private readonly host: Host,
    now: Clock,
  ) {
    this.costs = new CostMeter(launch.budgetUsd, launch.spentUsd);
    this.turn = new TurnState(now);
    const env = { ...launch.env, CLAUDE_CODE_STARTUP_FAILURE_RESULTS: "1" };
    this.#process = new ClaudeProcess(commandLine(launch), launch.folder, env, {
      onMessage: (message) => this.#receive(message),
      onRequest: (request, cancelled) => this.#answer(request, cancelled),
      onStrayLine: (line) => host.onEvent({ type: "stray-line", line }),
    });
  }

  get pid(): number {
    return this.#process.pid ?? 0;
  }

  /** Resolves once it may be given work, or else has gone: then with why, unless it was asked to. */
  async start(): Promise<ProcessFailure | undefined> {
    const { command } = this.launch;
    const failure = await this.#greet().catch((error: unknown) => ({ code: "crash", how: messageOf(error) }) as const);
    if (!failure) return undefined;
    const wasEnding = this.isEnding;
    this.end();
    const { isMissing, isAsked, how } = await this.#process.exited;
    if (isMissing) return { code: "client-missing", program: command[0] };
    if (this.#refusal || failure.code !== "crash") return this.#refusal ?? failure;
    if (wasEnding) return undefined;
    // An old release exits on a flag that it does not know.
    const version = await versionOf(command);
    if (version && isTooOld(version)) return { code: "client-too-old", version };
    return isAsked ? failure : { code: "crash", how };
  }

  /** Resolves once the process has gone, with why if it was not asked to. */
  async exit(): Promise<ProcessFailure | undefined> {
    const { how } = await this.#process.exited;
    return this.#refusal ?? (this.isEnding ? undefined : { code: "crash", how });
  }

  /** `ids` come back in its events. Unless it is a command, Claude Code takes `@path` and a leading `/` as mere text. */
  say(text: string, ids: string[], isCommand = false): void {
    this.turn.sent.set(this.#process.say(text, isCommand), ids);
  }

  interrupt(why: Interruption): void {
    this.turn.interrupt(why);
    if (this.turn.awaitsResult) this.#process.control("interrupt", { cancel_queued: true }).catch(() => {});
    else this.#abandonTurn();
  }

  /** Call it every few seconds. It ends a turn for which no result will come, and reports what a turn has spent. */
  async poll(): Promise<void> {
    const { turn, host } = this;
    if (turn.hasIgnoredInterrupt) return this.#abandonTurn();
    if (turn.hasFallenQuiet) return host.onEvent({ type: "turn-ended", end: turn.finishWithoutResult() });
    if (turn.hasWork) this.#reportCost(await this.costs.ask(this.#process));
  }

  end(): void {
    this.isEnding = true;
    this.#process.end();
  }

  #reportCost(usd: number): void {
    if (usd > 0) this.host.onEvent({ type: "cost", usd });
  }

  #abandonTurn(): void {
    this.end();
    this.host.onEvent({ type: "turn-ended", end: this.turn.finishWithoutResult() });
  }

  async #greet(): Promise<ProcessFailure | undefined> {
    const { command, screenedTools, isResumed } = this.launch;
    const hooks = { PreToolUse: [{ matcher: screenedTools.join("|"), hookCallbackIds: ["screen"] }] };
    const asking = Promise.all([
      this.#process.control("initialize", { sdkMcpServers: [SERVER_NAME], hooks }),
      this.#process.control("get_settings"),
    ]);
    if (isResumed) void this.costs.begin(this.#process);
    const [greeting, settings] = await within(START_MS, asking);
    const { account, claude_code_version: version = await versionOf(command) } =
      protocol.initializeAnswer.parse(greeting);
    if (isTooOld(version)) return { code: "client-too-old", version };

    const { sources, effective } = protocol.settingsAnswer.parse(settings);
    this.#rules = effective?.permissions ?? this.#rules;
    const { enabled = false, allowUnsandboxedCommands, excludedCommands = [] } = effective?.sandbox ?? {};
    this.#isSandboxed = enabled && !allowUnsandboxedCommands && excludedCommands.length === 0;
    // Only the organisation's own settings count. A user's could say anything.
    const managed = sources.find((each) => each.source === "policySettings" && Object.keys(each.settings).length > 0);
    const isInOrganisation = managed !== undefined || /team|enterprise/i.test(account?.subscriptionType ?? "");
    return isInOrganisation && managed?.settings.channelsEnabled !== true ? { code: "channels-off" } : undefined;
  }

  async #answer(request: protocol.ControlRequest, cancelled: AbortSignal): Promise<object> {
    // Claude may go on for a moment with every call denied, and must not settle or publish anything then.
    if (this.isEnding) throw new Error("Claude Code is being ended.");
    if (request.subtype === "can_use_tool")
      return this.host.decide(readAsk(request, this.#rules.ask.length > 0), cancelled);
    if (request.subtype === "mcp_message") return { mcp_response: await this.host.serve(request.message, cancelled) };
    const { tool_use_id: id, tool_name: tool, tool_input: input, cwd, permission_mode: permissionMode } = request.input;
    const inForce = { allowRules: this.#rules.allow, isSandboxed: this.#isSandboxed };
    const { decision, reason } = this.host.screen({ id, tool, input, cwd, permissionMode, ...inForce }) ?? {};
    const answer = { hookEventName: "PreToolUse", permissionDecision: decision, permissionDecisionReason: reason };
    return { hookSpecificOutput: answer };
  }

  #receive(message: protocol.ClaudeMessage): void {
    for (const event of [...this.turn.follow(message), ...eventsIn(message)]) this.host.onEvent(event);
    if (message.type !== "result") return;
    const { startup_failure_reason: reason, errors } = message;
    if (reason && reason !== "resume_target_not_found") {
      this.#refusal = { code: "start-refused", reason, words: excerpt(errors.join(" "), 600) };
      return;
    }
    const costUsd = this.costs.count(message.total_cost_usd);
    // Once its input is closed, Claude Code denies every call by itself, so what Claude then says is no answer.
    if (this.isEnding) {
      this.#reportCost(costUsd);
      return;
    }
    const { end, isSpent } = this.turn.finish(message);
    if (isSpent) this.end();
    this.host.onEvent({ type: "turn-ended", end: { ...end, costUsd } });
  }
}
