import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import type * as z from "zod";
import { Changes } from "../base/index.ts";
import { rpcMessage } from "./messages.ts";

type RpcMessage = z.output<typeof rpcMessage>;

/** How to end a server: with a signal, or by closing its stdin. */
export type Ending = "SIGINT" | "SIGHUP" | "SIGTERM" | "SIGKILL" | "stdin";

interface Listener {
  onNotification(method: string, params: unknown): void;
  onStrayLine(line: string): void;
}

/** What was waited for cannot come, since the process has ended or never started. */
export class ServerEnded extends Error {
  constructor(
    message: string,
    readonly hadStarted: boolean,
  ) {
    super(message);
  }
}

/** A child process that speaks JSON-RPC on stdio. */
export class ServerProcess {
  readonly exited: Promise<number | string>;
  stderr = "";
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #news = new Changes();
  readonly #answers = new Map<unknown, RpcMessage>();
  #nextId = 1;
  #ended?: string;

  constructor(command: string, args: string[], options: { cwd: string; env: NodeJS.ProcessEnv }, listener: Listener) {
    this.#child = spawn(command, args, options);
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr += text;
    });
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#receive(line, listener));
    this.exited = new Promise((resolve) => {
      this.#child.on("exit", (code, signal) => resolve(signal ?? code ?? 0));
      this.#child.on("error", (error) => resolve(error.message));
    });
    void this.exited.then(async (how) => {
      // Its last words may still be in the pipes.
      await delay(50);
      this.#ended = `The server ended (${how}). ${this.stderr.trim().slice(-1000)}`;
      this.#news.announce();
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  notify(method: string, params?: object): void {
    this.#send({ method, params });
  }

  async request(method: string, params: object, timeoutMs: number, cancel?: AbortSignal): Promise<RpcMessage> {
    const id = this.#nextId++;
    cancel?.addEventListener("abort", () => {
      this.notify("notifications/cancelled", { requestId: id });
      this.#answers.set(id, { jsonrpc: "2.0", error: { code: 0, message: "cancelled" } });
      this.#news.announce();
    });
    this.#send({ id, method, params });
    const answer = this.waitFor(`an answer to ${method}`, () => this.#answers.get(id), timeoutMs);
    return answer.finally(() => this.#answers.delete(id));
  }

  async waitFor<Found extends object>(what: string, look: () => Found | undefined, timeoutMs: number): Promise<Found> {
    await this.#news.until("", AbortSignal.timeout(timeoutMs), () => look() ?? this.#ended);
    const found = look();
    if (found) return found;
    if (this.#ended) throw new ServerEnded(`Waited in vain for ${what}. ${this.#ended}`, this.pid !== undefined);
    throw new Error(`Waited in vain for ${what}. Nothing came in ${timeoutMs} ms.`);
  }

  stall(): () => void {
    this.#child.stdout.pause();
    return () => void this.#child.stdout.resume();
  }

  async end(how: Ending, killAfterMs: number): Promise<number | string> {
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

  #receive(line: string, listener: Listener): void {
    let message: RpcMessage;
    try {
      message = rpcMessage.parse(JSON.parse(line));
    } catch {
      listener.onStrayLine(line);
      return;
    }
    if (message.method === undefined) this.#answers.set(message.id, message);
    else listener.onNotification(message.method, message.params);
    this.#news.announce();
  }
}
