import type { AnsweredPrompt } from "../../link/session-messages.ts";
import type { ChannelEvent } from "../../protocol/event.ts";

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
