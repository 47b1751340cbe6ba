import { messageOf, Refusal } from "../../base/errors.ts";
import { validate } from "../../base/validate.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import { type ToolInput, type ToolName, toolInputs } from "../../link/tool-inputs.ts";
import { type AckUses, ackTool } from "./ack.ts";
import { type ChatToolUses, chatTools } from "./chat-tools.ts";
import { type GetEventUses, getEventTool } from "./get-event.ts";
import { type InboxUses, inboxTool } from "./inbox.ts";
import { type ReplyUses, replyTool } from "./reply.ts";
import type { Call, ToolHandler } from "./tool.ts";

/** Claude's tools, the same for every kind of session. */
export class Tools {
  readonly #handlers: { [Name in ToolName]: ToolHandler<Name> };

  constructor(private readonly uses: ReplyUses & AckUses & InboxUses & GetEventUses & ChatToolUses) {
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
      throw new Refusal("not-found", `The running hub has no tool ${name}. Run: switchboard restart`);
    const { now, settings } = this.uses;
    call.session.lastActiveAt = now();
    const handler = this.#handlers[name as ToolName] as ToolHandler<ToolName>;
    try {
      const result = await handler(
        validate<ToolInput<ToolName>>(toolInputs[name as ToolName], input, `Bad arguments for ${name}`),
        call,
      );
      return { ...result, text: settings.maskOurs(result.text) };
    } catch (error) {
      return { text: settings.maskOurs(messageOf(error)), failed: true };
    }
  }
}
