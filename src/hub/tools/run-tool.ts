import { messageOf, Refusal } from "../../base/errors.ts";
import { validate } from "../../base/validate.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import { type ToolInput, type ToolName, toolInputs } from "../../link/tool-inputs.ts";
import { ack } from "./ack.ts";
import type { Call, ToolHandler } from "./call.ts";
import { downloadAttachment, editMessage, fetchMessages, react } from "./chat-tools.ts";
import { getEvent } from "./get-event.ts";
import { inbox } from "./inbox.ts";
import { reply } from "./reply.ts";

const HANDLERS: { [Name in ToolName]: ToolHandler<Name> } = {
  reply,
  ack,
  inbox,
  get_event: getEvent,
  react,
  edit_message: editMessage,
  download_attachment: downloadAttachment,
  fetch_messages: fetchMessages,
};

/** Whatever a tool says or throws passes here, so no secret of ours reaches Claude. */
export async function runTool(name: string, input: unknown, call: Call): Promise<ToolResult> {
  if (!Object.hasOwn(HANDLERS, name))
    throw new Refusal("not-found", `The running hub has no tool ${name}. Run: switchboard restart`);
  const { now, settings } = call.hub.core;
  call.session.lastActiveAt = now();
  const handler = HANDLERS[name as ToolName] as ToolHandler<ToolName>;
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
