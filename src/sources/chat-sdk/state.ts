import { randomUUID } from "node:crypto";
import { serially } from "../../base/index.ts";
import type { SourceContext } from "../source.ts";

interface Lock {
  threadId: string;
  token: string;
  expiresAt: number;
}

/**
 * The SDK's state interface, on the hub's database. Its queues and subscriptions are left out: they serve the SDK's
 * own dispatcher, whose work the hub does.
 */
export class AdapterState {
  /** Only one hub runs on a home, so locks need not outlive it. */
  readonly #locks = new Map<string, Lock>();
  /** A saved value can be read only once it is committed, and adapters do not always wait for that. */
  readonly #inTurn = serially();

  constructor(private readonly store: Pick<SourceContext, "load" | "save">) {}

  get(key: string): Promise<unknown> {
    return this.#inTurn(() => this.#load(key));
  }

  set(key: string, value: unknown, ttlMs?: number): Promise<void> {
    return this.#inTurn(() => this.#save(key, value, ttlMs));
  }

  delete(key: string): Promise<void> {
    return this.set(key, undefined);
  }

  setIfNotExists(key: string, value: unknown, ttlMs?: number): Promise<boolean> {
    return this.#inTurn(async () => {
      const isNew = this.#load(key) === null;
      if (isNew) await this.#save(key, value, ttlMs);
      return isNew;
    });
  }

  async getList(key: string): Promise<unknown> {
    return (await this.get(key)) ?? [];
  }

  appendToList(key: string, value: unknown, options: { maxLength?: number; ttlMs?: number } = {}): Promise<void> {
    return this.#inTurn(() => {
      const list = [...((this.#load(key) ?? []) as unknown[]), value];
      return this.#save(key, list.slice(-(options.maxLength ?? 0)), options.ttlMs);
    });
  }

  async acquireLock(threadId: string, ttlMs: number): Promise<Lock | null> {
    if ((this.#locks.get(threadId)?.expiresAt ?? 0) > Date.now()) return null;
    const lock = { threadId, token: randomUUID(), expiresAt: Date.now() + ttlMs };
    this.#locks.set(threadId, lock);
    return lock;
  }

  async extendLock({ threadId, token }: Lock, ttlMs: number): Promise<boolean> {
    const lock = this.#locks.get(threadId);
    if (lock?.token !== token || lock.expiresAt <= Date.now()) return false;
    lock.expiresAt = Date.now() + ttlMs;
    return true;
  }

  async releaseLock({ threadId, token }: Lock): Promise<void> {
    if (this.#locks.get(threadId)?.token === token) this.#locks.delete(threadId);
  }

  #load(key: string): unknown {
    return this.store.load(`adapter ${key}`) ?? null;
  }

  #save(key: string, value: unknown, ttlMs?: number): Promise<void> {
    return this.store.save(`adapter ${key}`, value, ttlMs || undefined);
  }
}
