import { setTimeout as delay } from "node:timers/promises";
import { obtain } from "../../base/collections.ts";
import { hasArgument, signalGroup } from "../../base/process.ts";
import { SECOND } from "../../base/units.ts";
import type { Registry } from "../sessions/registry.ts";
import type { Session } from "../sessions/session.ts";
import type { Conversations } from "./conversations.ts";

const KILL_AFTER_MS = 5 * SECOND;

/**
 * The processes that an earlier hub left behind. They can get no approval and can answer nobody, and their
 * conversations wait until they have gone.
 */
export class Orphans {
  readonly #ending = new Map<Session, Promise<void>>();

  constructor(private readonly uses: { registry: Registry; conversations: Conversations }) {}

  /** Resolves once they have gone. One that outlives even SIGKILL is left for the next call. */
  async end(): Promise<void> {
    const orphans = this.uses.registry.all.filter(({ kind, connected }) => kind === "hosted" && !connected);
    const begin = (session: Session): Promise<void> => this.#end(session).finally(() => this.#ending.delete(session));
    await Promise.all(orphans.map((session) => obtain(this.#ending, session, () => begin(session))));
  }

  async #end(session: Session): Promise<void> {
    const claudeId = this.uses.conversations.get(session.id)?.claudeId;
    const isThere = (): boolean => claudeId !== undefined && hasArgument(session.pid, claudeId);
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (isThere()) signalGroup(session.pid, signal);
      const deadline = performance.now() + KILL_AFTER_MS;
      while (isThere() && performance.now() < deadline) await delay(50);
    }
    if (!isThere()) this.uses.registry.remove(session);
  }
}
