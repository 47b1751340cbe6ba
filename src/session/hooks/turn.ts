/** What has happened since Claude last began to work. */
export class Turn {
  /** Events that Claude has read in this turn. */
  readonly seen = new Set<string>();
  /** Events pushed while it ran. They may or may not have joined it. */
  readonly pushed = new Set<string>();
  /** Those of `pushed` that came before a tool call ended, which is when events join. */
  probablyJoined: string[] = [];
  #mixed: boolean;

  /** `events` began it; with none, the terminal did. `mixed`: something else is part of it. */
  constructor(
    readonly events: readonly string[],
    mixed: boolean,
  ) {
    this.#mixed = mixed;
    for (const id of events) this.seen.add(id);
  }

  get fromTerminal(): boolean {
    return this.events.length === 0;
  }

  /** The event that began the turn, if nothing else can have shaped Claude's last words. */
  get soleEvent(): string | undefined {
    const everything = new Set([...this.seen, ...this.pushed]);
    return !this.#mixed && everything.size === 1 ? this.events[0] : undefined;
  }

  mix(): void {
    this.#mixed = true;
  }
}

/** The ids of the events in a prompt, and whether it holds anything else. Tags inside a message are neutralised. */
export function readPrompt(prompt: string): { ids: string[]; hasMore: boolean } {
  const tags = [...prompt.matchAll(/<channel\s([^<>]*)>/g)];
  const ids = tags.flatMap(([, attributes]) => /(?:^|\s)event_id="([\w-]+)"/.exec(attributes ?? "")?.[1] ?? []);
  return { ids, hasMore: tags.length !== ids.length };
}
