import { SECOND } from "../../base/index.ts";
import type { Peer } from "../../link/peer.ts";
import type { AnsweredPrompt, SessionApi, SessionInfo, SessionState } from "../../link/session-messages.ts";
import { CONFIRM_VERDICT_MS } from "../../link/session-messages.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import type { DriverStatus, Session, SessionDriver } from "../sessions/session.ts";

/** Bounds what waits in memory for a client that has stopped reading. */
const MAX_UNWRITTEN = 256;

export type SessionLink = Pick<Peer<SessionApi>, "call">;

/** Drives a Claude Code that a person started, through the `switchboard mcp` inside it. */
export class TerminalDriver implements SessionDriver {
  /** When its last turn ended. */
  idleSince = 0;
  state: SessionState;
  /** Pushes that it has not yet written to Claude Code. */
  #unwritten = 0;

  constructor(
    readonly session: Session,
    readonly link: SessionLink,
    private readonly info: SessionInfo,
    private readonly onRoom: () => void,
  ) {
    this.state = info;
  }

  get room(): number {
    return this.state.ready ? MAX_UNWRITTEN - this.#unwritten : 0;
  }

  get reportsReading(): boolean {
    return this.state.hooks === "working";
  }

  update(state: SessionState, now: number): void {
    const { busy, repositories, branch, tool, toolInput = "" } = state;
    if (this.session.busy && !busy) this.idleSince = now;
    this.state = state;
    const activity = busy && tool ? { tool, input: toolInput } : undefined;
    Object.assign(this.session, { busy, repositories, branch, activity });
  }

  deliver(events: ChannelEvent[]): void {
    this.#unwritten += events.length;
    this.link.call("push", { events }).then(
      () => {
        const wasFull = this.room <= 0;
        this.#unwritten -= events.length;
        if (wasFull) this.onRoom();
      },
      // The link has closed, which returns the session's events to the queue.
      () => {},
    );
  }

  /** The verdict expires, so that a suspended session cannot act on it after the hub has given up waiting. */
  async answer(_key: string, answer: AnsweredPrompt): Promise<void> {
    const expiresAt = Date.now() + CONFIRM_VERDICT_MS - SECOND;
    await this.link.call("verdict", { ...answer, expiresAt });
  }

  interrupt(): { isStopping: boolean; text: string } {
    const { name, busy } = this.session;
    const text = `${name} can be stopped only at the terminal: /stop needs the plugin, in a session that has had a message.`;
    if (this.state.hooks === "none" || !this.state.engaged) return { isStopping: false, text };
    if (!busy) return { isStopping: false, text: `${name} is not working on anything.` };
    this.link.call("halt", {}).catch(() => {});
    return { isStopping: true, text: `${name} will stop at its next tool call.` };
  }

  describe(): DriverStatus {
    return { pid: this.info.pid, reason: this.info.reason, blindSpot: this.#blindSpot() };
  }

  #blindSpot(): string | undefined {
    if (!this.session.listening) return `not listening: ${this.info.reason}`;
    if (this.session.isUnresponsive) return "it has not confirmed what was pushed to it";
    if (this.state.hooks === "none") return "it runs without the plugin, so its turns and questions are not reported";
    return this.state.engaged ? undefined : "its channel is not proven yet; send it one message";
  }
}
