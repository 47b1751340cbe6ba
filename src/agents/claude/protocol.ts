import * as z from "zod";
import { maybe } from "../../base/fields.ts";

/** What `claude -p` writes in its stream-json format, as far as we read it. Each release adds types and fields. */

const text = maybe(z.string());
const texts = z.array(z.string()).catch([]);
const number = maybe(z.number());
/** A mark in a form that we do not know still counts. */
const mark = z.boolean().nullish().catch(true);

const askRequest = z.object({
  subtype: z.literal("can_use_tool"),
  tool_name: z.string(),
  tool_use_id: text,
  input: z.looseObject({}),
  description: text,
  title: text,
  decision_reason: text,
  decision_reason_type: text,
  blocked_path: text,
  matched_ask_rule: z.object({ tool_name: text, rule_content: text }).nullish().catch({}),
  suppress_always_allow_rule: mark,
  requires_user_interaction: mark,
  auto_mode_unchecked: mark,
  permission_suggestions: maybe(z.array(z.unknown())),
});
export type AskRequest = z.output<typeof askRequest>;

const mcpMessage = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string(),
  params: z.unknown().optional(),
});
export type McpMessage = z.output<typeof mcpMessage>;

const controlRequest = z.discriminatedUnion("subtype", [
  askRequest,
  z.object({
    subtype: z.literal("hook_callback"),
    input: z.object({
      tool_use_id: text,
      tool_name: z.string(),
      tool_input: z.looseObject({}),
      cwd: z.string(),
      permission_mode: text,
    }),
  }),
  z.object({ subtype: z.literal("mcp_message"), message: mcpMessage }),
]);
export type ControlRequest = z.output<typeof controlRequest>;

const result = z.object({
  type: z.literal("result"),
  is_error: z.boolean().catch(false),
  subtype: text,
  /** The turn's final text, or what went wrong. */
  result: text,
  errors: texts,
  api_error_status: number,
  /** Up to 64 of the messages that the turn covered. A turn that Claude began by itself covers none. */
  user_message_uuids: texts,
  /** The conversation's running total. */
  total_cost_usd: z.number().catch(0),
  startup_failure_reason: text,
});
export type ResultMessage = z.output<typeof result>;

const textParts = z.array(z.object({ text })).transform((parts) => parts.flatMap((part) => part.text ?? []).join("\n"));
const block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.looseObject({}).catch({}) }),
  z.object({
    type: z.literal("tool_result"),
    tool_use_id: z.string(),
    content: z.union([z.string(), textParts]).catch(""),
    is_error: z.boolean().catch(false),
  }),
]);
const withBlocks = z.object({
  parent_tool_use_id: text,
  message: z.object({ id: text, content: z.array(maybe(block)).catch([]) }),
});

export const claudeMessage = z.discriminatedUnion("type", [
  result,
  z.object({ type: z.literal("system"), subtype: z.string(), tasks: z.array(z.unknown()).catch([]) }),
  withBlocks.extend({ type: z.literal("user"), uuid: text }),
  /** `error` names a failure, such as `rate_limit`. */
  withBlocks.extend({ type: z.literal("assistant"), error: text }),
  z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: number }),
  }),
  // A request that we do not know must still be answered, or Claude Code would wait for ever.
  z.object({ type: z.literal("control_request"), request_id: z.string(), request: maybe(controlRequest) }),
  z.object({ type: z.literal("control_cancel_request"), request_id: z.string() }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({ request_id: z.string(), response: z.unknown().optional(), error: text }),
  }),
]);
export type ClaudeMessage = z.output<typeof claudeMessage>;

export const initializeAnswer = z.object({
  claude_code_version: text,
  account: maybe(z.object({ subscriptionType: text })),
});

const permissions = z.object({ allow: texts, ask: texts }).catch({ allow: [], ask: [] });
const sandbox = z.object({ enabled: z.boolean(), allowUnsandboxedCommands: z.boolean(), excludedCommands: texts });
export const settingsAnswer = z.object({
  effective: maybe(z.object({ permissions, sandbox: maybe(sandbox) })),
  sources: z.array(z.object({ source: z.string(), settings: z.looseObject({}) })),
});

export const costAnswer = z.object({ text: z.string() });
