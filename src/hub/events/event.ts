import type { ChannelEvent } from "../../protocol/event.ts";
import type { CodeRef } from "../../sources/source.ts";
import { readJson } from "../db/table.ts";

/** This hub still owes something for an event in one of these states. */
export const OPEN_STATES = ["queued", "pushed", "seen", "parked"] as const;
export const SETTLED_STATES = ["done", "filtered", "superseded", "forwarded"] as const;
export const EVENT_STATES = [...OPEN_STATES, ...SETTLED_STATES] as const;
export type EventState = (typeof EVENT_STATES)[number];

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
  return (OPEN_STATES as readonly EventState[]).includes(state);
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

/** People's messages and webhooks are paced apart, so that an alert storm never delays a person. */
export type Lane = "direct" | "webhook";

/** Enough about a session to find it, or its successor, after it has gone. */
export interface SessionRef {
  id: string;
  name: string;
  /** Its folder. */
  project: string;
  /** It is a conversation that the hub can resume. */
  hosted?: boolean;
}

export function hostedRef(conversation: string, { name, folder }: { name: string; folder: string }): SessionRef {
  return { id: conversation, name, project: folder, hosted: true };
}

/** All that routing needs to know about an event. A source's events with the same address form one queue. */
export interface Address {
  lane: Lane;
  chat?: string;
  /** The name of a session or a project. */
  to?: string;
  repository?: string;
  branch?: string;
  /** A session in this folder has seen the event, and may have begun to act on it. */
  project?: string;
  /** The session whose message it quotes, or that got the message which it edits. */
  quoted?: SessionRef;
  /** Live sessions that have had the event, and so must not be pushed it again. */
  avoid?: string[];
  /** The source, in lowercase, that takes it to another hub. No session here gets it. */
  forward?: string;
  /** The only sessions and projects that its sender may reach. */
  only?: string[];
  /** Its files are still being fetched. */
  fetching?: boolean;
  /** The id of the digest that stands for it. It is settled with that. */
  digest?: string;
  /** The hub made it. A sender chooses an event's kind, and cannot set this. */
  own?: "digest" | "compaction";
  /** Claude had used a tool on it before a turn that did not count as an attempt broke off. */
  begun?: boolean;
  /** From its route. */
  batchSeconds?: number;
  urgent?: boolean;
  report?: string[] | false;
  /** Its route set `to` or `urgent`, so another route may take that back. */
  isToRouted?: boolean;
  isUrgentRouted?: boolean;
}

/** Their order is fixed, so that equal addresses give equal text. New keys go last. */
const KEYS = [
  ...(["lane", "chat", "to", "repository", "branch", "project", "quoted", "avoid", "forward", "only"] as const),
  ...(["fetching", "digest", "batchSeconds", "urgent", "report", "own", "begun"] as const),
  ...(["isToRouted", "isUrgentRouted"] as const),
];

export function packAddress(address: Address): string {
  const ordered: Record<string, unknown> = {};
  for (const key of KEYS) if (address[key] !== undefined) ordered[key] = address[key];
  return JSON.stringify(ordered);
}

export const unpackAddress = (packed: string): Address => readJson<Address>(packed) ?? { lane: "webhook" };
