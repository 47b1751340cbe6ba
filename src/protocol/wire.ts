import * as z from "zod";

export const CHANNEL_CAPABILITY = "claude/channel";
export const RELAY_CAPABILITY = "claude/channel/permission";

export const EVENT_METHOD = "notifications/claude/channel";
export const PERMISSION_REQUEST_METHOD = "notifications/claude/channel/permission_request";
export const VERDICT_METHOD = "notifications/claude/channel/permission";

/** Claude Code cuts instructions and tool descriptions at this length. */
export const MAX_INSTRUCTIONS = 2048;

/** Claude Code registers a channel shortly after `initialized`, says nothing, and drops events that come before. */
export const REGISTRATION_MS = 500;

/** Without this in its `_meta`, a tool is hidden behind tool search. */
export const ALWAYS_LOAD = "anthropic/alwaysLoad";

/** In the `_meta` of the model's tool calls, and not in those of hooks. */
export const TOOL_USE_ID = "claudecode/toolUseId";

export const permissionRequestParams = z.object({
  request_id: z.string().regex(/^[a-km-z]{5}$/),
  tool_name: z.string(),
  description: z.string(),
  input_preview: z.string(),
});
