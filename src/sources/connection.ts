import { SECOND } from "../base/units.ts";
import { SourceError } from "./source.ts";

const HEALTHY_MS = 10 * SECOND;

/** The life of one socket to a platform. What arrives is stored in order, and nothing overtakes a failure. */
export class Connection {
  /** Resolves when the socket closes, and rejects on a fault. */
  readonly ended: Promise<void>;
  isOver = false;
  #latest: Promise<unknown> = Promise.resolve();
  #settle: (fault?: unknown) => void = () => {};

  constructor() {
    this.ended = new Promise((resolve, reject) => {
      this.#settle = (fault) => (fault ? reject(fault) : resolve());
    });
    // It may end while its owner is still connecting.
    this.ended.catch(() => {});
  }

  inOrder(job: () => Promise<unknown>): void {
    this.#latest = this.#latest.then(() => this.isOver || job()).catch((error: unknown) => this.end(error));
  }

  end(fault?: unknown): void {
    this.isOver = true;
    this.#settle(fault);
  }

  /** Connects again at once after a routine close, and leaves anything else to the hub's backoff. */
  static async keep(
    platform: string,
    signal: AbortSignal,
    connect: (connection: Connection) => Promise<void>,
  ): Promise<void> {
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
        await connection.#latest;
      }
      if (performance.now() - began < HEALTHY_MS)
        throw new SourceError(`${platform} closed the connection. Reconnecting.`, SECOND);
    }
  }
}
