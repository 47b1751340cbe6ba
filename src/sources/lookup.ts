import { LRUCache } from "lru-cache";
import { within } from "../base/index.ts";

/** Remembers details that a message is better with and must not wait long for, such as a person's name. */
export class Lookup<Value> {
  readonly #entries = new LRUCache<string, Promise<Value | undefined>>({ max: 1000 });

  constructor(private readonly waitMs: number) {}

  /** Undefined if the answer is slow or fails. After a failure, the next call asks again. */
  get(key: string, ask: () => Promise<Value | undefined>): Promise<Value | undefined> {
    const entry = this.#entries.get(key) ?? ask().catch(() => void this.forget(key));
    this.#entries.set(key, entry);
    return within(this.waitMs, entry).catch(() => undefined);
  }

  set(key: string, value: Value): void {
    this.#entries.set(key, Promise.resolve(value));
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}
