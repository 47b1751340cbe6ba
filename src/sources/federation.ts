import type { CodeRef, Place } from "./source.ts";

/** What a source that joins hubs needs beyond `SourceContext`. It is not part of the public interface. */

/** An event on its way from one hub to another. */
export interface ForwardedEvent {
  id: string;
  text: string;
  /** The source at which it first came in. */
  source?: string;
  meta?: Record<string, unknown>;
  payload?: unknown;
  /** Set if someone waits for a reply. */
  chat?: string;
  to?: string;
  repository?: string;
  branch?: string;
  code?: CodeRef;
  sentAt?: number;
}

/** How a worker finds its way back to the message that brought an event. */
export interface Ticket {
  ack: string;
  results?: string;
}

/** A claim is a worker's hold on an event, from taking it until the message that brought it is answered. */
export interface EndedClaim extends Ticket {
  id: string;
  /** "stuck": no session here can take it any more. The others are final. */
  outcome: "stuck" | "done" | "parked" | "filtered";
  reason?: string;
}

export interface Federation extends EdgeSide, WorkerSide {
  /** Resolves after the hub's next transaction, or after `ms`. */
  changed(ms: number): Promise<void>;
  /** The size of the largest message to take in. */
  maxBytes(): number;
}

export interface EdgeSide {
  /** Whether a route forwards to this source. */
  isForwardedTo(): boolean;
  toForward(limit: number): ForwardedEvent[];
  markForwarded(ids: string[]): Promise<void>;
  /** For an event that can never be forwarded as it is, so that it holds up no others. */
  park(id: string, reason: string): Promise<void>;
  /** Resolves with false if the event was already final. */
  finish(id: string, state: "done" | "parked" | "filtered", reason?: string): Promise<boolean>;
  relayReply(reply: { key: string; eventId: string; text: string; settles: string[] }): Promise<void>;
}

export interface WorkerSide {
  /** How many more events the sessions here have room for. */
  room(): number;
  /** If no session here may have the event, it stores nothing, and says what is lacking. */
  take(event: ForwardedEvent, ticket: Ticket, isRedelivery: boolean): Promise<{ lacking?: string }>;
  /** The tickets of all the events that have been taken and not released. */
  tickets(): Ticket[];
  /** Returns a function that lists the claims which are over. It works until `signal` fires. */
  watchClaims(signal: AbortSignal): () => EndedClaim[];
  /** Ends a claim. An event that is still queued is forgotten. Resolves with false if a session has taken it meanwhile. */
  release(id: string): Promise<boolean>;
  /** Where replies to a chat go, and the events that this outgoing message answers. */
  replyRoute(chat: Omit<Place, "kind">): { results: string; eventId: string; settles: string[] } | undefined;
}
