import type { ChannelEvent } from "../../protocol/event.ts";
import type { CodeRef } from "../../sources/source.ts";

export const EVENT_STATES = [
  "queued",
  "pushed",
  "seen",
  "parked",
  "done",
  "filtered",
  "superseded",
  "forwarded",
] as const;
export type EventState = (typeof EVENT_STATES)[number];

/** This hub still owes something for an event in one of these states. */
export const OPEN_STATES: readonly EventState[] = ["queued", "pushed", "seen", "parked"];

export interface EventRow {
  readonly seq: number;
  readonly id: string;
  readonly source: string;
  readonly kind: string | null;
  readonly chat: string | null;
  readonly messageId: string | null;
  readonly state: EventState;
  /** Why it is in this state, for people. No code reads it. */
  readonly reason: string | null;
  /** A packed `Address`. */
  readonly address: string;
  /** The session that had it last, or "" if none has. That session holds it only while it is pushed or seen. */
  readonly session: string;
  readonly attempts: number;
  /** Events that share this value are states of one thing. */
  readonly supersedes: string | null;
  /** Its place among those states, where its source knows that. */
  readonly rank: number | null;
  readonly size: number;
  readonly acceptedAt: number;
  /** When it entered its state. */
  readonly since: number;
}

/** What Claude is pushed, and what is stored with it for the hub's own use. */
export interface EventContent extends ChannelEvent {
  /** Where the event's own text begins, after a route's prompt. */
  textAt?: number;
  subject?: string;
  link?: string;
  code?: CodeRef;
}

export function isOpen({ state }: Pick<EventRow, "state">): boolean {
  return OPEN_STATES.includes(state);
}

/** The kind of the event with which the hub wakes a conversation that has asked for it. */
export const REMINDER = "reminder";

/** A message, or a forge's report of a comment or a review. */
export function isPersonsWord({ chat, kind }: Pick<EventRow, "chat" | "kind">): boolean {
  return chat === null ? /review|comment|^note|approv|rejected/.test(kind ?? "") : kind !== REMINDER;
}

/** For the kind of an event that names code: whether CI has failed on it. */
export const FAILURE = /fail|timed_out|error/;

/** The id of the session that holds the event, or "". */
export function holderOf({ state, session }: Pick<EventRow, "state" | "session">): string {
  return state === "pushed" || state === "seen" ? session : "";
}
