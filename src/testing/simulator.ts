import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { renderAttributes } from "../protocol/event.ts";
import {
  CHANNEL_CAPABILITY,
  EVENT_METHOD,
  PERMISSION_REQUEST_METHOD,
  RELAY_CAPABILITY,
  TOOL_USE_ID,
  VERDICT_METHOD,
} from "../protocol/wire.ts";
import {
  eventParams,
  type Handshake,
  handshakeResult,
  type ListedTool,
  rpcMessage,
  toolListResult,
  toolResult,
  verdictParams,
} from "./messages.ts";

export interface SimulatorOptions {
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

export interface SimulatedEvent {
  content: string;
  meta: Record<string, string>;
  /** What Claude would read. */
  tag: string;
}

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

const REGISTRATION_MS = 40;
const SIGKILL_AFTER_MS = 500;
const ID_LETTERS = "abcdefghijkmnopqrstuvwxyz";

/** Starts a channel server and plays Claude Code's part, as unkindly as Claude Code does. */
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

export class Simulator {
  /** The events that Claude would have read, in order. */
  readonly events: SimulatedEvent[] = [];
  /** Every verdict that the server sent, whether or not it counted. */
  readonly verdicts: { requestId: string; behavior: "allow" | "deny" }[] = [];
  readonly violations: Violation[] = [];
  /** Resolves with the exit code or the signal. */
  readonly exited: Promise<number | string>;
  handshake: Handshake = { capabilities: {}, serverInfo: { name: "" } };
  stderr = "";
  deaf: boolean;

  readonly #child: ChildProcessWithoutNullStreams;
  readonly #timeoutMs: number;
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #openPrompts = new Map<string, (behavior: "allow" | "deny") => void>();
  readonly #usedIds = new Set<string>();
  #nextId = 1;
  #read = 0;
  #registeredAt = Infinity;
  #ended?: string;

  /** @internal Use `simulate`. */
  constructor({ command, args = [], env, cwd = process.cwd(), deaf = false, timeoutMs = 30_000 }: SimulatorOptions) {
    this.deaf = deaf;
    this.#timeoutMs = timeoutMs;
    this.#child = spawn(command, args, {
      cwd,
      env: { ...process.env, CLAUDE_PROJECT_DIR: cwd, CLAUDE_CODE_SESSION_ID: randomUUID(), ...env },
    });
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr += text;
    });
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#receive(line));
    this.exited = new Promise((resolve) => {
      this.#child.on("exit", (code, signal) => resolve(signal ?? code ?? 0));
      this.#child.on("error", (error) => resolve(error.message));
    });
    void this.exited.then(async (how) => {
      // Its last words may still be in the pipes.
      await delay(50);
      this.#ended = `The server ended (${how}). ${this.stderr.trim().slice(-1000)}`;
      this.#news.emit("news");
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** @internal */
  async connect(): Promise<void> {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const discovered = await this.#request("server/discover", { _meta });
    if (discovered.error?.code !== -32601)
      this.#violate("discover", `server/discover was answered with ${JSON.stringify(discovered.error ?? "a result")}`);
    const clientInfo = { name: "claude-code-simulator", version: "0" };
    this.handshake = await this.#call(
      "initialize",
      { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
      handshakeResult,
    );
    this.#send({ method: "notifications/initialized" });
    if (discovered.error && this.handshake.capabilities.experimental?.[CHANNEL_CAPABILITY]) {
      this.#registeredAt = performance.now() + REGISTRATION_MS;
    }
  }

  async listTools(): Promise<ListedTool[]> {
    return (await this.#call("tools/list", {}, toolListResult)).tools;
  }

  /** Calls a tool as the model does, or with `asHook` as a plugin hook does. `signal` cancels the call. */
  async callTool(
    name: string,
    input: object = {},
    options: { asHook?: boolean; signal?: AbortSignal } = {},
  ): Promise<{ text: string; isError: boolean }> {
    const _meta = options.asHook ? {} : { [TOOL_USE_ID]: `toolu_${randomUUID()}` };
    const { content, isError = false } = await this.#call(
      "tools/call",
      { name, arguments: input, _meta },
      toolResult,
      options.signal,
    );
    return { text: content.map(({ text = "" }) => text).join("\n"), isError };
  }

  /** The oldest event that this method has not yet returned. */
  nextEvent(timeoutMs: number = this.#timeoutMs): Promise<SimulatedEvent> {
    const index = this.#read++;
    return this.#waitFor("an event", () => this.events[index], timeoutMs).catch((error: unknown) => {
      this.#read--;
      throw error;
    });
  }

  /** Opens a permission dialog, and relays it if the server is a registered channel that opted in. */
  requestPermission(
    request: { toolName?: string; description?: string; preview?: string; requestId?: string } = {},
  ): SimulatedPrompt {
    const { toolName = "Bash", description = "Run shell command", preview = '{"command":"ls"}' } = request;
    const { requestId = Array.from({ length: 5 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join("") } = request;
    const verdict = new Promise<"allow" | "deny">((resolve) => {
      // Once an id has repeated, no remote verdict with it counts.
      if (this.#usedIds.has(requestId)) this.#openPrompts.delete(requestId);
      else this.#openPrompts.set(requestId, resolve);
    });
    this.#usedIds.add(requestId);
    if (!this.deaf && RELAY_CAPABILITY in (this.handshake.capabilities.experimental ?? {})) {
      this.#send({
        method: PERMISSION_REQUEST_METHOD,
        params: { request_id: requestId, tool_name: toolName, description, input_preview: preview },
      });
    }
    return { requestId, verdict, answerAtTerminal: () => void this.#openPrompts.delete(requestId) };
  }

  /** Stops reading the server's output, as a busy client may. Returns what resumes it. */
  stall(): () => void {
    this.#child.stdout.pause();
    return () => void this.#child.stdout.resume();
  }

  /** Ends the server as Claude Code does: a signal, and SIGKILL half a second later. "stdin" closes that instead. */
  async close(
    how: "SIGINT" | "SIGHUP" | "SIGTERM" | "SIGKILL" | "stdin" = "SIGINT",
    killAfterMs: number = SIGKILL_AFTER_MS,
  ): Promise<number | string> {
    if (how === "stdin") this.#child.stdin.end();
    else this.#child.kill(how);
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), killAfterMs);
    const result = await this.exited;
    clearTimeout(timer);
    for (const pipe of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) pipe.destroy();
    return result;
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async #request(method: string, params: object, signal?: AbortSignal): Promise<z.output<typeof rpcMessage>> {
    const id = this.#nextId++;
    let answer: z.output<typeof rpcMessage> | undefined;
    this.#news.once(`answer ${id}`, (message) => {
      answer = message;
    });
    signal?.addEventListener("abort", () => {
      answer ??= { jsonrpc: "2.0", error: { code: 0, message: "cancelled" } };
      this.#send({ method: "notifications/cancelled", params: { requestId: id } });
      this.#news.emit("news");
    });
    this.#send({ id, method, params });
    return this.#waitFor(`an answer to ${method}`, () => answer, this.#timeoutMs);
  }

  async #call<Result>(
    method: string,
    params: object,
    schema: z.ZodType<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { result, error } = await this.#request(method, params, signal);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    const parsed = schema.safeParse(result);
    if (!parsed.success) throw new Error(`The answer to ${method} is malformed: ${z.prettifyError(parsed.error)}`);
    return parsed.data;
  }

  async #waitFor<Found>(what: string, look: () => Found | undefined, timeoutMs: number): Promise<Found> {
    const signal = AbortSignal.timeout(timeoutMs);
    for (;;) {
      const found = look();
      if (found !== undefined) return found;
      if (this.#ended || signal.aborted)
        throw new Error(`Waited in vain for ${what}. ${this.#ended ?? `Nothing came in ${timeoutMs} ms.`}`);
      await once(this.#news, "news", { signal }).catch(() => {});
    }
  }

  #receive(line: string): void {
    let message: z.output<typeof rpcMessage>;
    try {
      message = rpcMessage.parse(JSON.parse(line));
    } catch {
      this.#violate("stdout", `Not JSON-RPC: ${line.slice(0, 200)}`);
      return;
    }
    if (message.method === EVENT_METHOD) this.#receiveEvent(message.params);
    else if (message.method === VERDICT_METHOD) this.#receiveVerdict(message.params);
    else if (message.method === undefined) this.#news.emit(`answer ${message.id}`, message);
    this.#news.emit("news");
  }

  #receiveEvent(params: unknown): undefined {
    const { data } = eventParams.safeParse(params);
    if (!data)
      return this.#violate(
        "bad-event",
        `An event needs a string as its content: ${JSON.stringify(params)?.slice(0, 200)}`,
      );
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
