import { setTimeout as delay } from "node:timers/promises";
import { SECOND, serially } from "../../base/index.ts";
import { type Connect, RunningSource, type SourceUses } from "./running-source.ts";

/** Keeps the running sources in step with the config. */
export class Sources {
  readonly #running = new Map<string, RunningSource>();
  readonly #inTurn = serially();

  constructor(private readonly uses: SourceUses) {}

  get all(): RunningSource[] {
    return [...this.#running.values()];
  }

  /** By its name, in any letter case. */
  get(name: string): RunningSource | undefined {
    return this.#running.get(name.toLowerCase());
  }

  sync(connect: Connect): Promise<void> {
    return this.#inTurn(async () => {
      const { sources } = this.uses.settings.config;
      const outdated = this.all.filter((running) => !running.isCurrent(sources[running.name]));
      await Promise.all(outdated.map((running) => running.stop()));
      for (const { name } of outdated) this.#running.delete(name.toLowerCase());
      for (const [name, entry] of Object.entries(sources))
        if (!this.get(name)) this.#running.set(name.toLowerCase(), new RunningSource(this.uses, name, entry, connect));
    });
  }

  /** Waits, though not for long, until each source has been made or has failed. */
  async loaded(): Promise<void> {
    const loading = Promise.all(this.all.map(({ loaded }) => loaded));
    await Promise.race([loading, delay(2 * SECOND, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    await Promise.all(this.all.map((running) => running.stop()));
  }
}
