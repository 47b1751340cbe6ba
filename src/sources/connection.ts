import { once, setMaxListeners } from "node:events";
import { SECOND, serially } from "../base/index.ts";
import { SourceError } from "./source.ts";

const HEALTHY_MS = 10 * SECOND;

/** A refusal that is final for one message may pass, so it must not end a source's receiving. */
export function neverGiveUp(error: unknown): never {
  throw error instanceof SourceError && typeof error.next !== "number" ? new Error(error.message) : error;
}

/** Opens a socket, and lasts as long as the connection. */
export type Connect = (connection: Connection) => Promise<void>;

/** The life of one socket to a platform. What arrives is stored in order, and nothing overtakes a failure. */
export class Connection {
  readonly #stop = new AbortController();
  /** Fires when the connection is over. */
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #queue = serially();
  #fault: unknown;

  constructor() {
    // Every place that waits out a rate limit listens to the signal.
    setMaxListeners(0, this.signal);
  }

  get isOver(): boolean {
    return this.signal.aborted;
  }

  /** A job that fails ends the connection, and those behind it are skipped. */
  inOrder(job: () => Promise<unknown>): void {
    void this.#queue(async () => this.isOver || job().catch((error: unknown) => this.end(error)));
  }

  end(fault?: unknown): void {
    if (!this.isOver) this.#fault = fault;
    this.#stop.abort();
  }

  /** Resolves when the socket closes, and rejects on a fault. */
  async ended(): Promise<void> {
    if (!this.isOver) await once(this.signal, "abort");
    if (this.#fault) throw this.#fault;
  }

  /** Connects again at once after a routine close, and leaves anything else to the hub's backoff. */
  static async keep(platform: string, signal: AbortSignal, connect: Connect): Promise<void> {
    while (!signal.aborted) {
      const connection = new Connection();
      const stop = (): void => connection.end();
      const began = performance.now();
      signal.addEventListener("abort", stop);
      try {
        await connect(connection);
      } finally {
        signal.removeEventListener("abort", stop);
        stop();
        // The job in hand finishes before the next connection begins.
        await connection.#queue(async () => {});
      }
      if (performance.now() - began < HEALTHY_MS)
        throw new SourceError(`${platform} closed the connection. Reconnecting.`, SECOND);
    }
  }
}
