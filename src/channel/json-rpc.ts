import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import * as z from "zod";
import { messageOf, Refusal, readLines, validate } from "../base/index.ts";

/** The two ends of a connection to Claude Code. Each carries one JSON-RPC message a line. */
export interface Streams {
  /** What Claude Code sends. */
  input: Readable;
  /** What Claude Code reads. */
  output: Writable;
}

export interface Handlers {
  /** By method. A `Refusal` is reported as bad parameters. */
  requests: Record<string, (params: unknown, cancelled: AbortSignal) => object | Promise<object>>;
  notifications: Record<string, (params: unknown) => void | Promise<void>>;
  /** Something failed that no answer could report. */
  onError(error: unknown): void;
  /** A stream has ended or broken. */
  onEnd(): void;
}

const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

const requestId = z.union([z.string(), z.number()]);
const messageSchema = z.object({ id: requestId.optional(), method: z.string(), params: z.unknown().optional() });
const cancellation = z.object({ requestId });
type RequestId = z.output<typeof requestId>;

/**
 * The server's side of JSON-RPC, as MCP uses it on stdio. The MCP SDK would do this too, but every start of Claude
 * Code waits for us, and loading the SDK takes longer than loading all the rest of a session.
 */
export class JsonRpcServer {
  readonly #running = new Map<RequestId, AbortController>();
  readonly #stopped = new AbortController();
  #stopReading?: () => void;
  #drained?: Promise<unknown>;

  constructor(
    private readonly streams: Streams,
    private readonly handlers: Handlers,
  ) {}

  start(): void {
    const { input, output } = this.streams;
    const { onEnd, onError } = this.handlers;
    this.#stopped.signal.throwIfAborted();
    if (this.#stopReading) throw new Error("The channel has already been started.");
    if (input.destroyed || output.destroyed) queueMicrotask(onEnd);
    // These stay after `stop`, as an error that nobody listens for would end the process.
    for (const stream of [input, output]) stream.on("error", onEnd).on("close", onEnd);
    this.#stopReading = readLines(input, Infinity, (line) => void this.#receive(line).catch(onError), onEnd);
    input.on("end", onEnd).resume();
  }

  /** Stops reading, cancels the requests that still run, and fails every write. The streams stay open. */
  stop(): void {
    this.#stopReading?.();
    this.#stopped.abort(new Error("The channel is closed."));
    this.cancelRequests();
  }

  cancelRequests(): void {
    for (const request of this.#running.values()) request.abort();
  }

  /** Sends one notification for each of `params`, in one write. Resolves when the client has room for more. */
  notify(method: string, params: readonly object[]): Promise<void> {
    return this.#write(params.map((each) => ({ method, params: each })));
  }

  /** Calls the handler before its first `await`, so that no message overtakes an earlier one. */
  async #receive(line: string): Promise<void> {
    if (!line.trim() || this.#stopped.signal.aborted) return;
    const { id, method, params = {} } = validate(messageSchema, JSON.parse(line), "Not a JSON-RPC call");
    if (id !== undefined) return this.#answer(id, method, params);
    if (method === "notifications/cancelled")
      return this.#running.get(validate(cancellation, params, method).requestId)?.abort();
    return handlerFor(this.handlers.notifications, method)?.(params);
  }

  async #answer(id: RequestId, method: string, params: unknown): Promise<void> {
    const handle = handlerFor(this.handlers.requests, method);
    if (!handle) return this.#write([{ id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } }]);
    const request = new AbortController();
    this.#running.set(id, request);
    let answer: object;
    try {
      answer = { result: await handle(params, request.signal) };
    } catch (error) {
      const code = error instanceof Refusal ? INVALID_PARAMS : INTERNAL_ERROR;
      answer = { error: { code, message: messageOf(error) } };
    }
    this.#running.delete(id);
    // MCP gives a cancelled request no answer.
    if (!request.signal.aborted) await this.#write([{ id, ...answer }]);
  }

  async #write(messages: readonly object[]): Promise<void> {
    const { output } = this.streams;
    const { signal } = this.#stopped;
    signal.throwIfAborted();
    if (output.write(messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""))) return;
    this.#drained ??= once(output, "drain", { signal }).finally(() => {
      this.#drained = undefined;
    });
    await this.#drained.catch((error: unknown) => Promise.reject(signal.reason ?? error));
  }
}

function handlerFor<Handler>(handlers: Record<string, Handler>, method: string): Handler | undefined {
  return Object.hasOwn(handlers, method) ? handlers[method] : undefined;
}
