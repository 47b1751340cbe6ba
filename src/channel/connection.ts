import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { type CallToolResult, type Tool as ListedTool, Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { messageOf } from "../base/errors.ts";
import { validate } from "../base/validate.ts";
import { type ChannelEvent, neutraliseTags } from "../protocol/event.ts";
import { type PermissionRequest, revealHidden, type Verdict } from "../protocol/permission.ts";
import {
  ALWAYS_LOAD,
  CHANNEL_CAPABILITY,
  EVENT_METHOD,
  PERMISSION_REQUEST_METHOD,
  permissionRequestParams,
  REGISTRATION_MS,
  RELAY_CAPABILITY,
  TOOL_USE_ID,
  VERDICT_METHOD,
} from "../protocol/wire.ts";
import { watchLifetime } from "./lifetime.ts";
import type { Tool, ToolCall } from "./tool.ts";

/** Claude Code sends SIGKILL half a second after its first signal. */
const CLOSE_GRACE_MS = 300;

export interface ConnectionOptions {
  name: string;
  version: string;
  instructions: string;
  tools: Record<string, Tool>;
  /** For a tool list that changes, or that leaves some out. */
  isListed?: (name: string) => boolean;
  /** Its presence declares permission relay. */
  onPermissionRequest?: (request: PermissionRequest) => void | Promise<void>;
  onClose?: () => void | Promise<void>;
}

/** The stdio connection to Claude Code. It owns the process: when Claude Code goes, the process exits. */
export class Connection {
  readonly initialized: Promise<void>;
  /** Resolves once events can no longer be lost for coming too early. */
  readonly ready: Promise<void>;
  readonly #server: Server;
  #lastWrite: Promise<unknown>;
  #closing = false;

  constructor(private readonly options: ConnectionOptions) {
    const { name, version, instructions, tools, isListed, onPermissionRequest } = options;
    const hasTools = Object.keys(tools).length > 0;
    this.#server = new Server(
      { name, version },
      {
        instructions,
        capabilities: {
          // Left out rather than false: clients before 2.1.234 read any value as opting in.
          experimental: { [CHANNEL_CAPABILITY]: {}, ...(onPermissionRequest && { [RELAY_CAPABILITY]: {} }) },
          ...(hasTools && { tools: isListed ? { listChanged: true } : {} }),
        },
      },
    );
    this.initialized = new Promise((resolve) => {
      this.#server.oninitialized = resolve;
    });
    this.ready = this.initialized.then(() => delay(REGISTRATION_MS));
    this.#lastWrite = this.ready;
    this.#server.onerror = (error) => console.error(`${name}: ${error.message}`);
    this.#server.onclose = () => void this.#close();
    if (hasTools) this.#serveTools();
    if (onPermissionRequest) {
      // Not setNotificationHandler(): it validates asynchronously, so a later tool call could overtake the request.
      this.#server.fallbackNotificationHandler = async ({ method, params }) => {
        if (method !== PERMISSION_REQUEST_METHOD) return;
        const request = validate(permissionRequestParams, params, method);
        await onPermissionRequest({
          requestId: request.request_id,
          toolName: revealHidden(request.tool_name),
          description: revealHidden(request.description),
          preview: revealHidden(request.input_preview),
        });
      };
    }
  }

  async start(): Promise<void> {
    watchLifetime(() => void this.#close());
    // Not serveStdio(): it accepts `server/discover`, after which Claude Code does not register the channel.
    await this.#server.connect(new StdioServerTransport());
  }

  /** Writes clean events in order and in one piece. Resolves when the client has room for more. */
  push(events: readonly ChannelEvent[]): Promise<void> {
    const written = this.#lastWrite.then(async () => {
      const lines = events.map((params) => `${JSON.stringify({ jsonrpc: "2.0", method: EVENT_METHOD, params })}\n`);
      if (!process.stdout.write(lines.join(""))) await once(process.stdout, "drain");
    });
    this.#lastWrite = written.catch(() => this.#close());
    return written;
  }

  sendVerdict({ requestId, behavior }: Verdict): Promise<void> {
    return this.#server.notification({ method: VERDICT_METHOD, params: { request_id: requestId, behavior } });
  }

  announceToolChange(): Promise<void> {
    return this.#server.sendToolListChanged();
  }

  #serveTools(): void {
    const { tools, isListed = () => true } = this.options;
    this.#server.setRequestHandler("tools/list", () => ({
      tools: Object.entries(tools)
        .filter(([name]) => isListed(name))
        .map(([name, tool]) => describeTool(name, tool)),
    }));
    this.#server.setRequestHandler("tools/call", ({ params }, context) =>
      this.#callTool(params.name, params.arguments ?? {}, {
        signal: context.mcpReq.signal,
        fromModel: params._meta?.[TOOL_USE_ID] !== undefined,
      }),
    );
  }

  async #callTool(name: string, input: unknown, call: ToolCall): Promise<CallToolResult> {
    const { tools } = this.options;
    try {
      const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
      if (!tool) throw new Error(`There is no tool named ${name}.`);
      const text = await tool.run(validate(tool.input, input, `Bad arguments for ${name}`), call);
      return { content: [{ type: "text", text: neutraliseTags(text) }] };
    } catch (error) {
      return { content: [{ type: "text", text: neutraliseTags(messageOf(error)) }], isError: true };
    }
  }

  async #close(): Promise<void> {
    if (this.#closing) return;
    this.#closing = true;
    try {
      await Promise.race([this.options.onClose?.(), delay(CLOSE_GRACE_MS)]);
    } finally {
      process.exit(0);
    }
  }
}

function describeTool(name: string, { description, input, readOnly }: Tool): ListedTool {
  const { $schema: _dialect, ...schema } = input["~standard"].jsonSchema.input({ target: "draft-2020-12" });
  return {
    name,
    description,
    inputSchema: { ...schema, type: "object" },
    annotations: readOnly ? { readOnlyHint: true } : undefined,
    _meta: { [ALWAYS_LOAD]: true },
  };
}
