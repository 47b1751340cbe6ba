import { type Clock, SECOND } from "../../base/index.ts";
import { confineOf } from "../../config/projects.ts";
import { whyNoSandbox } from "../../confinement/sandbox.ts";
import type { ListedProject } from "./projects.ts";

const RETRY_MS = 30 * SECOND;

/** Whether the sandbox works on this machine. */
export class SandboxCheck {
  /** Why it does not, as of the last trial. */
  trouble?: string;
  #triedAt?: number;

  constructor(private readonly now: Clock) {}

  async worksFor({ settings }: ListedProject): Promise<boolean> {
    if (!confineOf(settings)) return false;
    this.#triedAt = this.now();
    this.trouble = await whyNoSandbox();
    return !this.trouble;
  }

  /** So that `status` knows before the first turn, and sees a cure. */
  async refresh(projects: readonly ListedProject[]): Promise<void> {
    const confined = projects.find(({ settings }) => confineOf(settings));
    const isDue = this.#triedAt === undefined || (this.trouble && Math.abs(this.now() - this.#triedAt) >= RETRY_MS);
    if (confined && isDue) await this.worksFor(confined);
  }
}
