import { setTimeout as delay } from "node:timers/promises";
import { MINUTE, messageOf, SECOND } from "../../base/index.ts";
import { forwardsTo } from "../../config/routes.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { Federation } from "../../sources/federation.ts";
import type { ChatOptions, SourceEntry } from "../../sources/manifest.ts";
import type { Source, SourceContext, SourceError } from "../../sources/source.ts";
import type { HomeParts } from "../home/layer.ts";
import type { SourceState } from "./source-state.ts";

const STOP_MS = SECOND;

/** The parts of a source's context that other parts of the hub supply: above all, where what it receives goes. */
export type Connect = (running: RunningSource) => {
  context: Omit<SourceContext, "name" | "secret" | "load" | "save" | "connected" | "fault">;
  federation?: Federation;
};

export interface SourceUses extends Pick<HomeParts, "db" | "home" | "settings" | "log"> {
  sourceState: SourceState;
}

/** One configured source, kept running. Its faults stay its own. */
export class RunningSource {
  /** Undefined while it loads, or if it could not be made. */
  source?: Source;
  detail?: string;
  fault?: string;
  readonly loaded: Promise<void>;
  readonly #stopping = new AbortController();
  readonly #secretsRead = new Map<string, string | undefined>();
  #running?: Promise<void>;
  #failures = 0;
  readonly #forwardedTo: boolean;

  constructor(
    private readonly uses: SourceUses,
    readonly name: string,
    readonly entry: SourceEntry,
    connect: Connect,
  ) {
    this.#forwardedTo = this.#isForwardedTo();
    this.loaded = this.#load(connect).catch((error: unknown) => this.#setFault(messageOf(error)));
  }

  get isChat(): boolean {
    return manifestOf(this.entry).tools !== undefined;
  }

  get chatOptions(): ChatOptions {
    return this.entry as ChatOptions;
  }

  /** Whether it would be made the same way today. */
  isCurrent(entry: SourceEntry | undefined): boolean {
    const sameSecrets = [...this.#secretsRead].every(([name, value]) => this.uses.settings.peek(name) === value);
    // A hub that begins to forward must also begin to collect results.
    const sameRole = this.#forwardedTo === this.#isForwardedTo();
    return sameSecrets && sameRole && JSON.stringify(entry) === JSON.stringify(this.entry);
  }

  /** A source that hangs is left behind. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.race([this.#running, delay(STOP_MS)]);
  }

  async #load(connect: Connect): Promise<void> {
    const { db, home, settings, sourceState } = this.uses;
    const { default: definition } = await manifestOf(this.entry).load(this.entry, home.root);
    const { context: receivers, federation } = connect(this);
    const context: SourceContext = {
      ...receivers,
      name: this.name,
      secret: (variable) => {
        this.#secretsRead.set(variable, settings.peek(variable));
        return settings.secret(variable);
      },
      load: (key) => sourceState.load(this.name, key),
      save: (key, value, keepMs) => db.write((tx) => sourceState.save(tx, this.name, key, value, keepMs)),
      connected: (detail = "connected") => {
        this.detail = detail;
        if (this.fault) this.uses.log.info("It has connected, so its fault is over.", { source: this.name });
        this.fault = undefined;
        this.#failures = 0;
      },
      fault: (text) => this.#setFault(text),
    };
    this.source = definition.create(this.entry, context, federation);
    if (!this.source.run) this.detail ??= this.source.receive ? `POST /hooks/${this.name}` : "ready";
    this.#running = this.#keepRunning(this.source);
  }

  async #keepRunning(source: Source): Promise<void> {
    const { signal } = this.#stopping;
    while (source.run && !signal.aborted) {
      try {
        return await source.run(signal);
      } catch (error) {
        if (signal.aborted) return;
        this.#setFault(messageOf(error));
        if (nextStepOf(error) === "give-up") return;
        await delay(pauseAfter(error, this.#failures++), undefined, { signal }).catch(() => {});
      }
    }
  }

  #isForwardedTo(): boolean {
    return forwardsTo(this.uses.settings.config.routes, this.name);
  }

  #setFault(text: string): void {
    const fault = this.uses.settings.maskOurs(text);
    if (fault !== this.fault) this.uses.log.warn(fault, { source: this.name });
    this.fault = fault;
  }
}

/** What a source's error asks for. It is known by name, as a custom source may have its own copy of the class. */
export function nextStepOf(error: unknown): SourceError["next"] | undefined {
  return error instanceof Error && error.name === "SourceError" ? (error as SourceError).next : undefined;
}

/** How long to wait before the next try: what the error asks for, or else longer after each failure. */
export function pauseAfter(error: unknown, failures: number): number {
  const next = nextStepOf(error);
  return typeof next === "number" ? next : Math.min(MINUTE, (SECOND / 2) * 2 ** failures) * (1 + Math.random() / 4);
}
