import { randomUUID } from "node:crypto";
import { watchFile } from "node:fs";
import { basename } from "node:path";
import { realPath, SECOND, VERSION } from "../base/index.ts";
import { Connection } from "../channel/connection.ts";
import type { Tool } from "../channel/tool.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { HOSTED_VARIABLE, hubTool, INSTRUCTIONS, usableTools } from "../link/instructions.ts";
import { type AnsweredPrompt, noParams } from "../link/session-messages.ts";
import { type ToolName, toolInputs } from "../link/tool-inputs.ts";
import { neutraliseTags } from "../protocol/event.ts";
import type { PermissionRequest } from "../protocol/permission.ts";
import { followCheckout } from "./git.ts";
import { Hooks } from "./hooks/hooks.ts";
import { HubClient } from "./hub-client.ts";
import { detectListening, type Listening } from "./listening.ts";

const SERVER = { name: "switchboard", version: VERSION };

export interface SessionOptions {
  name?: string;
  listen: "auto" | "always" | "never";
  /** The plugin's hooks will call in. */
  hooks?: boolean;
}

/** `switchboard mcp`: the server that each Claude Code starts. Nothing but its client's going ends it. */
export async function runSession({ name, listen, hooks: withHooks }: SessionOptions): Promise<void> {
  if (process.env[HOSTED_VARIABLE]) return standAside();
  const home = findHome();
  const { config } = loadConfig(home);
  let listed = usableTools(config);
  const project = realPath(process.env.CLAUDE_PROJECT_DIR || process.cwd());
  const { listening, reason, inferred }: Listening =
    listen === "auto" ? detectListening() : { listening: listen === "always", reason: `--listen ${listen}` };

  const hub: HubClient = new HubClient(
    home,
    {
      id: randomUUID(),
      name: sessionName(name || process.env.SWITCHBOARD_SESSION || basename(project)),
      pid: process.pid,
      project,
      listening,
      reason,
      engaged: listening && !inferred,
      ready: false,
      busy: false,
      repositories: [],
      hooks: withHooks ? "expected" : "none",
    },
    {
      push(events) {
        hooks.onPush(events.map(({ meta }) => meta.event_id));
        return connection.push(events);
      },
      async verdict(answer) {
        const request = hooks.dialogs.answered(answer);
        // It is confirmed without waiting for Claude Code to read it, because it cannot be taken back.
        if (request) sendVerdict(request, answer).catch(console.error);
      },
      halt: () => hooks.halt(),
    },
  );
  const hooks: Hooks = new Hooks(hub, config.permissions.relay);

  /** A verdict has no field for a reason, so that goes ahead of it, as a notice. */
  const sendVerdict = async ({ toolName }: PermissionRequest, answer: AnsweredPrompt): Promise<void> => {
    if (answer.behavior === "deny" && answer.text) {
      const content = neutraliseTags(`Your call to ${toolName} was denied. The reason given: ${answer.text}`);
      hooks.onPush([undefined]);
      await connection.push([{ content, meta: { notice: "denial" } }]);
    }
    await connection.sendVerdict(answer);
  };

  const forward = (tool: ToolName): Tool =>
    hubTool(tool, async (input) => {
      const result = await hub.callTool(tool, input);
      hooks.onToolResult(result);
      return result;
    });
  const tools = Object.fromEntries((Object.keys(toolInputs) as ToolName[]).map((tool) => [tool, forward(tool)]));
  const connection: Connection = new Connection({
    ...SERVER,
    instructions: INSTRUCTIONS,
    tools: withHooks ? { ...tools, hook: hooks.tool } : tools,
    isListed: (tool) => listed.includes(tool),
    onPermissionRequest: config.permissions.relay ? (request) => hooks.onPermissionRequest(request) : undefined,
  });

  await connection.start();
  await connection.initialized;
  const checkout = followCheckout(project, (found) => hub.update(found));
  void Promise.allSettled([connection.ready, checkout]).then(() => hub.update({ ready: true }));
  watchFile(home.config, { interval: SECOND, persistent: false }, () => {
    const before = listed.join();
    listed = usableTools(loadConfig(home).config);
    if (listed.join() !== before) void connection.announceToolChange();
  });
  await hub.stayConnected();
}

/** Inside a hosted session, whose tools come from the hub itself, this server offers nothing and joins nothing. */
function standAside(): Promise<void> {
  const hook: Tool = { description: "For the plugin's hooks only.", input: noParams, run: () => "{}" };
  return new Connection({ ...SERVER, instructions: "", tools: { hook }, isListed: () => false }).start();
}

function sessionName(given: string): string {
  const line = given.replace(/[\s\p{C}]+/gu, " ").trim();
  return line.slice(0, 64).toWellFormed() || "session";
}
