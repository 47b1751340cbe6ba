import type { Clock } from "../../base/units.ts";
import { MINUTE, SECOND } from "../../base/units.ts";

const FIRST_PAUSE_MS = 2 * SECOND;
const MAX_PAUSE_MS = 10 * MINUTE;

/** "crash": the events may be its cause. "budget" only names what the project waits for, and starts no pause. */
type Kind = "obstacle" | "crash" | "budget";

interface Trouble {
  kind: Kind;
  text: string;
  failures: number;
  pausedAt: number;
  /** The chats that have been told. */
  told: Set<string>;
}

/** What has gone wrong in each project lately, and how long it rests because of that. */
export class Troubles {
  readonly #byProject = new Map<string, Trouble>();

  constructor(private readonly now: Clock) {}

  textOf(project: string): string | undefined {
    return this.#byProject.get(project)?.text;
  }

  kindOf(project: string): Kind | undefined {
    return this.#byProject.get(project)?.kind;
  }

  /** Each failure in a row triples the pause. */
  isPaused(project: string): boolean {
    const trouble = this.#byProject.get(project);
    return (
      trouble !== undefined &&
      trouble.failures > 0 &&
      Math.abs(this.now() - trouble.pausedAt) < Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 3 ** (trouble.failures - 1))
    );
  }

  note(project: string, text: string, kind: Kind): void {
    const before = this.#byProject.get(project);
    const told = before?.text === text ? before.told : new Set<string>();
    this.#byProject.set(project, {
      kind,
      text,
      failures: kind === "budget" ? 0 : (before?.failures ?? 0) + 1,
      pausedAt: this.now(),
      told,
    });
  }

  /** True the first time that it is asked about this chat and the project's present trouble. */
  isNewsTo(project: string, chat: string): boolean {
    const told = this.#byProject.get(project)?.told;
    return told !== undefined && told.size < told.add(chat).size;
  }

  /** With no name, for every project. */
  clear(project?: string): void {
    if (project === undefined) this.#byProject.clear();
    else this.#byProject.delete(project);
  }
}
