import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { newRequestId } from "../link/dialogs.ts";
import { renderAttributes } from "../protocol/event.ts";
import * as wire from "../protocol/wire.ts";
import type { Handshake, ListedTool } from "./messages.ts";
import { eventParams, handshakeResult, toolListResult, toolResult, verdictParams } from "./messages.ts";
import { type Ending, ServerProcess } from "./server-process.ts";

/** What `simulate` takes. */
export interface SimulatorOptions {
  /** The program that is the server. No shell runs it. */
  command: string;
  args?: string[];
  /** Added to this process's environment. */
  env?: Record<string, string | undefined>;
  /** The project folder. */
  cwd?: string;
  /** Acts like a client that did not register the channel: tools work, and events vanish. */
  deaf?: boolean;
  /** For each request and wait. Default: 30,000. */
  timeoutMs?: number;
}

/** An event that reached Claude. */
export interface SimulatedEvent {
  content: string;
  meta: Record<string, string>;
  /** What Claude would read. */
  tag: string;
}

/** An open permission dialog. */
export interface SimulatedPrompt {
  requestId: string;
  /** Resolves with the first verdict that counts. */
  verdict: Promise<"allow" | "deny">;
  /** Closes the dialog, as an answer at the terminal would. The server is not told. */
  answerAtTerminal(): void;
}

/** Something that Claude Code would drop or choke on, without a word. */
export interface Violation {
  kind: "stdout" | "discover" | "early-event" | "bad-event" | "meta-key" | "meta-value" | "verdict";
  detail: string;
}

const METHOD_NOT_FOUND = -32601;
const REGISTRATION_MS = 40;
const DISCOVER_MS = 3000;
const SIGKILL_AFTER_MS = 500;

/**
 * Starts a channel server and plays Claude Code's part. It drops what Claude Code would drop, and lists that in
 * `violations`.
 *
 * @example
 * const claude = await simulate({ command: "node", args: ["server.mjs"] });
 * const { content } = await claude.nextEvent();
 * await claude.callTool("reply", { text: `Got: ${content}` });
 * await claude.close();
 */
export async function simulate(options: SimulatorOptions): Promise<Simulator> {
  const simulator = new Simulator(options);
  try {
    await simulator.connect();
  } catch (error) {
    await simulator.close("SIGKILL");
    throw error;
  }
  return simulator;
}

/** Stands in for Claude Code, connected to one server. `simulate` makes it. */
export class Simulator {
  /** The events that Claude would have read, in order. */
  readonly events: SimulatedEvent[] = [];
  /** Every verdict that the server sent, whether or not it counted. */
  readonly verdicts: { requestId: string; behavior: "allow" | "deny" }[] = [];
  readonly violations: Violation[] = [];
  /** Resolves with the exit code or the signal. */
  readonly exited: Promise<number | string>;
  handshake: Handshake = { capabilities: {}, serverInfo: { name: "" } };
  /** While true, events vanish and no prompt is relayed. */
  deaf: boolean;

  readonly #server: ServerProcess;
  readonly #timeoutMs: number;
  readonly #openPrompts = new Map<string, (behavior: "allow" | "deny") => void>();
  readonly #usedIds = new Set<string>();
  #read = 0;
  #registeredAt = Infinity;

  /** @internal Use `simulate`. */
  constructor({ command, args = [], env, cwd = process.cwd(), deaf = false, timeoutMs = 30_000 }: SimulatorOptions) {
    this.deaf = deaf;
    this.#timeoutMs = timeoutMs;
    const asClaudeSetsIt = { ...process.env, CLAUDE_PROJECT_DIR: cwd, CLAUDE_CODE_SESSION_ID: randomUUID(), ...env };
    const options = { cwd, env: asClaudeSetsIt };
    this.#server = new ServerProcess(command, args, options, {
      onStrayLine: (line) => this.#violate("stdout", `Not JSON-RPC: ${line.slice(0, 200)}`),
      onNotification: (method, params) => {
        if (method === wire.EVENT_METHOD) this.#receiveEvent(params);
        if (method === wire.VERDICT_METHOD) this.#receiveVerdict(params);
      },
    });
    this.exited = this.#server.exited;
  }

  get pid(): number | undefined {
    return this.#server.pid;
  }

  /** All that the server has logged. */
  get stderr(): string {
    return this.#server.stderr;
  }

  /** @internal */
  async connect(): Promise<void> {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const discovery = this.#server.request("server/discover", { _meta }, this.#timeoutMs).catch(() => undefined);
    // Silence may be a slow start, so it counts only if initialize is answered first.
    await Promise.race([discovery, delay(DISCOVER_MS, undefined, { ref: false })]);
    const clientInfo = { name: "claude-code-simulator", version: "0" };
    const greeting = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
    this.handshake = await this.#call("initialize", greeting, handshakeResult);
    const discovered = await Promise.race([discovery, delay(50, undefined)]);
    if (!discovered) this.#violate("discover", "It was not answered");
    else if (discovered.error?.code !== METHOD_NOT_FOUND)
      this.#violate("discover", `It was answered with ${JSON.stringify(discovered.error ?? "a result")}`);
    this.#server.notify("notifications/initialized");
    if (!discovered?.result && this.handshake.capabilities.experimental?.[wire.CHANNEL_CAPABILITY]) {
      this.#registeredAt = performance.now() + REGISTRATION_MS;
    }
  }

  /** The tools that Claude would be offered. */
  async listTools(): Promise<ListedTool[]> {
    return (await this.#call("tools/list", {}, toolListResult)).tools;
  }

  /** Calls a tool as the model does, or with `asHook` as a plugin hook does. `signal` cancels the call. */
  async callTool(
    name: string,
    input: object = {},
    options: { asHook?: boolean; signal?: AbortSignal } = {},
  ): Promise<{ text: string; isError: boolean }> {
    const _meta = options.asHook ? {} : { [wire.TOOL_USE_ID]: `toolu_${randomUUID()}` };
    const params = { name, arguments: input, _meta };
    const { content, isError = false } = await this.#call("tools/call", params, toolResult, options.signal);
    return { text: content.map(({ text = "" }) => text).join("\n"), isError };
  }

  /** The oldest event that this method has not yet returned. */
  nextEvent(timeoutMs: number = this.#timeoutMs): Promise<SimulatedEvent> {
    const index = this.#read++;
    return this.#server
      .waitFor("an event", () => this.events[index], timeoutMs)
      .catch((error: unknown) => {
        this.#read--;
        throw error;
      });
  }

  /** Opens a permission dialog, and relays it if the server is a registered channel that opted in. */
  requestPermission(
    request: { toolName?: string; description?: string; preview?: string; requestId?: string } = {},
  ): SimulatedPrompt {
    const { toolName = "Bash", description = "Run shell command", preview = '{"command":"ls"}' } = request;
    const { requestId = newRequestId() } = request;
    const verdict = new Promise<"allow" | "deny">((resolve) => {
      // Once an id has repeated, no remote verdict with it counts.
      if (this.#usedIds.has(requestId)) this.#openPrompts.delete(requestId);
      else this.#openPrompts.set(requestId, resolve);
    });
    this.#usedIds.add(requestId);
    if (!this.deaf && wire.RELAY_CAPABILITY in (this.handshake.capabilities.experimental ?? {})) {
      const params = { request_id: requestId, tool_name: toolName, description, input_preview: preview };
      this.#server.notify(wire.PERMISSION_REQUEST_METHOD, params);
    }
    return { requestId, verdict, answerAtTerminal: () => void this.#openPrompts.delete(requestId) };
  }

  /** Stops reading the server's output, as a busy client may. Returns what resumes it. */
  stall(): () => void {
    return this.#server.stall();
  }

  /** Ends the server as Claude Code does: a signal, and SIGKILL half a second later. "stdin" closes that instead. */
  close(how: Ending = "SIGINT", killAfterMs: number = SIGKILL_AFTER_MS): Promise<number | string> {
    return this.#server.end(how, killAfterMs);
  }

  async #call<Result>(
    method: string,
    params: object,
    schema: z.ZodType<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { result, error } = await this.#server.request(method, params, this.#timeoutMs, signal);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    const parsed = schema.safeParse(result);
    if (!parsed.success) throw new Error(`The answer to ${method} is malformed: ${z.prettifyError(parsed.error)}`);
    return parsed.data;
  }

  #receiveEvent(params: unknown): undefined {
    const { data } = eventParams.safeParse(params);
    if (!data) {
      const given = JSON.stringify(params)?.slice(0, 200);
      return this.#violate("bad-event", `An event needs a string as its content: ${given}`);
    }
    const meta: Record<string, string> = {};
    for (const [key, value] of Object.entries(data.meta ?? {})) {
      if (typeof value !== "string")
        return this.#violate("meta-value", `meta.${key} is ${JSON.stringify(value)}, not a string`);
      if (/^[A-Za-z_]\w*$/.test(key) && key !== "source") meta[key] = value;
      else this.#violate("meta-key", `The meta key "${key}" is not usable`);
    }
    if (performance.now() < this.#registeredAt)
      return this.#violate("early-event", "An event came before the channel was registered");
    if (this.deaf) return;
    const attributes = renderAttributes({ source: this.handshake.serverInfo.name, ...meta });
    const tag = `<channel ${attributes}>${data.content.replaceAll("</channel>", "<\\/channel>")}</channel>`;
    this.events.push({ content: data.content, meta, tag });
  }

  #receiveVerdict(params: unknown): undefined {
    const { data } = verdictParams.safeParse(params);
    if (!data) return this.#violate("verdict", `Malformed verdict: ${JSON.stringify(params)}`);
    const { request_id: requestId, behavior } = data;
    this.verdicts.push({ requestId, behavior });
    if (!this.#usedIds.has(requestId)) this.#violate("verdict", `A verdict for "${requestId}", which was never asked`);
    this.#openPrompts.get(requestId)?.(behavior);
    this.#openPrompts.delete(requestId);
  }

  #violate(kind: Violation["kind"], detail: string): undefined {
    this.violations.push({ kind, detail });
  }
}
