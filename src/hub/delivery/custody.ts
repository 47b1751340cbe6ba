import { Refusal } from "../../base/errors.ts";
import { count, DAY, MINUTE } from "../../base/units.ts";
import type { Core } from "../core.ts";
import { notify } from "../post.ts";
import type { SessionRef } from "../store/chats.ts";
import type { EventRow } from "../store/events.ts";
import { type Address, packAddress, unpackAddress } from "./address.ts";
import { firstLine } from "./presentation.ts";
import { Queues } from "./queues.ts";
import type { Roster } from "./roster.ts";
import type { Session } from "./session.ts";

const MAX_ATTEMPTS = 3;
const MAX_WAIT_MS = 7 * DAY;
const CONFIRM_MS = 2 * MINUTE;
const PARK_AT_ONCE = 1000;

/** Who holds each event, from its push until it is settled or comes back. Every method runs inside a write. */
export class Custody {
  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
  ) {}

  /** Claude has read the event in this session. */
  see(session: Session, event: EventRow, byPush: boolean): EventRow {
    if (byPush) this.#confirm(session, event);
    if (event.session === session.id && event.state === "seen") return event;
    const attempts = event.attempts + (event.session === session.id ? 0 : 1);
    const address = ["", session.id].includes(event.session) ? event.address : packAddress(this.#avoidingHolder(event));
    return this.core.events.move(event, { state: "seen", session: session.id, attempts, address });
  }

  settle(session: Session, event: EventRow): void {
    this.#confirm(session, event);
    if (event.address) this.core.events.move(event, { state: "done" });
  }

  /** Squares the books with a session that has come back. Returns which of its pushes are no longer its own. */
  reclaim(session: Session, announced: readonly string[]): string[] {
    const had = new Set(announced);
    for (const event of this.core.events.heldBy(session.id)) {
      // The hub went down between recording the push and sending it.
      if (!had.delete(event.id) && event.state === "pushed") {
        this.core.events.move(event, { state: "queued", attempts: event.attempts - 1 });
      }
    }
    return [...had].filter((id) => {
      const event = this.core.events.find(id);
      // It came back too late to keep the event, but nobody else has taken it.
      if (event?.state === "queued" && !unpackAddress(event.address).avoid?.includes(session.id))
        this.core.events.move(event, { state: "pushed", session: session.id });
      return !event?.address;
    });
  }

  /** Returns to the queue whatever is held by sessions that have gone. */
  releaseOrphans(): void {
    const stored = new Map(this.core.sessions.all().map((row) => [row.id, row]));
    for (const id of new Set([...stored.keys(), ...new Queues(this.core, this.roster).holders])) {
      if (this.roster.get(id)) continue;
      const row = stored.get(id);
      this.#release(this.core.events.heldBy(id), row && { id, name: row.name, project: row.project });
      this.core.sessions.remove(id);
    }
  }

  /** Gives an event a fresh start, away from any live session that holds it. A person asked, so it is no backlog. */
  retry(event: EventRow): EventRow {
    if (!event.address) {
      throw new Refusal(
        "conflict",
        `Event ${event.id} is ${event.state}, and a settled event never returns. Send it anew.`,
      );
    }
    const address = { ...this.#avoidingHolder(event), project: undefined, lane: "direct" as const };
    return this.core.events.move(event, { state: "queued", address: packAddress(address), attempts: 0 });
  }

  /** Takes an event from a live session that did not hear it, or that saw it in `seenIn` and has forgotten. */
  takeBack(event: EventRow, seenIn?: Session): void {
    const address = { ...this.#avoidingHolder(event), ...(seenIn && { project: seenIn.project }) };
    this.core.events.move(event, { state: "queued", address: packAddress(address) });
  }

  warnOfUnconfirmed(session: Session, afterMs = CONFIRM_MS): void {
    const overdue = this.core.events.takeOverdue(session.id, this.core.now() - afterMs);
    if (overdue.length === 0) return;
    this.core.db.afterCommit(() => {
      session.stalled = true;
    });
    this.#tellChats(
      overdue,
      (what) =>
        `Session ${session.name} has not confirmed ${what}. It may be busy, or not loaded as a channel. ` +
        "Nothing is lost: what it does not confirm goes to the next session.",
    );
  }

  parkExpired(): void {
    const expired = this.core.events.longestIn("queued", this.core.now() - MAX_WAIT_MS, PARK_AT_ONCE);
    this.#park(expired, "No session took it in 7 days.");
  }

  #release(events: EventRow[], holder?: SessionRef): void {
    const spent = events.filter(({ attempts }) => attempts >= MAX_ATTEMPTS);
    this.#park(spent, `${MAX_ATTEMPTS} sessions ended without settling it.`);
    for (const event of events.filter(({ attempts }) => attempts < MAX_ATTEMPTS)) {
      const address = unpackAddress(event.address);
      if (event.state === "seen" && holder) {
        address.project = holder.project;
        // What the chat says next must not overtake it in another project.
        if (event.chat && !address.to) this.core.chats.set(event.chat, "last", holder);
      }
      this.core.events.move(event, { state: "queued", address: packAddress(address) });
    }
  }

  #park(events: EventRow[], reason: string): void {
    for (const event of events) this.core.events.move(event, { state: "parked", reason });
    this.#tellChats(
      events,
      (what) =>
        `Parked ${what}. ${reason} Claude can still find it in its inbox; \`switchboard events retry\` pushes it again.`,
    );
  }

  #avoidingHolder(event: EventRow): Address {
    const address = unpackAddress(event.address);
    const avoid = [...(address.avoid ?? []), event.session].filter((id) => this.roster.get(id));
    return { ...address, avoid: avoid.length > 0 ? [...new Set(avoid)] : undefined };
  }

  /** Acting on a push proves that pushes reach this session. Reading the inbox does not. */
  #confirm(session: Session, event: EventRow): void {
    if (event.session !== session.id || event.state !== "pushed") return;
    if (!session.confirmed) this.core.sessions.save({ ...session, confirmed: true });
    this.core.db.afterCommit(() => Object.assign(session, { confirmed: true, stalled: false }));
  }

  #tellChats(events: EventRow[], say: (what: string) => string): void {
    for (const chat of new Set(events.flatMap((event) => event.chat ?? []))) {
      const [first, ...others] = events.filter((event) => event.chat === chat);
      if (!first) continue;
      const more = others.length > 0 ? ` and ${count(others.length, "other message")}` : "";
      notify(this.core, chat, say(`"${firstLine(this.core, first)}"${more}`));
    }
  }
}
