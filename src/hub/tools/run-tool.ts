import { Refusal } from "../../base/errors.ts";
import { validate } from "../../base/validate.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import { type ToolName, toolInputs } from "../../link/tool-inputs.ts";
import { ack } from "./ack.ts";
import type { Call, ToolHandler } from "./call.ts";
import { getEvent } from "./get-event.ts";
import { inbox } from "./inbox.ts";
import { reply } from "./reply.ts";

const HANDLERS: { [Name in ToolName]: ToolHandler<Name> } = { reply, ack, inbox, get_event: getEvent };

export function runTool(name: string, input: unknown, call: Call): ToolResult | Promise<ToolResult> {
  if (!Object.hasOwn(HANDLERS, name))
    throw new Refusal("not-found", `The running hub has no tool ${name}. Run: switchboard restart`);
  call.session.lastActiveAt = call.hub.core.now();
  const handler = HANDLERS[name as ToolName] as ToolHandler<ToolName>;
  return handler(
    validate<Parameters<typeof handler>[0]>(toolInputs[name as ToolName], input, `Bad arguments for ${name}`),
    call,
  );
}
