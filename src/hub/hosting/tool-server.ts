import { randomUUID } from "node:crypto";
import type { Host } from "../../agents/claude/agent.ts";
import { SERVER_NAME } from "../../agents/claude/launch.ts";
import { valueAt } from "../../base/json.ts";
import { VERSION } from "../../base/version.ts";
import type { Handlers } from "../../channel/json-rpc.ts";
import { serveTools } from "../../channel/serve-tools.ts";
import type { Tool } from "../../channel/tool.ts";
import { HOSTED_INSTRUCTIONS, toolListing, usableTools } from "../../link/instructions.ts";
import type { ToolName } from "../../link/tool-inputs.ts";
import type { Settings } from "../home/settings.ts";
import type { Session } from "../sessions/session.ts";
import type { Tools } from "../tools/tools.ts";

export type ToolServer = Host["serve"];

/** Answers the MCP messages that a hosted Claude Code sends through its own pipes. */
export function toolServer(
  tools: Tools,
  settings: Settings,
  session: Session,
  hostedOnly: Record<string, Tool>,
): ToolServer {
  const forward = (name: ToolName): Tool => ({
    ...toolListing(name),
    async run(input) {
      const { text, failed } = await tools.run(name, input, { session, key: randomUUID() });
      if (failed) throw new Error(text);
      return text;
    },
  });
  const listed = usableTools(settings.config) as ToolName[];
  const requests: Handlers["requests"] = {
    ...serveTools({ ...Object.fromEntries(listed.map((name) => [name, forward(name)])), ...hostedOnly }),
    initialize: (params) => ({
      protocolVersion: valueAt(params, "protocolVersion"),
      capabilities: { tools: {} },
      serverInfo: { name: SERVER_NAME, version: VERSION },
      instructions: HOSTED_INSTRUCTIONS,
    }),
  };

  return async ({ id, method, params }, cancelled) => {
    const handle = Object.hasOwn(requests, method) ? requests[method] : undefined;
    // Claude Code waits for an answer to a notification too.
    const answer = handle
      ? { result: await handle(params, cancelled) }
      : id === undefined
        ? { result: {} }
        : { error: { code: -32601, message: "Method not found" } };
    return { jsonrpc: "2.0", id: id ?? 0, ...answer };
  };
}
