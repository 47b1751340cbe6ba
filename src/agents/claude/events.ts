import { stripVTControlCharacters } from "node:util";
import { compact } from "../../base/index.ts";
import type { AskRequest, ClaudeMessage } from "./protocol.ts";

/** What a running Claude Code reports, in our own terms. */
export type AgentEvent =
  /** It has taken up these of the host's ids. `isStored`: it now has a conversation to resume. */
  | { type: "seen"; ids: string[]; isStored: boolean }
  | ({ type: "tool-started" } & ToolCall)
  | ({ type: "tool-ended" } & ToolResult)
  /** Spent since the last report. */
  | { type: "cost"; usd: number }
  /** A subscription's usage limit, which starts afresh at `resetsAt`. */
  | { type: "limit-near"; resetsAt: number }
  | { type: "background"; isRunning: boolean }
  | { type: "turn-ended"; end: TurnEnd }
  | { type: "stray-line"; line: string };

/** `parent` is the call of the subagent that it belongs to. */
export type ToolCall = { id: string; tool: string; input: Record<string, unknown>; parent?: string };
export type ToolResult = { id: string; result: string; isError: boolean };

export type Interruption = "stopped" | "overran" | "over-budget";

export interface TurnEnd {
  /** "interim": Claude has answered for now, and something works on in the background. "lost": the conversation cannot be resumed. */
  how: "finished" | "interim" | "failed" | "lost" | Interruption;
  /** The host's ids for the messages that the turn covered. */
  ids: string[];
  /** Claude's final text, or what went wrong. */
  text?: string;
  /** Claude Code's name for a failure. */
  failure?: string;
  /** Claude used a tool. */
  hasActed?: boolean;
  /** An interim end came before this one. With `hasAnswered`, Claude has not begun on anything since. */
  wasInterim?: boolean;
  hasAnswered?: boolean;
  /** When the usage limit ends that it has run into. */
  limitEndsAt?: number;
  /** What it cost, beyond what was reported while it ran. Left out if Claude Code gave no result. */
  costUsd?: number;
}

/** Why Claude Code could not be given work, or ended by itself. */
export type ProcessFailure =
  | { code: "client-missing"; program: string }
  | { code: "client-too-old"; version?: string }
  | { code: "channels-off" }
  | { code: "start-refused"; reason: string; words: string }
  | { code: "crash"; how: string };

/** A request for permission. */
export interface Ask {
  /** The id of the tool's call. */
  id?: string;
  tool: string;
  input: Record<string, unknown>;
  description: string;
  /** Why it asks, in words that may hold the model's own. */
  reasons: string[];
  /** A person must answer each time, so no approval may be remembered or reused. */
  asksEachTime: boolean;
  /** An ask rule in its settings matches, or may. */
  isByRule: boolean;
}

export function readAsk(request: AskRequest, hasAskRules: boolean): Ask {
  const { title, decision_reason: reason, decision_reason_type: type, blocked_path: path } = request;
  const { matched_ask_rule: rule, tool_use_id: id, tool_name: tool, input, description = "" } = request;
  const isByRule = Boolean(rule) || type === "rule";
  // An ask rule that matches one part of `a && b` is not reported. Its only sign is that no allow rule is suggested.
  const mayHideRule = hasAskRules && type === "subcommandResults" && !request.permission_suggestions?.length;
  const isMarked =
    request.suppress_always_allow_rule || request.requires_user_interaction || request.auto_mode_unchecked;
  const ruleName = rule?.tool_name ? `: ${rule.tool_name}${rule.rule_content ? `(${rule.rule_content})` : ""}` : ".";
  const said = [
    ...[title, reason].map((words) => words && stripVTControlCharacters(words).trim()),
    path && `It reaches the path ${path}`,
    isByRule && `An ask rule in its settings matches${ruleName}`,
    mayHideRule && !isByRule && !reason && "A part of this command needs approval each time.",
  ];
  const reasons = [...new Set(compact(said))];
  const asksEachTime = Boolean(isByRule || mayHideRule || isMarked);
  return { id, tool, input, description, reasons, asksEachTime, isByRule: isByRule || mayHideRule };
}

/** The events that one message shows by itself. */
export function eventsIn(message: ClaudeMessage): AgentEvent[] {
  if (message.type === "rate_limit_event") {
    const { status, resetsAt: seconds } = message.rate_limit_info;
    return status === "allowed_warning" && seconds ? [{ type: "limit-near", resetsAt: seconds * 1000 }] : [];
  }
  if (message.type === "system" && message.subtype === "background_tasks_changed")
    return [{ type: "background", isRunning: message.tasks.length > 0 }];
  if (message.type !== "assistant" && message.type !== "user") return [];
  const parent = message.parent_tool_use_id;
  return message.message.content.flatMap((block): AgentEvent | [] => {
    if (block?.type === "tool_use")
      return { type: "tool-started", id: block.id, tool: block.name, input: block.input, parent };
    if (block?.type === "tool_result")
      return { type: "tool-ended", id: block.tool_use_id, result: block.content, isError: block.is_error };
    return [];
  });
}
