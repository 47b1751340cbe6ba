import { type Clock, MINUTE } from "./units.ts";

/** Counts something within each minute of the clock. */
export class PerMinute {
  #minute = 0;
  #n = 0;

  constructor(private readonly now: Clock) {}

  /** Counts one more, and returns this minute's count. */
  add(): number {
    const minute = Math.floor(this.now() / MINUTE);
    if (minute !== this.#minute) [this.#minute, this.#n] = [minute, 0];
    return ++this.#n;
  }
}
