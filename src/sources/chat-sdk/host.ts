import { messageOf, validate, valueAt } from "../../base/index.ts";
import type { WebhookRequest } from "../source.ts";
import { type Adapter, type AdapterMessage, messageSchema, sentenceOf, type WebhookOptions } from "./adapter.ts";
import { type Parts, reportPress, storeMessage } from "./incoming.ts";

/** An adapter's logger. It keeps only errors, since the other levels quote messages and requests. */
export class AdapterLog {
  /** A new object for each error. */
  latest?: { failure: string };

  child = (): AdapterLog => this;
  debug = (): void => {};
  info = (): void => {};
  warn = (): void => {};
  error = (message: string, details?: unknown): void => {
    const cause = valueAt(details, "error");
    this.latest = { failure: cause ? `${message}: ${messageOf(cause)}` : message };
  };
}

/** Stands in for the SDK's `Chat` object, which an adapter hands its messages to. */
export class Host {
  /** For each webhook under way, the work that its response waits for. */
  readonly #requests = new Set<Promise<unknown>[]>();
  /** The latest message on its way in each thread. */
  readonly #latest = new Map<string, Promise<void>>();

  constructor(
    private readonly parts: Parts,
    private readonly log: AdapterLog,
    private readonly packageName: string,
  ) {}

  async start(): Promise<void> {
    const { adapter, state } = this.parts;
    const processMessage = (_: Adapter, threadId: string, message: unknown, options?: WebhookOptions): Promise<void> =>
      this.#track(this.#store(threadId, message), options);
    const chat: Record<string | symbol, unknown> = {
      getLogger: () => this.log,
      getUserName: () => adapter.userName ?? "bot",
      getState: () => state,
      processMessage,
      handleIncomingMessage: processMessage,
      processMessageUpdated: (event: { threadId: string; message: unknown }, options?: WebhookOptions) =>
        this.#track(this.#store(event.threadId, event.message, true), options),
      processAction: (event: unknown, options?: WebhookOptions) => this.#track(reportPress(this.parts, event), options),
    };
    // The SDK has many more kinds of event, such as reactions and dialogs, and adds to them often. All are ignored.
    const ignore = async (): Promise<void> => {};
    const get = (_: object, name: string | symbol): unknown =>
      chat[name] ?? (/^process/.test(String(name)) ? ignore : undefined);
    await adapter.initialize(new Proxy(chat, { get }));
  }

  /** Adapters answer before their messages are stored. This waits until they are, and rejects if one is not. */
  async receive({ method, url, headers, body }: WebhookRequest): Promise<Response> {
    const { adapter, platform, context } = this.parts;
    const tasks: Promise<unknown>[] = [];
    const waitUntil = (task: Promise<unknown>): void => {
      tasks.push(task);
      // It may fail before the loop below gets to it.
      task.catch(() => {});
    };
    const earlier = this.log.latest;
    this.#requests.add(tasks);
    try {
      const request = new Request(url, { method, headers, body: method === "GET" ? undefined : Buffer.from(body) });
      const response = await adapter.handleWebhook(request, { waitUntil });
      // An adapter may log an error, and answer 200 all the same.
      const failure = this.log.latest === earlier ? undefined : this.log.latest?.failure;
      // A task may add more, and the loop reaches those too.
      for (const task of tasks) await task;
      if (!response.ok) return response;

      const hadWork = tasks.length > 0;
      const { skipped = [], undelivered = [] } = (method === "POST" && platform.readWebhook?.(body)) || {};
      for (const raw of skipped) {
        const message = adapter.parseMessage?.(raw);
        if (message) await this.#store(message.threadId, message);
      }
      if (failure) this.#showFailure(failure);
      else if (undelivered[0]) context.fault(undelivered[0]);
      else if (hadWork) this.showConnected();
      return response;
    } catch (error) {
      this.#showFailure(error);
      throw error;
    } finally {
      this.#requests.delete(tasks);
    }
  }

  showConnected(): void {
    const { adapter, context } = this.parts;
    context.connected(`${adapter.name}, at /hooks/${context.name}`);
  }

  #showFailure(cause: unknown): void {
    const { adapter, context } = this.parts;
    const advice = `If the cause is in ${this.packageName}, update it and run: switchboard restart`;
    context.fault(`A message from ${adapter.name} was not taken: ${sentenceOf(cause)} ${advice}`);
  }

  #track(task: Promise<void>, options?: WebhookOptions): Promise<void> {
    task.catch((error: unknown) => this.#showFailure(error));
    if (options?.waitUntil) options.waitUntil(task);
    // The adapter has not said which request this came from, so every one waits for it.
    else for (const tasks of this.#requests) tasks.push(task);
    return task;
  }

  /** Keeps the order of each thread. `given` is a message, or a function that fetches one. */
  #store(threadId: string, given: unknown, isEdit = false): Promise<void> {
    const earlier = this.#latest.get(threadId);
    const read = (async () =>
      validate(messageSchema, typeof given === "function" ? await given() : given, "The adapter's message"))();
    const store = (message: AdapterMessage) => storeMessage(this.parts, { threadId, given: message, isEdit });
    const stored = Promise.all([read, earlier]).then(([message]) => store(message));
    // If it cannot be stored, those behind it fail too, and the platform repeats them in order. If it cannot even be
    // read, they go ahead.
    const latest = read.then(
      () => stored,
      () => earlier,
    );
    const forget = (): unknown => this.#latest.get(threadId) === latest && this.#latest.delete(threadId);
    this.#latest.set(threadId, latest);
    latest.then(forget, forget);
    return stored;
  }
}
