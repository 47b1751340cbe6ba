import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import spawn from "cross-spawn";
import { describeSize, jsonOrText, MIB, messageOf, readLines, SECOND } from "../../base/index.ts";
import { signalGroup, withUsersUmask } from "../../base/process.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Command } from "./client.ts";
import { type ClaudeMessage, type ControlRequest, claudeMessage } from "./protocol.ts";

/** Well above a tool result that holds a picture. */
const MAX_LINE_BYTES = 32 * MIB;
const KILL_AFTER_MS = 5 * SECOND;

interface Exit {
  /** It could not be started at all. */
  isMissing?: boolean;
  /** It ended because it was asked to. */
  isAsked?: boolean;
  /** How it ended, for people. */
  how: string;
}

interface Listener {
  onMessage(message: ClaudeMessage): void;
  /** Resolves with the answer. `cancelled` fires if Claude Code withdraws the request, or ends. */
  onRequest(request: ControlRequest, cancelled: AbortSignal): Promise<unknown>;
  onStrayLine(line: string): void;
}

/** One `claude -p`, and the lines of JSON that go to it and come from it. */
export class ClaudeProcess {
  readonly exited: Promise<Exit>;
  readonly #child: ChildProcess;
  readonly #asked = new Map<string, { resolve(answer: unknown): void; reject(error: Error): void }>();
  readonly #answering = new Map<string, AbortController>();
  #stderr = "";
  #failure?: string;
  #hasExited = false;

  constructor(
    [command, ...args]: Command,
    folder: string,
    env: NodeJS.ProcessEnv,
    private readonly listener: Listener,
  ) {
    // In a group of its own, so that what it has started can be ended with it.
    const options = { cwd: folder, env, detached: process.platform !== "win32", windowsHide: true };
    const child = withUsersUmask(() => spawn(command, args, options));
    this.#child = child;
    child.stdin?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-500);
    });
    const onTooLong = (): void => {
      this.#failure = `it wrote a line of over ${describeSize(MAX_LINE_BYTES)}`;
      this.end();
    };
    if (child.stdout) readLines(child.stdout, MAX_LINE_BYTES, (line) => this.#receive(line), onTooLong);
    this.exited = new Promise<Exit>((resolve) => {
      child.on("error", (error) => resolve({ isMissing: true, how: messageOf(error) }));
      child.on("exit", (code, signal) => {
        const finish = (): void => {
          const words = this.#stderr.trim() && `: ${excerpt(this.#stderr, 500)}`;
          const how = this.#failure ?? `${signal ?? `exit code ${code}`}${words}`;
          resolve({ how, isAsked: !this.#failure && (signal === "SIGTERM" || code === 143) });
        };
        // Its last lines may still be in the pipe, which a program that it started could also hold open.
        child.on("close", finish);
        setTimeout(finish, SECOND / 2);
      });
    }).finally(() => {
      this.#hasExited = true;
      this.#signal("SIGKILL");
      for (const { reject } of this.#asked.values()) reject(new Error("Claude Code has ended."));
      for (const answering of this.#answering.values()) answering.abort();
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Returns the message's id. */
  say(content: string, isCommand = false): string {
    const uuid = randomUUID();
    this.#write({ type: "user", uuid, client_composed: !isCommand || undefined, message: { role: "user", content } });
    return uuid;
  }

  control(subtype: string, params: object = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#hasExited) return reject(new Error("Claude Code has ended."));
      const id = randomUUID();
      this.#asked.set(id, { resolve, reject });
      this.#write({ type: "control_request", request_id: id, request: { subtype, ...params } });
    });
  }

  /** Asks it to exit, and kills it if it does not. */
  end(): void {
    if (this.#hasExited) return;
    this.#child.stdin?.end();
    this.#signal("SIGTERM");
    const timer = setTimeout(() => this.#signal("SIGKILL"), KILL_AFTER_MS);
    void this.exited.then(() => clearTimeout(timer));
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.pid) signalGroup(this.pid, signal);
  }

  #write(message: object): void {
    if (this.#child.stdin?.writable) this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #receive(line: string): void {
    const value = jsonOrText(line);
    if (typeof value === "string" && line.trim()) this.listener.onStrayLine(line);
    const { data: message } = claudeMessage.safeParse(value);
    if (message?.type === "control_response") {
      const { request_id: id, response, error } = message.response;
      const asked = this.#asked.get(id);
      this.#asked.delete(id);
      if (error === undefined) asked?.resolve(response);
      else asked?.reject(new Error(error));
    } else if (message?.type === "control_cancel_request") this.#answering.get(message.request_id)?.abort();
    else if (message?.type === "control_request") void this.#answer(message.request_id, message.request);
    else if (message) this.listener.onMessage(message);
  }

  async #answer(id: string, request: ControlRequest | undefined): Promise<void> {
    const cancelling = new AbortController();
    this.#answering.set(id, cancelling);
    const answering = request
      ? this.listener.onRequest(request, cancelling.signal)
      : Promise.reject(new Error("Switchboard does not know this request."));
    const answer = await answering.then(
      (response) => ({ subtype: "success", response }),
      (error: unknown) => ({ subtype: "error", error: messageOf(error) }),
    );
    this.#answering.delete(id);
    if (!cancelling.signal.aborted) this.#write({ type: "control_response", response: { ...answer, request_id: id } });
  }
}
