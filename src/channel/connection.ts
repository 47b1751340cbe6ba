import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { messageOf, validate } from "../base/index.ts";
import type { ChannelEvent } from "../protocol/event.ts";
import { type PermissionRequest, revealHidden, type Verdict } from "../protocol/permission.ts";
import * as wire from "../protocol/wire.ts";
import { JsonRpcServer, type Streams } from "./json-rpc.ts";
import { serveTools } from "./serve-tools.ts";
import type { Tool } from "./tool.ts";

/** Claude Code sends SIGKILL half a second after its first signal. */
const CLOSE_GRACE_MS = 300;
const PARENT_CHECK_MS = 1000;

/** The MCP revisions that we speak, newest first. Under a later one, Claude Code does not register a channel. */
const REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];

const initializeParams = z.object({ protocolVersion: z.string() });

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
  /** Without these it serves on stdio and owns the process, which exits when the connection closes. */
  streams?: Streams;
}

/** The MCP connection to Claude Code. */
export class Connection {
  readonly initialized: Promise<void>;
  /** Resolves once events can no longer be lost for coming too early. */
  readonly ready: Promise<void>;
  readonly #server: JsonRpcServer;
  #lastWrite: Promise<unknown>;
  #markInitialized = (): void => {};
  #releaseEarlyEvents = (): void => {};
  #closing = false;

  constructor(private readonly options: ConnectionOptions) {
    const { tools, isListed, streams = { input: process.stdin, output: process.stdout } } = options;
    this.initialized = new Promise((resolve) => {
      this.#markInitialized = resolve;
    });
    this.ready = this.initialized.then(() => delay(wire.REGISTRATION_MS));
    this.#lastWrite = new Promise<void>((resolve) => {
      this.#releaseEarlyEvents = resolve;
      void this.ready.then(resolve);
    });
    this.#server = new JsonRpcServer(streams, {
      // `server/discover` is left out on purpose: Claude Code registers a channel only if that request is refused.
      requests: {
        initialize: (params) => this.#introduce(params),
        ping: () => ({}),
        ...(this.#hasTools && serveTools(tools, isListed)),
      },
      notifications: {
        "notifications/initialized": this.#markInitialized,
        [wire.PERMISSION_REQUEST_METHOD]: (params) => options.onPermissionRequest?.(readPermissionRequest(params)),
      },
      onError: this.#report,
      onEnd: this.#end,
    });
  }

  async start(): Promise<void> {
    if (!this.options.streams) watchLifetime(this.#end);
    this.#server.start();
  }

  /** Writes clean events in order and in one piece. Resolves when the client has room for more. */
  push(events: readonly ChannelEvent[]): Promise<void> {
    const written = this.#lastWrite.then(() => this.#server.notify(wire.EVENT_METHOD, events));
    this.#lastWrite = written.catch(this.#end);
    return written;
  }

  sendVerdict({ requestId, behavior }: Verdict): Promise<void> {
    return this.#server.notify(wire.VERDICT_METHOD, [{ request_id: requestId, behavior }]);
  }

  announceToolChange(): Promise<void> {
    return this.#server.notify("notifications/tools/list_changed", [{}]);
  }

  async close(): Promise<void> {
    if (this.#closing) return;
    this.#closing = true;
    const { streams, onClose } = this.options;
    if (streams) {
      this.#server.stop();
      // Their writes now fail, which tells whoever pushed them.
      this.#releaseEarlyEvents();
      return onClose?.();
    }
    this.#server.cancelRequests();
    try {
      await Promise.race([onClose?.(), delay(CLOSE_GRACE_MS)]);
    } finally {
      process.exit(0);
    }
  }

  readonly #end = (): void => void this.close().catch(this.#report);
  readonly #report = (error: unknown): void => console.error(`${this.options.name}: ${messageOf(error)}`);

  get #hasTools(): boolean {
    return Object.keys(this.options.tools).length > 0;
  }

  #introduce(params: unknown): object {
    const { name, version, instructions, isListed, onPermissionRequest } = this.options;
    const asked = validate(initializeParams, params, "initialize").protocolVersion;
    return {
      protocolVersion: REVISIONS.includes(asked) ? asked : REVISIONS[0],
      capabilities: {
        // Left out rather than false: clients before 2.1.234 read any value as opting in.
        experimental: { [wire.CHANNEL_CAPABILITY]: {}, ...(onPermissionRequest && { [wire.RELAY_CAPABILITY]: {} }) },
        ...(this.#hasTools && { tools: isListed ? { listChanged: true } : {} }),
      },
      serverInfo: { name, version },
      instructions: instructions || undefined,
    };
  }
}

/** Calls `end` on a signal or when the parent dies, as stdin stays open if another process inherited its other end. */
function watchLifetime(end: () => void): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, end);
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent) end();
  }, PARENT_CHECK_MS).unref();
}

function readPermissionRequest(params: unknown): PermissionRequest {
  const request = validate(wire.permissionRequestParams, params, wire.PERMISSION_REQUEST_METHOD);
  return {
    requestId: request.request_id,
    toolName: revealHidden(request.tool_name),
    description: revealHidden(request.description),
    preview: revealHidden(request.input_preview),
  };
}
