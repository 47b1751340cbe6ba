import { within } from "../base/wait.ts";

const MAX_ENTRIES = 1000;

/** Remembers details that a message is better with and must not wait long for, such as a person's name. */
export class Lookup<Value> {
  readonly #entries = new Map<string, Promise<Value | undefined>>();

  constructor(private readonly waitMs: number) {}

  /** Undefined if the answer is slow or fails. After a failure, the next call asks again. */
  get(key: string, ask: () => Promise<Value | undefined>): Promise<Value | undefined> {
    const entry = this.#entries.get(key) ?? ask().catch(() => void this.forget(key));
    this.#keep(key, entry);
    return within(this.waitMs, entry).catch(() => undefined);
  }

  set(key: string, value: Value): void {
    this.#keep(key, Promise.resolve(value));
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }

  /** A map keeps the order of insertion, so its first key is the one that was used longest ago. */
  #keep(key: string, entry: Promise<Value | undefined>): void {
    this.forget(key);
    this.#entries.set(key, entry);
    const [oldest = ""] = this.#entries.keys();
    if (this.#entries.size > MAX_ENTRIES) this.forget(oldest);
  }
}
