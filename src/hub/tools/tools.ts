import { messageOf, notFound, validate } from "../../base/index.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import { type ToolInput, type ToolName, toolInputs } from "../../link/tool-inputs.ts";
import { chatTools } from "./chat-tools.ts";
import { ackTool, getEventTool } from "./event-tools.ts";
import { inboxTool } from "./inbox.ts";
import { replyTool } from "./reply.ts";
import type { Call, ToolHandler, ToolUses } from "./tool.ts";

export type RunTool = (name: string, input: unknown, call: Call) => Promise<ToolResult>;

/** Runs Claude's tools, for every kind of session. Whatever one says or throws passes here, so no secret of ours reaches Claude. */
export function toolRunner(uses: ToolUses): RunTool {
  const { now, settings } = uses;
  const handlers: { [Name in ToolName]: ToolHandler<Name> } = {
    reply: replyTool(uses),
    ack: ackTool(uses),
    inbox: inboxTool(uses),
    get_event: getEventTool(uses),
    ...chatTools(uses),
  };
  return async (name, input, call) => {
    if (!Object.hasOwn(handlers, name)) throw notFound(`The running hub has no tool ${name}. Run: switchboard restart`);
    call.session.lastActiveAt = now();
    const handler = handlers[name as ToolName] as ToolHandler<ToolName>;
    try {
      const checked = validate<ToolInput<ToolName>>(toolInputs[name as ToolName], input, `Bad arguments for ${name}`);
      const result = await handler(checked, call);
      return { ...result, text: settings.maskOurs(result.text) };
    } catch (error) {
      return { text: settings.maskOurs(messageOf(error)), failed: true };
    }
  };
}
