import type { NatsConnection } from "@nats-io/transport-node";
import { count, MINUTE, messageOf, SECOND } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Federation } from "../federation.ts";
import type { SourceContext } from "../source.ts";
import type { Streams } from "./streams.ts";

const FIRST_PAUSE_MS = 2 * SECOND;
const LONGEST_PAUSE_MS = MINUTE;
/** In a fleet it is normal for an event to be offered to a few workers before the right one. */
const OFFERS_BEFORE_FAULT = 4;
const SHOWN_NEEDS = 3;

/** How long NATS keeps an event back before it offers it again. Without growth, such events would crowd out all others. */
export function pauseAfterOffer(offers: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** (offers - 1), LONGEST_PAUSE_MS);
}

/** Decides what `status` says about a NATS source. */
export class Status {
  /** The events that this worker has passed on, and that no other seems to want either. */
  readonly #unwanted = new Map<string, { lacking: string; forgetAt: number }>();
  #duplicates: number;
  #fault?: string;

  constructor(
    private readonly context: SourceContext,
    private readonly activity: string,
  ) {
    this.#duplicates = Number(context.load("duplicates") ?? 0);
  }

  show(): void {
    this.#fault = this.#describeUnwanted();
    if (this.#fault) this.context.fault(this.#fault);
    else this.context.connected(`${this.activity}; duplicates: ${this.#duplicates}`);
  }

  refresh(): void {
    if (this.#describeUnwanted() !== this.#fault) this.show();
  }

  async follow(connection: NatsConnection): Promise<void> {
    for await (const status of connection.status()) {
      if (status.type === "disconnect") this.context.fault("NATS cannot be reached. Events are kept here meanwhile.");
      if (status.type === "error") this.context.fault(`NATS: ${messageOf(status.error)}`);
      if (status.type === "reconnect") this.show();
    }
  }

  noteDuplicate(): void {
    this.context.save("duplicates", ++this.#duplicates).catch(() => {});
    if (!this.#fault) this.show();
  }

  notePassedOn(id: string, lacking: string, offers: number): void {
    if (offers < OFFERS_BEFORE_FAULT) return;
    // One that is not offered again has probably been taken by another worker.
    this.#unwanted.set(id, { lacking, forgetAt: performance.now() + 2 * pauseAfterOffer(offers) });
  }

  noteTaken(id: string): void {
    this.#unwanted.delete(id);
  }

  #describeUnwanted(): string | undefined {
    for (const [id, { forgetAt }] of this.#unwanted) if (forgetAt < performance.now()) this.#unwanted.delete(id);
    if (this.#unwanted.size === 0) return undefined;
    const needs = [...new Set([...this.#unwanted.values()].map(({ lacking }) => lacking))];
    const shown = needs.slice(0, SHOWN_NEEDS).map((need) => excerpt(need, 150));
    return (
      `No worker has taken ${count(this.#unwanted.size, "event")}, for lack of ${shown.join(", ")}` +
      `${needs.length > SHOWN_NEEDS ? " and others" : ""}. NATS keeps offering them. Start such a session on any worker.`
    );
  }
}

/** What the edge's and the worker's loops share, until one of them fails and the source is run again. */
export interface Run {
  streams: Streams;
  federation: Federation;
  context: SourceContext;
  status: Status;
  signal: AbortSignal;
}
