import * as z from "zod";
import { groundsFields } from "./grounds.ts";

/** What `claude -p` writes in its stream-json format, as far as we read it. Each release adds types and fields. */

const text = z.string().optional().catch(undefined);

const controlRequest = z.discriminatedUnion("subtype", [
  groundsFields.extend({
    subtype: z.literal("can_use_tool"),
    tool_name: z.string(),
    input: z.looseObject({}),
    description: text,
  }),
  z.object({
    subtype: z.literal("hook_callback"),
    input: z.object({ tool_name: z.string(), tool_input: z.looseObject({}), cwd: z.string(), permission_mode: text }),
  }),
  z.object({
    subtype: z.literal("mcp_message"),
    message: z.object({
      id: z.union([z.string(), z.number()]).optional(),
      method: z.string(),
      params: z.unknown().optional(),
    }),
  }),
]);
export type ControlRequest = z.output<typeof controlRequest>;

const result = z.object({
  type: z.literal("result"),
  is_error: z.boolean().catch(false),
  subtype: text,
  /** The turn's final text, or what went wrong. */
  result: text,
  errors: z.array(z.string()).catch([]),
  api_error_status: z.number().optional().catch(undefined),
  /** Up to 64 of the messages that the turn covered. A turn that Claude began by itself covers none. */
  user_message_uuids: z.array(z.string()).catch([]),
  /** The conversation's running total. */
  total_cost_usd: z.number().catch(0),
  startup_failure_reason: text,
});
export type ResultMessage = z.output<typeof result>;

export const claudeMessage = z.discriminatedUnion("type", [
  result,
  z.object({ type: z.literal("system"), subtype: z.string(), tasks: z.array(z.object({ task_type: text })).catch([]) }),
  z.object({ type: z.literal("user"), uuid: text }),
  z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
  z.object({
    type: z.literal("assistant"),
    /** Names a failure, such as `rate_limit`. */
    error: text,
    parent_tool_use_id: text,
    message: z.object({
      content: z.array(z.object({ type: z.string(), name: text, input: z.unknown().optional() })).catch([]),
    }),
  }),
  // A request that we do not know must still be answered, or Claude Code would wait for ever.
  z.object({
    type: z.literal("control_request"),
    request_id: z.string(),
    request: controlRequest.optional().catch(undefined),
  }),
  z.object({ type: z.literal("control_cancel_request"), request_id: z.string() }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({ request_id: z.string(), response: z.unknown().optional(), error: text }),
  }),
]);
export type ClaudeMessage = z.output<typeof claudeMessage>;

export const initializeAnswer = z.object({
  claude_code_version: text,
  account: z.object({ subscriptionType: text }).optional().catch(undefined),
});

export const settingsAnswer = z.object({
  effective: z
    .object({ permissions: z.object({ allow: z.array(z.string()) }) })
    .optional()
    .catch(undefined),
  sources: z.array(z.object({ source: z.string(), settings: z.looseObject({}) })),
});

export const costAnswer = z.object({ text: z.string() });
