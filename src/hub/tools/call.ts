import type { ToolResult } from "../../link/session-messages.ts";
import type { ToolInput, ToolName } from "../../link/tool-inputs.ts";
import type { Session } from "../delivery/session.ts";
import type { Hub } from "../hub.ts";

export interface Call {
  hub: Hub;
  session: Session;
  /** The same when a call is repeated after a lost connection. */
  key: string;
}

export type ToolHandler<Name extends ToolName> = (
  input: ToolInput<Name>,
  call: Call,
) => ToolResult | Promise<ToolResult>;
