import { type Clock, compact, MINUTE, obtain, SECOND } from "../../base/index.ts";
import type { AgentEvent, Interruption, TurnEnd } from "./events.ts";
import type { ClaudeMessage, ResultMessage } from "./protocol.ts";

/** Claude Code begins a turn of its own within a moment of a background task's end. */
const AFTER_BACKGROUND_MS = 5 * SECOND;
/** After this, a process that has not heeded an interrupt is ended. */
const INTERRUPT_MS = 10 * SECOND;

/** Claude Code has no name for these answers of the API. */
const FAILURE_BY_STATUS: Record<number, string> = { 402: "billing_error", 408: "server_error" };

/** Follows the turns of one process from what it prints, and works out how each ended. It does no I/O. */
export class TurnState {
  /** The events of each message that no result has covered yet, by the message's id. */
  readonly sent = new Map<string, string[]>();
  #interrupted?: { why: Interruption; at: number };
  /** Events whose turn has ended while something works on in the background. */
  #deferred: readonly string[] = [];
  /** The messages that the turn has taken up. A result names at most 64 of them. */
  readonly #started = new Set<string>();
  #backgroundTasks = 0;
  #backgroundChangedAt = 0;
  /** A task has ended since the model was last called, so Claude has yet to hear of it. */
  #hasUntoldEnd = false;
  /** Claude has answered for now, with work in the background. */
  #isInterim = false;
  #interimText?: string;
  /** The model's responses in this turn, by id. One that calls no tool is an answer. */
  readonly #responses = new Map<string | undefined, { text: string; isAnswer: boolean }>();
  #limitEndsAt?: number;
  #isInTurn = false;
  #hasActed = false;
  #failure?: string;
  #workedMs = 0;
  #countedAt: number;

  constructor(private readonly now: Clock) {
    this.#countedAt = now();
  }

  /** A command or an agent is running in the background. */
  get hasBackground(): boolean {
    return this.#backgroundTasks > 0;
  }

  /** A result is still to come. */
  get awaitsResult(): boolean {
    return this.#isInTurn || this.sent.size > 0;
  }

  get hasWork(): boolean {
    return this.awaitsResult || this.#isInterim || this.hasBackground;
  }

  get isInterrupted(): boolean {
    return this.#interrupted !== undefined;
  }

  get hasIgnoredInterrupt(): boolean {
    return this.#interrupted !== undefined && Math.abs(this.now() - this.#interrupted.at) > INTERRUPT_MS;
  }

  /** The background work has ended, and Claude has begun no turn about it. */
  get hasFallenQuiet(): boolean {
    const isQuiet = this.#isInterim && !this.hasBackground && !this.awaitsResult;
    return isQuiet && this.now() - this.#backgroundChangedAt > AFTER_BACKGROUND_MS;
  }

  interrupt(why: Interruption): void {
    this.#interrupted ??= { why, at: this.now() };
  }

  /** Adds the time since the last call, if it was spent working, and returns the turn's total. */
  countTime(wasWorking: boolean): number {
    // A long gap is a machine that slept or a clock that jumped, and not work.
    if (wasWorking) this.#workedMs += Math.min(Math.max(0, this.now() - this.#countedAt), MINUTE);
    this.#countedAt = this.now();
    return this.#workedMs;
  }

  /** Returns the receipt that this message is, if it is one. */
  follow(message: ClaudeMessage): AgentEvent[] {
    if (message.type === "assistant") {
      this.#hasActed ||= message.message.content.some((block) => block?.type === "tool_use");
      if (!message.parent_tool_use_id) this.#note(message);
    } else if (message.type === "command_lifecycle" && message.state === "started") {
      this.#started.add(message.command_uuid);
      return this.#receipt(message.command_uuid, false);
    } else if (message.type === "user") {
      const hasResult = message.message.content.some((block) => block?.type === "tool_result");
      if (hasResult && !message.parent_tool_use_id) this.#hasUntoldEnd = false;
      return this.#receipt(message.uuid ?? "", true);
    } else if (message.type === "system" && message.subtype === "init") {
      this.#isInTurn = true;
      this.#hasUntoldEnd = false;
    } else if (message.type === "system" && message.subtype === "background_tasks_changed") {
      this.#hasUntoldEnd ||= message.tasks.length < this.#backgroundTasks;
      this.#backgroundTasks = message.tasks.length;
      this.#backgroundChangedAt = this.now();
    } else if (message.type === "rate_limit_event" && message.rate_limit_info.status === "rejected")
      this.#limitEndsAt = (message.rate_limit_info.resetsAt ?? 0) * SECOND || undefined;
    return [];
  }

  /** `isSpent`: the process is of no more use. Ending it also ends its background work and what it has queued. */
  finish(result: ResultMessage): { end: TurnEnd; isSpent: boolean } {
    const { is_error: isError, api_error_status: status = 0 } = result;
    const covered = [...new Set([...this.#started, ...result.user_message_uuids])];
    this.#started.clear();
    if (this.#failure === "unknown") this.#failure = FAILURE_BY_STATUS[status] ?? this.#failure;
    this.#isInTurn = false;
    const how = this.#howItEnded(result);
    const hasMore = this.hasBackground || [...this.sent.keys()].some((uuid) => !covered.includes(uuid));
    // A failure may name no message, and still ends every one. So does a stop, for those that had not joined yet.
    const ids = this.#take(how === "stopped" || (isError && covered.length === 0) ? [...this.sent.keys()] : covered);
    if (how === "interim") this.#deferred = ids;
    // The result has only the last answer, which after a Stop hook is a remark to the hook, and at the budget's end none.
    const answers = compact([...this.#responses.values()].map(({ text, isAnswer }) => isAnswer && text.trim() && text));
    const isWhole = how === "finished" || how === "interim";
    const text =
      isWhole && (answers.length > 1 || isError) ? answers.join("\n\n") : (result.result ?? result.errors.join(" "));
    return { end: this.#close({ how, ids, text }), isSpent: how === "stopped" ? hasMore : !isWhole || isError };
  }

  /** Ends a turn for which no result will come. */
  finishWithoutResult(): TurnEnd {
    const how = this.#interrupted?.why ?? "finished";
    return this.#close({
      how,
      text: this.#interimText,
      hasAnswered: this.#isInterim && !this.awaitsResult,
      ids: this.#take(this.#interrupted ? [...this.sent.keys()] : []),
    });
  }

  /** Completes the turn's end with what was noted on the way, and makes ready for the next. */
  #close(end: TurnEnd): TurnEnd {
    const whole = {
      ...end,
      failure: this.#failure,
      hasActed: this.#hasActed,
      wasInterim: this.#isInterim,
      limitEndsAt: this.#limitEndsAt,
    };
    this.#isInterim = end.how === "interim";
    this.#interimText = this.#isInterim ? end.text : undefined;
    this.#responses.clear();
    if (!this.#isInterim) {
      this.#workedMs = 0;
      this.#hasActed = false;
    }
    this.#interrupted = undefined;
    this.#failure = undefined;
    this.#limitEndsAt = undefined;
    return whole;
  }

  #receipt(uuid: string, isStored: boolean): AgentEvent[] {
    const ids = this.sent.get(uuid);
    return ids ? [{ type: "seen", ids, isStored }] : [];
  }

  #note({ error, message: { id, content } }: Extract<ClaudeMessage, { type: "assistant" }>): void {
    this.#failure = error;
    const response = obtain(this.#responses, id, () => ({ text: "", isAnswer: !error }));
    for (const block of content)
      if (block?.type === "text") response.text += block.text;
      else if (block?.type === "tool_use") response.isAnswer = false;
  }

  #take(uuids: readonly string[]): string[] {
    const ids = [...this.#deferred, ...uuids.flatMap((uuid) => this.sent.get(uuid) ?? [])];
    this.#deferred = [];
    for (const uuid of uuids) this.sent.delete(uuid);
    return ids;
  }

  #howItEnded({ is_error: isError, subtype, startup_failure_reason: startup }: ResultMessage): TurnEnd["how"] {
    if (startup === "resume_target_not_found") return "lost";
    if (this.#interrupted && (isError || this.hasBackground)) return this.#interrupted.why;
    const goesOn = this.hasBackground || this.#hasUntoldEnd;
    if (subtype === "error_max_budget_usd")
      return [...this.#responses.values()].at(-1)?.isAnswer && !goesOn ? "finished" : "over-budget";
    return isError ? "failed" : goesOn ? "interim" : "finished";
  }
}
