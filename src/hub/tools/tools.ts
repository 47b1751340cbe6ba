import { messageOf, notFound } from "../../base/errors.ts";
import { validate } from "../../base/validate.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import { type ToolInput, type ToolName, toolInputs } from "../../link/tool-inputs.ts";
import { chatTools } from "./chat-tools.ts";
import { ackTool, getEventTool } from "./event-tools.ts";
import { inboxTool } from "./inbox.ts";
import { replyTool } from "./reply.ts";
import type { Call, ToolHandler, ToolUses } from "./tool.ts";

/** Claude's tools, the same for every kind of session. */
export class Tools {
  readonly #handlers: { [Name in ToolName]: ToolHandler<Name> };

  constructor(private readonly uses: ToolUses) {
    this.#handlers = {
      reply: replyTool(uses),
      ack: ackTool(uses),
      inbox: inboxTool(uses),
      get_event: getEventTool(uses),
      ...chatTools(uses),
    };
  }

  /** Whatever a tool says or throws passes here, so no secret of ours reaches Claude. */
  async run(name: string, input: unknown, call: Call): Promise<ToolResult> {
    if (!Object.hasOwn(this.#handlers, name))
      throw notFound(`The running hub has no tool ${name}. Run: switchboard restart`);
    const { now, settings } = this.uses;
    call.session.lastActiveAt = now();
    const handler = this.#handlers[name as ToolName] as ToolHandler<ToolName>;
    try {
      const checked = validate<ToolInput<ToolName>>(toolInputs[name as ToolName], input, `Bad arguments for ${name}`);
      const result = await handler(checked, call);
      return { ...result, text: settings.maskOurs(result.text) };
    } catch (error) {
      return { text: settings.maskOurs(messageOf(error)), failed: true };
    }
  }
}
