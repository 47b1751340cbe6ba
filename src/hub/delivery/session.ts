import type { Peer } from "../../link/peer.ts";
import type { SessionApi, SessionState } from "../../link/session-messages.ts";
import type { SessionRef } from "../store/chats.ts";
import type { SessionRow } from "../store/sessions.ts";
import type { Lane } from "./address.ts";
import type { Candidate } from "./router.ts";

export type SessionLink = Pick<Peer<SessionApi>, "call">;

/** What the hub knows about one running Claude Code session. */
export class Session implements Candidate, SessionRow {
  readonly id: string;
  readonly pid: number;
  readonly project: string;
  name: string;
  listening: boolean;
  confirmed: boolean;
  reason = "it has not reconnected since the hub restarted";
  link?: SessionLink;
  ready = false;
  hooks: SessionState["hooks"] = "none";
  busy = false;
  engaged = false;
  idleSince = 0;
  stalled = false;
  lastActiveAt = 0;
  repositories: readonly string[] = [];
  branch?: string;
  /** Set when it and the hub come from different releases. */
  skew?: string;
  /** Pushes that it has not yet written to Claude Code. */
  unwritten = 0;
  /** Webhooks up to this one are a backlog. Undefined until the session could first take any. */
  backlogThrough?: number;
  /** The lanes whose waiting events it has been told about. */
  readonly announced = new Set<Lane>();

  constructor(row: SessionRow) {
    this.id = row.id;
    this.pid = row.pid;
    this.project = row.project;
    this.name = row.name;
    this.listening = row.listening;
    this.confirmed = row.confirmed;
  }

  apply({ ready, repositories, branch, hooks, busy, engaged }: SessionState, now: number): void {
    if (this.busy && !busy) this.idleSince = now;
    Object.assign(this, { ready, repositories, branch, hooks, busy, engaged });
  }

  get connected(): boolean {
    return this.link !== undefined;
  }

  get ref(): SessionRef {
    return { id: this.id, name: this.name, project: this.project };
  }

  /** One phrase for people. */
  get standing(): string {
    if (!this.connected) return "reconnecting";
    if (!this.listening) return "not listening";
    if (this.stalled) return "listening, but pushes are not confirmed";
    return this.confirmed ? "listening" : "listening, not confirmed yet";
  }
}
