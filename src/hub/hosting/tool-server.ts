import { randomUUID } from "node:crypto";
import type { Host } from "../../agents/claude/agent.ts";
import { SERVER_NAME } from "../../agents/claude/launch.ts";
import { VERSION, valueAt } from "../../base/index.ts";
import type { Handlers } from "../../channel/json-rpc.ts";
import { serveTools } from "../../channel/serve-tools.ts";
import type { Tool } from "../../channel/tool.ts";
import { confineOf } from "../../config/projects.ts";
import { HOSTED_INSTRUCTIONS, hubTool, usableTools } from "../../link/instructions.ts";
import type { ToolName } from "../../link/tool-inputs.ts";
import type { HostedProcess } from "./driver.ts";
import type { HostingParts } from "./layer.ts";
import type { HostedPermissions } from "./permissions.ts";
import { usesWorkspaces } from "./projects.ts";
import { runOutsideTool } from "./run-outside.ts";

/** Answers the MCP messages that a hosted Claude Code sends through its own pipes. */
export function toolServer(uses: HostingParts, hosted: HostedProcess, permissions: HostedPermissions): Host["serve"] {
  const { runTool, settings, reminders } = uses;
  const { session, project } = hosted;
  const forward = (name: ToolName): Tool =>
    hubTool(name, (input) => runTool(name, input, { session, key: randomUUID() }));
  const listed = usableTools(settings.config) as ToolName[];
  const served = Object.fromEntries(listed.map((name): [string, Tool] => [name, forward(name)]));
  served.remind = reminders.toolFor(session);
  if (usesWorkspaces(project) && project.settings.publish !== "off") served.publish = uses.publishTool(session);
  if (confineOf(project.settings)) served.run_outside_sandbox = runOutsideTool(hosted, permissions, settings.mask);
  const requests: Handlers["requests"] = {
    ...serveTools(served),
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
    if (!handle && id === undefined) return { jsonrpc: "2.0", id: 0, result: {} };
    if (!handle) return { jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } };
    return { jsonrpc: "2.0", id: id ?? 0, result: await handle(params, cancelled) };
  };
}
