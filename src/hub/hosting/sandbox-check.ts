import { type Clock, SECOND } from "../../base/units.ts";
import { confineOf } from "../../config/projects.ts";
import { describeNoSandbox, type NoSandbox, whyNoSandbox } from "../../confinement/sandbox.ts";
import type { ListedProject } from "./projects.ts";

const RETRY_MS = 30 * SECOND;

/** Whether the sandbox works on this machine. */
export class SandboxCheck {
  #last?: { why?: NoSandbox; at: number };

  constructor(private readonly now: Clock) {}

  get trouble(): string | undefined {
    return this.#last?.why && describeNoSandbox(this.#last.why);
  }

  async worksFor({ settings }: ListedProject): Promise<boolean> {
    if (!confineOf(settings)) return false;
    this.#last = { ...this.#last, at: this.now() };
    this.#last = { why: await whyNoSandbox(), at: this.now() };
    return !this.#last.why;
  }

  /** So that `status` knows before the first turn, and sees a cure. */
  async refresh(projects: readonly ListedProject[]): Promise<void> {
    const confined = projects.find(({ settings }) => confineOf(settings));
    if (confined && (!this.#last || (this.#last.why && Math.abs(this.now() - this.#last.at) >= RETRY_MS)))
      await this.worksFor(confined);
  }
}
