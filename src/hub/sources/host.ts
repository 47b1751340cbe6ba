import { setTimeout as delay } from "node:timers/promises";
import { SECOND } from "../../base/units.ts";
import type { Core } from "../core.ts";
import { Hosted, type Receivers } from "./hosted.ts";

/** Keeps the running sources in step with the config. */
export class SourceHost {
  readonly #hosted = new Map<string, Hosted>();
  #latest: Promise<void> = Promise.resolve();

  constructor(
    private readonly core: Core,
    private readonly receivers: Receivers,
  ) {}

  get all(): Hosted[] {
    return [...this.#hosted.values()];
  }

  /** Names differ by more than letter case. */
  get(name: string): Hosted | undefined {
    return this.#hosted.get(name.toLowerCase());
  }

  sync(): Promise<void> {
    this.#latest = this.#latest.then(() => this.#apply());
    return this.#latest;
  }

  /** Waits, though not for long, until each source has been made or has failed. */
  async loaded(): Promise<void> {
    await Promise.race([
      Promise.all(this.all.map(({ loaded }) => loaded)),
      delay(2 * SECOND, undefined, { ref: false }),
    ]);
  }

  async stop(): Promise<void> {
    await Promise.all(this.all.map((hosted) => hosted.stop()));
  }

  async #apply(): Promise<void> {
    const { sources } = this.core.settings.config;
    const outdated = this.all.filter((hosted) => !hosted.isCurrent(sources[hosted.name]));
    await Promise.all(outdated.map((hosted) => hosted.stop()));
    for (const { name } of outdated) this.#hosted.delete(name.toLowerCase());
    for (const [name, entry] of Object.entries(sources)) {
      if (!this.get(name)) this.#hosted.set(name.toLowerCase(), new Hosted(this.core, name, entry, this.receivers));
    }
  }
}
