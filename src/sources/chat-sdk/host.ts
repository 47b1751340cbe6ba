import { messageOf } from "../../base/errors.ts";
import { valueAt } from "../../base/json.ts";
import type { WebhookRequest } from "../source.ts";
import type { Adapter, WebhookOptions } from "./adapter.ts";
import type { Incoming } from "./incoming.ts";
import type { AdapterState } from "./state.ts";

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

/** What became of a webhook. */
interface Handled {
  response: Response;
  /** Whether the adapter handed anything over. */
  hadWork: boolean;
  /** An error that the adapter logged. It may have answered 200 all the same. */
  failure?: string;
}

/** Stands in for the SDK's `Chat` object, which an adapter hands its messages to. */
export class Host {
  /** For each webhook under way, the work that its response waits for. */
  readonly #requests = new Set<Promise<unknown>[]>();

  constructor(
    private readonly adapter: Adapter,
    private readonly log: AdapterLog,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  async start(incoming: Incoming, state: AdapterState): Promise<void> {
    const processMessage = (_: Adapter, threadId: string, message: unknown, options?: WebhookOptions): Promise<void> =>
      this.#track(incoming.message(threadId, message), options);
    const chat: Record<string | symbol, unknown> = {
      getLogger: () => this.log,
      getUserName: () => this.adapter.userName ?? "bot",
      getState: () => state,
      processMessage,
      handleIncomingMessage: processMessage,
      processMessageUpdated: (event: { threadId: string; message: unknown }, options?: WebhookOptions) =>
        this.#track(incoming.message(event.threadId, event.message, true), options),
      processAction: (event: unknown, options?: WebhookOptions) => this.#track(incoming.press(event), options),
    };
    // The SDK has many more kinds of event, such as reactions and dialogs, and adds to them often. All are ignored.
    const ignore = async (): Promise<void> => {};
    await this.adapter.initialize(
      new Proxy(chat, { get: (_, name) => chat[name] ?? (String(name).startsWith("process") ? ignore : undefined) }),
    );
  }

  /** Adapters answer before their messages are stored. This waits until they are, and rejects if one is not. */
  async handle({ method, url, headers, body }: WebhookRequest): Promise<Handled> {
    const tasks: Promise<unknown>[] = [];
    const waitUntil = (task: Promise<unknown>): void => {
      tasks.push(task);
      // It may fail before the loop below gets to it.
      task.catch(() => {});
    };
    const request = new Request(url, { method, headers, body: method === "GET" ? undefined : Buffer.from(body) });
    const earlier = this.log.latest;
    this.#requests.add(tasks);
    try {
      const response = await this.adapter.handleWebhook(request, { waitUntil });
      const failure = this.log.latest === earlier ? undefined : this.log.latest?.failure;
      // A task may add more, and the loop reaches those too.
      for (const task of tasks) await task;
      return { response, hadWork: tasks.length > 0, failure };
    } finally {
      this.#requests.delete(tasks);
    }
  }

  #track(task: Promise<void>, options?: WebhookOptions): Promise<void> {
    task.catch(this.onFailure);
    if (options?.waitUntil) options.waitUntil(task);
    // The adapter has not said which request this came from, so every one waits for it.
    else for (const tasks of this.#requests) tasks.push(task);
    return task;
  }
}
