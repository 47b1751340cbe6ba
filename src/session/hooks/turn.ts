import * as z from "zod";
import { jsonOrText } from "../../base/index.ts";
import type { TurnReport } from "../../link/session-messages.ts";

/** What has happened since Claude last began to work. */
export class Turn {
  /** Events that Claude has read in this turn. */
  readonly seen = new Set<string>();
  /** Events pushed while it ran. They may or may not have joined it. */
  readonly pushed = new Set<string>();
  /** Those of `pushed` that came before a tool call ended, which is when events join. */
  probablyJoined: string[] = [];
  /** The background agents that Claude has stopped to wait for, and whether each still runs. */
  readonly agents = new Map<string, boolean>();

  /** `events` began it; with none, the terminal did. `isMixed`: something else is part of it. */
  constructor(
    readonly events: readonly string[],
    public isMixed: boolean,
  ) {
    for (const id of events) this.seen.add(id);
  }

  get fromTerminal(): boolean {
    return this.events.length === 0;
  }

  /** Its own part of what the hub is told at its end. */
  get report(): Omit<TurnReport, "outcome" | "words" | "reminded"> {
    const { events, seen, pushed, probablyJoined, fromTerminal } = this;
    // Then nothing but its events can have shaped Claude's last words.
    const isAlone = !this.isMixed && [...seen, ...pushed].every((id) => events.includes(id));
    return { seen: [...seen], soleEvents: isAlone ? [...new Set(events)] : [], probablyJoined, fromTerminal };
  }

  get awaitsAgents(): boolean {
    return [...this.agents.values()].includes(true);
  }

  /** Whether this prompt is one of its agents reporting back, with which the same turn goes on. */
  isResumedBy(prompt: string): boolean {
    const id = /^\s*<task-notification>\s*<task-id>([^<]+)</.exec(prompt)?.[1];
    return id !== undefined && this.agents.has(id) && !/<channel\s/.test(prompt);
  }

  /** Takes over from a turn whose end was put off for its agents. */
  inherit(earlier: Turn): void {
    for (const id of earlier.seen) this.seen.add(id);
    for (const [id, isRunning] of earlier.agents) this.agents.set(id, isRunning);
  }
}

/** The ids of the events in a prompt, and whether it holds anything else. Tags inside a message are neutralised. */
export function readPrompt(prompt: string): { ids: string[]; hasMore: boolean } {
  const tags = [...prompt.matchAll(/<channel\s([^<>]*)>/g)];
  const ids = tags.flatMap(([, attributes]) => /(?:^|\s)event_id="([\w-]+)"/.exec(attributes ?? "")?.[1] ?? []);
  return { ids, hasMore: tags.length !== ids.length };
}

const backgroundTasks = z.array(z.looseObject({ id: z.string(), type: z.string(), status: z.string() }));

/** The ids of the agents among a hook's `background_tasks`. A shell, such as a dev server, may never end. */
export function runningAgents(tasks: string): string[] {
  return (backgroundTasks.safeParse(jsonOrText(tasks)).data ?? [])
    .filter(({ type, status }) => ["subagent", "workflow"].includes(type) && ["running", "pending"].includes(status))
    .map(({ id }) => id);
}
