import { conflict, MINUTE } from "../../base/index.ts";
import { assign, type Tx } from "../db/index.ts";
import { type Address, type EventRow, holderOf, isOpen, MAX_ATTEMPTS, unpackAddress } from "../events/index.ts";
import { tellChats } from "../outbox/event-notices.ts";
import type { MessageParts } from "../outbox/layer.ts";
import type { ChatTies } from "./chat-ties.ts";
import type { Registry } from "./registry.ts";
import type { Session } from "./session.ts";

const CONFIRM_MS = 2 * MINUTE;
const WARN_AT_ONCE = 500;

interface Uses extends Pick<MessageParts, "lifecycle" | "outbox" | "now"> {
  registry: Registry;
  ties: ChatTies;
}

/** The rules for an event from its push until it is settled or comes back. */
export class HeldEvents {
  constructor(private readonly uses: Uses) {
    uses.registry.onEnd.add((tx, session) => this.#giveBack(tx, session));
  }

  /** The sessions that are in a turn for this chat. A hosted turn goes on after an early reply has settled its message. */
  workingFor(chat: string): Session[] {
    const holders = [...this.uses.lifecycle.tallies.inChat(chat)].map(({ holder }) => holder);
    return this.uses.registry.all.filter(
      ({ id, busy, reach }) => busy && (holders.includes(id) || reach?.chats.has(chat)),
    );
  }

  /** Claude has read these open events in this session. `byPush`: it read them as pushes, not through a tool. */
  see(tx: Tx, session: Session, events: readonly EventRow[], byPush: boolean): void {
    if (byPush) this.#confirm(tx, session, events);
    const unseen = events.filter((event) => event.state !== "seen" || event.session !== session.id);
    const readdress = (event: EventRow): Partial<Address> =>
      holderOf(event) === session.id ? { digest: undefined } : { digest: undefined, avoid: this.#toAvoid(event) };
    this.uses.lifecycle.apply(tx, unseen, { type: "see", session: session.id, readdress });
  }

  /** Those that are already settled stay as they are. Returns the others. */
  settle(tx: Tx, session: Session, events: readonly EventRow[]): EventRow[] {
    this.#confirm(tx, session, events);
    return this.uses.lifecycle.apply(tx, events.filter(isOpen), { type: "settle", session: session.id });
  }

  /** Requeues events that a live session missed, or lost to /clear. With `project`, they stay in that folder. */
  takeBack(tx: Tx, events: readonly EventRow[], project?: string): void {
    const readdress = (event: EventRow) => ({ avoid: this.#toAvoid(event), ...(project && { project }) });
    this.uses.lifecycle.apply(tx, events, { type: "requeue", readdress });
  }

  /** Requeues events, avoiding the session that holds them. A person asked, so they skip batching and digests. */
  retry(tx: Tx, events: readonly EventRow[]): void {
    const settled = events.find((event) => !isOpen(event));
    if (settled)
      throw conflict(`Event ${settled.id} is ${settled.state}, and a settled event never returns. Send it anew.`);
    const afresh = { project: undefined, digest: undefined, batchSeconds: undefined, lane: "direct" } as const;
    const readdress = (event: EventRow) => ({ ...afresh, avoid: this.#toAvoid(event) });
    this.uses.lifecycle.apply(tx, events, { type: "retry", readdress });
  }

  /** Tells senders, once, about pushes that the session has not confirmed. It then ranks last in routing. */
  warnOfUnconfirmed(tx: Tx, session: Session, afterMs = CONFIRM_MS): void {
    const { events, tallies } = this.uses.lifecycle;
    if (tallies.heldBy(session.id, "pushed").size === 0) return;
    const overdue = events.unconfirmed(session.id, this.uses.now() - afterMs, WARN_AT_ONCE);
    if (overdue.length === 0) return;
    events.markWarned(tx, overdue);
    assign(tx, session, "isUnresponsive", true);
    const warning = (what: string): string =>
      `Session ${session.name} has not confirmed ${what}. It may be busy, or not loaded as a channel. ` +
      "Nothing is lost: what it does not confirm goes to the next session.";
    tellChats(tx, this.uses, overdue, warning);
  }

  /** Returns the events of a session that has ended to the queue, or parks those that keep coming back. */
  #giveBack(tx: Tx, session: Session): void {
    const { lifecycle, ties } = this.uses;
    const events = lifecycle.events.heldBy(session.id);
    const spent = events.filter(({ attempts }) => attempts >= MAX_ATTEMPTS);
    const others = events.filter(({ attempts }) => attempts < MAX_ATTEMPTS);
    lifecycle.apply(tx, spent, { type: "park", reason: `${MAX_ATTEMPTS} sessions ended without settling it.` });
    // Send a chat's later messages to this project too, so that they are handled after the one that was seen.
    for (const { state, chat, address } of others)
      if (state === "seen" && chat && !unpackAddress(address).to) ties.set(tx, chat, "last", session.ref);
    const readdress = ({ state }: EventRow) => (state === "seen" ? { project: session.project } : undefined);
    lifecycle.apply(tx, others, { type: "requeue", readdress });
  }

  /** The live sessions that have had it, its holder among them. */
  #toAvoid(event: EventRow): Address["avoid"] {
    const { avoid = [] } = unpackAddress(event.address);
    const live = [...new Set([...avoid, holderOf(event)])].filter((id) => this.uses.registry.get(id));
    return live.length > 0 ? live : undefined;
  }

  /** Acting on a push proves that pushes reach this session. Reading the inbox does not. */
  #confirm(tx: Tx, session: Session, events: readonly EventRow[]): void {
    if (!events.some((event) => event.session === session.id && event.state === "pushed")) return;
    assign(tx, session, "isUnresponsive", false);
    if (session.confirmed || !session.connected) return;
    assign(tx, session, "confirmed", true);
    this.uses.registry.save(tx, session);
  }
}
