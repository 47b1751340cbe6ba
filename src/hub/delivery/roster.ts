import { codeOf } from "../../base/errors.ts";
import { SECOND } from "../../base/units.ts";
import type { SessionInfo } from "../../link/session-messages.ts";
import type { Core } from "../core.ts";
import { sameName } from "./router.ts";
import { Session, type SessionLink } from "./session.ts";

const RECLAIM_MS = 30 * SECOND;

/** The sessions that are running, or that may yet come back after a restart of the hub. */
export class Roster {
  readonly #sessions = new Map<string, Session>();
  readonly #startedAt: number;

  constructor(private readonly core: Core) {
    this.#startedAt = core.now();
    for (const row of core.sessions.all()) this.#sessions.set(row.id, new Session(row));
    this.dropAbsent();
  }

  get all(): Session[] {
    return [...this.#sessions.values()];
  }

  get listeners(): Session[] {
    return this.all.filter((session) => session.listening);
  }

  get(id: string): Session | undefined {
    return this.#sessions.get(id);
  }

  join(info: SessionInfo, link: SessionLink): Session {
    this.dropAbsent();
    const session = this.get(info.id) ?? new Session({ ...info, name: this.#freeName(info), confirmed: false });
    Object.assign(session, { link, listening: info.listening, reason: info.reason, unwritten: 0 });
    session.apply(info, this.core.now());
    this.#sessions.set(session.id, session);
    return session;
  }

  remove(session: Session): void {
    session.link = undefined;
    this.#sessions.delete(session.id);
  }

  /** Gives up on sessions that did not come back in time, or whose process has gone. */
  dropAbsent(): void {
    const overdue = Math.abs(this.core.now() - this.#startedAt) > RECLAIM_MS;
    for (const session of this.all) {
      if (!session.connected && (overdue || !isRunning(session.pid))) this.remove(session);
    }
  }

  /** A passing `claude -p` must not take the name that routes and /use point at. */
  #freeName({ name, listening }: SessionInfo): string {
    const rivals = listening ? this.listeners : this.all;
    for (let n = 1; ; n++) {
      const candidate = n === 1 ? name : `${name}-${n}`;
      if (!rivals.some((session) => sameName(session.name, candidate))) return candidate;
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
