import { readJson } from "../db/table.ts";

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

export function unpackAddress(packed: string): Address {
  return readJson<Address>(packed) ?? { lane: "webhook" };
}
