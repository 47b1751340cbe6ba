import type { SessionRef } from "../store/chats.ts";

/** People's messages and webhooks are paced apart, so that an alert storm never delays a person. */
export type Lane = "direct" | "webhook";

/** All that routing needs to know about an event. Events with the same address form one queue. */
export interface Address {
  lane: Lane;
  chat?: string;
  /** A session's name. */
  to?: string;
  repository?: string;
  branch?: string;
  /** A session in this project has seen the event, and may have begun to act on it. */
  project?: string;
  /** The session whose message it quotes. */
  quoted?: SessionRef;
  /** Live sessions that have had the event, and so must not be pushed it again. */
  avoid?: string[];
  /** The source, in lowercase, that takes it to another hub. No session here gets it. */
  forward?: string;
}

export function packAddress({ lane, chat, to, repository, branch, project, quoted, avoid, forward }: Address): string {
  return JSON.stringify({ lane, chat, to, repository, branch, project, quoted, avoid, forward });
}

export function unpackAddress(packed: string): Address {
  return JSON.parse(packed);
}
