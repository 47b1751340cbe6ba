import { SetMap } from "../../base/index.ts";
import type { Database, Tx } from "../db/index.ts";
import { type Address, type EventRow, type EventState, holderOf, isOpen, unpackAddress } from "./event.ts";

/** How many events share a state, a source and, while they are open, an address and a holder. */
export interface Tally {
  readonly key: string;
  readonly state: EventState;
  readonly source: string;
  readonly holder: string;
  readonly packed: string;
  readonly address: Address;
  n: number;
  bytes: number;
  /** Its oldest event, where that is known without asking the database. */
  head?: Pick<EventRow, "seq" | "since">;
  /** When an event last joined it, or 0 if that was before the hub started. */
  grewAt: number;
}

/** The tally of queued or parked events at one address. */
export type Queue = Tally;

type Counted = Pick<EventRow, "state" | "source" | "session" | "address">;

/**
 * Counts of the events, in memory, so that no question about the queues costs more with a million events than with
 * ten. What has changed is stored once a commit, so that a start need not count either.
 */
export class Tallies {
  readonly open = { n: 0, bytes: 0 };
  /** Hears of each changed count, also when a change is undone. */
  onChange: (tally: Tally) => void = () => {};
  readonly #byKey = new Map<string, Tally>();
  readonly #byState = new SetMap<EventState, Tally>();
  readonly #byHolder = new SetMap<string, Tally>();
  readonly #byChat = new SetMap<string, Tally>();
  readonly #followingChat = new SetMap<string, Tally>();
  /** By key, each changed tally with the counts that the database has for it. */
  #unsaved = new Map<string, { tally: Tally; n: number; bytes: number }>();

  constructor(db: Database) {
    const sql = "select address, state, session, source, n, bytes from tallies where n > 0";
    for (const row of db.all<Counted & { n: number; bytes: number }>(sql)) this.#add(row, row.n, row.bytes);
    this.#unsaved.clear();
  }

  get(key: string): Tally | undefined {
    return this.#byKey.get(key);
  }

  all(): Tally[] {
    return [...this.#byKey.values()];
  }

  in(state: EventState): ReadonlySet<Tally> {
    return this.#byState.get(state);
  }

  heldBy(session: string, state: "pushed" | "seen"): ReadonlySet<Tally> {
    return this.#byHolder.get(`${state} ${session}`);
  }

  /** A chat's open events. */
  inChat(chat: string): ReadonlySet<Tally> {
    return this.#byChat.get(chat);
  }

  /** Those of a chat's open events that name no session, and so go wherever the chat goes. */
  followingChat(chat: string): ReadonlySet<Tally> {
    return this.#followingChat.get(chat);
  }

  /** Counts an event that is new (no `before`), has moved, or has been deleted (no `after`). */
  move(tx: Tx, before: EventRow | undefined, after: EventRow | undefined): void {
    if (before) this.#add(before, -1, -before.size).head = undefined;
    if (after) {
      const tally = this.#add(after, 1, after.size);
      if (tally.n === 1 || after.seq < (tally.head?.seq ?? 0)) tally.head = after;
      tally.grewAt = after.since;
    }
    tx.onRollback(() => {
      if (after) this.#add(after, -1, -after.size).head = undefined;
      if (before) this.#add(before, 1, before.size).head = undefined;
    });
  }

  /** Runs last in each transaction. */
  save(tx: Tx): void {
    const unsaved = this.#unsaved;
    if (unsaved.size === 0) return;
    this.#unsaved = new Map();
    tx.onRollback(() => {
      this.#unsaved = unsaved;
    });
    for (const [key, { tally, ...stored }] of unsaved) {
      const { n = 0, bytes = 0 } = this.#byKey.get(key) ?? {};
      if (n === stored.n && bytes === stored.bytes) continue;
      const columns = [tally.packed, tally.state, tally.holder, tally.source];
      if (n > 0) tx.run("replace into tallies values (?, ?, ?, ?, ?, ?)", ...columns, n, bytes);
      else tx.run("delete from tallies where address = ? and state = ? and session = ? and source = ?", ...columns);
    }
  }

  #add(event: Counted, n: number, bytes: number): Tally {
    const { state, source } = event;
    const holder = holderOf(event);
    const isCountedOpen = isOpen(event);
    // Settled events are counted together whatever their address, or the tallies would grow for ever.
    const packed = isCountedOpen ? event.address : "";
    const key = `${state} ${holder} ${source} ${packed}`;
    let tally = this.#byKey.get(key);
    if (!tally) {
      tally = { key, state, source, holder, packed, address: unpackAddress(packed), n: 0, bytes: 0, grewAt: 0 };
      this.#index(tally, "add");
      this.#byKey.set(key, tally);
    }
    if (!this.#unsaved.has(key)) this.#unsaved.set(key, { tally, n: tally.n, bytes: tally.bytes });
    tally.n += n;
    tally.bytes += bytes;
    if (isCountedOpen) {
      this.open.n += n;
      this.open.bytes += bytes;
    }
    if (tally.n <= 0) {
      this.#index(tally, "delete");
      this.#byKey.delete(key);
    }
    this.onChange(tally);
    return tally;
  }

  #index(tally: Tally, action: "add" | "delete"): void {
    const { state, holder, address } = tally;
    this.#byState[action](state, tally);
    if (holder) this.#byHolder[action](`${state} ${holder}`, tally);
    if (address.chat) this.#byChat[action](address.chat, tally);
    if (address.chat && !address.to) this.#followingChat[action](address.chat, tally);
  }
}
