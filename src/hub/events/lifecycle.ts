import { Changes, conflict, writePayload } from "../../base/index.ts";
import { cleanEvent } from "../../protocol/event.ts";
import type { Database, Tx } from "../db/index.ts";
import type { Address, EventContent, EventRow, EventState } from "./event.ts";
import { holderOf, OPEN_STATES, packAddress, unpackAddress } from "./event.ts";
import { type BodyColumns, type Events, EventTable, type Move } from "./event-table.ts";
import { Tallies } from "./tallies.ts";

interface Rule {
  from: readonly EventState[];
  to: EventState;
  /** The event's count of attempts afterwards. Default: as it was. */
  attempts?(event: EventRow, session: string): number;
}

const HELD: readonly EventState[] = ["pushed", "seen"];

/** An event that this many sessions have had, and not settled, is parked. */
export const MAX_ATTEMPTS = 3;

/** Every legal change of state. */
const TRANSITIONS = {
  /** Written to a session. */
  push: { from: ["queued"], to: "pushed", attempts: ({ attempts }) => attempts + 1 },
  /** Its session came back late, and had been pushed it already. */
  resume: { from: ["queued"], to: "pushed" },
  /** Claude has read it. A session that takes it from the queue or from another makes a new attempt. */
  see: {
    from: OPEN_STATES,
    to: "seen",
    attempts: (event, session) => event.attempts + Number(holderOf(event) !== session),
  },
  settle: { from: [...OPEN_STATES, "forwarded"], to: "done" },
  /** Back to the queue, or to another queue. */
  requeue: { from: ["queued", ...HELD], to: "queued" },
  /** Back to the queue, for a cause that is no fault of the event's. */
  refund: { from: HELD, to: "queued", attempts: ({ attempts }) => Math.max(0, attempts - 1) },
  /** The owner asked for a fresh start. */
  retry: { from: OPEN_STATES, to: "queued", attempts: () => 0 },
  /** The owner let a filtered event through. */
  release: { from: ["filtered"], to: "queued", attempts: () => 0 },
  park: { from: ["queued", ...HELD], to: "parked" },
  /** The reply that settled it could not be sent. */
  reopen: { from: ["done"], to: "parked" },
  filter: { from: [...OPEN_STATES, "forwarded"], to: "filtered" },
  supersede: { from: ["queued", "parked"], to: "superseded" },
  forward: { from: ["queued"], to: "forwarded" },
} satisfies Record<string, Rule>;

interface Transition {
  type: keyof typeof TRANSITIONS;
  /** For push, resume and see: the session that then holds the events. */
  session?: string;
  reason?: string;
  /** What changes in their addresses. */
  readdress?: Partial<Address> | ((event: EventRow) => Partial<Address> | undefined);
}

/** An event's content before it is cleaned and cut. */
export interface Body extends Omit<EventContent, "meta"> {
  meta: Record<string, unknown>;
}

type NewRow = Omit<EventRow, "seq" | "kind" | "session" | "size" | "acceptedAt" | "since" | "state"> & {
  state: "queued" | "filtered" | "superseded";
};

/** The only writer of events. */
export class Lifecycle {
  /** By event id, after each commit that moves it. */
  readonly changes = new Changes();
  /** A listener runs inside the transaction, so what it stores is kept or lost together with the move. */
  readonly onMove = new Set<(tx: Tx, moves: readonly Move[], transition: Transition) => void>();
  readonly events: Events;
  readonly tallies: Tallies;
  readonly #table: EventTable;

  constructor(db: Database) {
    this.events = this.#table = new EventTable(db);
    this.tallies = new Tallies(db);
  }

  add(tx: Tx, given: NewRow, body: Body, payload: unknown): EventRow {
    const { content, columns, size } = toStored(body, payload === undefined ? null : writePayload(payload));
    const seq = this.#table.lastSeq + 1;
    const kind = content.meta.event ?? null;
    const at = tx.now();
    const row = Object.assign(given, { seq, kind, session: "", size, acceptedAt: at, since: at });
    this.#table.insert(tx, row, content, columns);
    this.tallies.move(tx, undefined, row);
    return row;
  }

  /** Moves the events, all or none, and returns them as they now are. */
  apply(tx: Tx, events: readonly EventRow[], transition: Transition): EventRow[] {
    if (events.length === 0) return [];
    const { type, readdress, reason = null } = transition;
    const rule: Rule = TRANSITIONS[type];
    const since = tx.now();
    const moves = events.map((before): Move => {
      if (!rule.from.includes(before.state))
        throw conflict(`Event ${before.id} is ${before.state}. To ${type} it, it must be ${rule.from.join(" or ")}.`);
      const session = transition.session ?? before.session;
      const attempts = rule.attempts?.(before, session) ?? before.attempts;
      const change = typeof readdress === "function" ? readdress(before) : readdress;
      const address = change ? packAddress({ ...unpackAddress(before.address), ...change }) : before.address;
      const event = Object.assign({}, before, { state: rule.to, reason, session, attempts, address, since });
      return { before, event };
    });
    this.#table.update(tx, moves);
    for (const { before, event } of moves) this.tallies.move(tx, before, event);
    tx.afterCommit(() => {
      for (const { id } of events) this.changes.announce(id);
    });
    for (const listener of this.onMove) listener(tx, moves, transition);
    return moves.map(({ event }) => event);
  }

  /** Gives an event other content: once its files have been fetched, or when its route's prompt has changed. */
  rewrite(tx: Tx, before: EventRow, body: Body): EventRow {
    const { columns, size } = toStored(body, this.#table.payloadText(before) ?? null);
    const event = { ...before, size };
    this.#table.replaceBody(tx, event, columns);
    this.tallies.move(tx, before, event);
    return event;
  }

  /** For events that are old, or that are another hub's to keep. */
  delete(tx: Tx, events: readonly EventRow[]): void {
    if (events.length > 0) this.#table.delete(tx, events);
    for (const event of events) this.tallies.move(tx, event, undefined);
  }

  /** Must be the last step of each transaction. */
  save(tx: Tx): void {
    this.#table.save(tx);
    this.tallies.save(tx);
  }
}

function toStored(body: Body, payload: string | null): { content: EventContent; columns: BodyColumns; size: number } {
  const { textAt, subject, link, code } = body;
  const content = Object.assign(cleanEvent(body.content, body.meta), { textAt, subject, link, code });
  const fullText = content.meta.truncated ? JSON.stringify(body.content) : null;
  const columns: BodyColumns = [JSON.stringify(content), fullText, payload];
  return { content, columns, size: columns.reduce((sum, text) => sum + Buffer.byteLength(text ?? ""), 0) };
}
