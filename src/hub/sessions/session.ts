import type { AnsweredPrompt } from "../../link/session-messages.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import type { SessionRef } from "../events/index.ts";

/** What is stored of a session. */
export type SessionRow = Pick<Session, "id" | "kind" | "name" | "project" | "pid" | "listening" | "confirmed">;

/** Who a session is, and how it is doing. Its process and transport belong to its driver. */
export class Session {
  readonly id: string;
  readonly kind: SessionKind;
  readonly name: string;
  /** Its folder. */
  readonly project: string;
  /** Its latest process, by which a new hub can tell whether it still runs. */
  pid: number;
  /** Whether routing may choose it. */
  listening: boolean;
  /** It has acted on a push, which proves that pushes reach it. */
  confirmed: boolean;
  /** Missing while the hub waits to see, after a restart, whether the session is still there. */
  driver?: SessionDriver;
  /** A turn is in progress, as far as its driver can tell. */
  busy = false;
  /** The tool that its turn is using, with the start of the input. */
  activity?: { tool: string; input: string };
  /** Its turn has left a command or an agent running. */
  hasBackground = false;
  /** The calls that its turn was refused, in words, since Claude last gave an event its outcome. */
  refusals: string[] = [];
  /** Where it works, if that is not its project's own folder. */
  workFolder?: string;
  /** It has left a push unconfirmed for too long. */
  isUnresponsive = false;
  lastActiveAt = 0;
  repositories: readonly string[] = [];
  branch?: string;
  /**
   * Set for a session that may touch only its own events and these chats: those that wrote to it, and, with `reply`
   * alone, those that get its reports.
   */
  reach?: { chats: Set<string>; reportChats: Set<string> };

  constructor(row: SessionRow) {
    this.id = row.id;
    this.kind = row.kind;
    this.name = row.name;
    this.project = row.project;
    this.pid = row.pid;
    this.listening = row.listening;
    this.confirmed = row.confirmed;
  }

  get connected(): boolean {
    return this.driver !== undefined;
  }

  get ref(): SessionRef {
    return { id: this.id, name: this.name, project: this.project, hosted: this.kind === "hosted" || undefined };
  }

  /** Its state, worded for people. */
  get statusText(): string {
    if (!this.connected) return "reconnecting";
    if (!this.listening) return "not listening";
    if (this.isUnresponsive) return "listening, but pushes are not confirmed";
    return this.confirmed ? "listening" : "listening, not confirmed yet";
  }
}

/** How the hub reaches one Claude Code. Nothing outside the drivers' folders knows which kind of session it has. */
export interface SessionDriver {
  /** How many more pushes it takes now. */
  readonly room: number;
  /** Whether it reports which events Claude has read. If not, a reply is taken to cover all that was pushed. */
  readonly reportsReading: boolean;
  /** Hands over events that are already stored as pushed. */
  deliver(events: ChannelEvent[]): void;
  /** Resolves once the session has taken the answer to the prompt with this key. */
  answer(key: string, answer: AnsweredPrompt): Promise<void>;
  /** Ends the turn, as soon as it can. `text` is for whoever asked. */
  interrupt(): { isStopping: boolean; text: string };
  describe(): DriverStatus;
  /** Brings what the hub knows of its edits up to date, where it has a workspace. */
  recordEdits?(): Promise<void>;
}

export interface DriverStatus {
  pid: number;
  /** Why it is or is not listening. */
  reason: string;
  /** What its owner would not be told while away. */
  blindSpot?: string;
}

/** "channel": a person started it, in a terminal. "hosted": the hub did. */
export type SessionKind = "channel" | "hosted";

interface Abilities {
  /** A person may be at its terminal, who sees its work and can answer its prompts. Such a session has a name of its own. */
  hasTerminal: boolean;
  /** Its conversation outlasts its process, and the hub starts another when there is work. */
  resumes: boolean;
  /** Its driver reports how every turn ended, even one that the session's end cut short. */
  reportsTurns: boolean;
  /** It works for the chats that wrote to it and for nobody else, so any of them may stop it. */
  belongsToChat: boolean;
}

const ABILITIES: Record<SessionKind, Abilities> = {
  channel: { hasTerminal: true, resumes: false, reportsTurns: false, belongsToChat: false },
  hosted: { hasTerminal: false, resumes: true, reportsTurns: true, belongsToChat: true },
};

/** What a session can do. Only a driver's own folder may ask which kind it is. A stored reference will do. */
export function can(session: { kind: SessionKind } | Pick<SessionRef, "hosted">): Abilities {
  return ABILITIES["kind" in session ? session.kind : session.hosted ? "hosted" : "channel"];
}
