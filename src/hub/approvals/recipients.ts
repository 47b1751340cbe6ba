import { type Clock, SECOND } from "../../base/index.ts";
import { isRunning } from "../../base/process.ts";
import type { AnsweredPrompt } from "../../link/session-messages.ts";
import type { Registry } from "../sessions/registry.ts";
import { can } from "../sessions/session.ts";
import type { Prompt } from "./prompt-table.ts";

/** How long the prompts of a terminal session stay open after its link has dropped, if its process still runs. */
const REJOIN_MS = 10 * SECOND;

/** Whatever waits for the answers to some prompts. One that keeps its state in the database outlasts any process. */
export interface Recipient {
  /** "away": it may come back, so its prompt stays open. "gone": its prompt is closed. */
  presence(prompt: Prompt): "here" | "away" | "gone";
  /** Resolves once it has taken the answer. */
  take(prompt: Prompt, answer: AnsweredPrompt): Promise<void>;
}

/** For a prompt that Claude Code itself waits on. */
export function sessionRecipient(registry: Registry, now: Clock): Recipient {
  const dropped = new Map<string, { pid: number; at: number }>();
  registry.onEnd.add((_tx, session) => {
    if (!can(session).resumes) dropped.set(session.id, { pid: session.pid, at: now() });
  });
  return {
    presence({ session: id }) {
      for (const [each, { pid, at }] of dropped)
        if (Math.abs(now() - at) >= REJOIN_MS || !isRunning(pid)) dropped.delete(each);
      const session = registry.get(id);
      return session?.connected ? "here" : session || dropped.has(id) ? "away" : "gone";
    },
    async take({ session, key }, answer) {
      const driver = registry.get(session)?.driver;
      if (!driver) throw new Error("The session is not connected.");
      await driver.answer(key, answer);
    },
  };
}
