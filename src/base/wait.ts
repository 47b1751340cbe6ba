import { EventEmitter, once, setMaxListeners } from "node:events";
import { describeDuration } from "./units.ts";

/** Wakes whoever waits for a change to one thing, such as a chat or an event. */
export class Changes {
  readonly #emitter = new EventEmitter().setMaxListeners(0);

  announce(key = ""): void {
    // The prefix keeps a key from being one of the emitter's own names, such as "error".
    this.#emitter.emit(`:${key}`);
    this.#emitter.emit("any", key);
  }

  /** Calls `listener` at every change. Returns what ends that. */
  listen(listener: (key: string) => void): () => void {
    this.#emitter.on("any", listener);
    return () => this.#emitter.off("any", listener);
  }

  /** Resolves at the next change to `key`, or when `signal` fires. */
  async next(key: string, signal: AbortSignal): Promise<void> {
    await once(this.#emitter, `:${key}`, { signal }).catch(() => {});
  }

  /** Repeats `look` at each change to `key`, until it gives something truthy or `signal` fires. */
  async until<Found>(key: string, signal: AbortSignal, look: () => Found): Promise<Found> {
    for (;;) {
      const found = look();
      if (found || signal.aborted) return found;
      await this.next(key, signal);
    }
  }
}

/** Makes a queue whose jobs run one at a time, in order. A job that fails does not stop the next. */
export function serially(): <Result>(job: () => Result | Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    return result;
  };
}

/** Rejects if `work` takes longer than `ms`. The work itself is not stopped. */
export function within<Result>(ms: number, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`There was no answer in ${describeDuration(ms)}.`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** As `within`, for work that can be cancelled: its signal fires when the time is up. */
export async function withDeadline<Value>(ms: number, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
  const controller = new AbortController();
  try {
    return await within(ms, work(controller.signal));
  } catch (error) {
    controller.abort(error);
    throw error;
  }
}

/** Fires after `ms`, or with `stop`. Not AbortSignal.any, under which Node 20 may collect a timeout before it fires. */
export function deadline(ms: number, stop?: AbortSignal): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new Error(`no answer in ${describeDuration(ms)}`));
  if (stop?.aborted) abort();
  if (stop) setMaxListeners(0, stop);
  stop?.addEventListener("abort", abort);
  setTimeout(() => {
    stop?.removeEventListener("abort", abort);
    abort();
  }, ms).unref();
  return controller.signal;
}
