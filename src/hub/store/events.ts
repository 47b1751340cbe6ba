import type { Clock } from "../../base/units.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import type { Database } from "./database.ts";

export const EVENT_STATES = [
  "queued",
  "pushed",
  "seen",
  "parked",
  "done",
  "filtered",
  "superseded",
  "forwarded",
] as const;
export type EventState = (typeof EVENT_STATES)[number];
const OPEN_STATES: readonly EventState[] = ["queued", "pushed", "seen", "parked"];
export const SETTLED_STATES = EVENT_STATES.filter((state) => !OPEN_STATES.includes(state));

export interface EventRow {
  seq: number;
  id: string;
  source: string;
  chat: string | null;
  messageId: string | null;
  state: EventState;
  reason: string | null;
  /** Empty once it is settled. */
  address: string;
  /** Empty unless a session holds it. */
  session: string;
  attempts: number;
  size: number;
  acceptedAt: number;
  since: number;
}

export interface EventBody {
  event: ChannelEvent;
  /** Set when `event` had to be cut. */
  fullText?: string;
  payload?: unknown;
}

/** How many events share an address, a state, a holder and a source. */
export interface Tally extends Pick<EventRow, "address" | "state" | "session" | "source"> {
  n: number;
}

interface Totals {
  n: number;
  bytes: number;
}

export type Move = Partial<Pick<EventRow, "reason" | "address" | "session" | "attempts">> & { state: EventState };

const SELECT = `select seq, id, source, chat, message_id as messageId, state, reason, address, session, attempts, size,
  accepted_at as acceptedAt, since from events`;

const FRESH_BODIES = 128;

export class EventTable {
  /** Most events are pushed in the transaction that stores them, and need not be read back. */
  readonly #fresh = new Map<string, ChannelEvent>();
  /** Only inserts add to the open events, so they need counting only once this reaches a limit. */
  #openAtMost: Totals = { n: Infinity, bytes: Infinity };

  constructor(
    private readonly db: Database,
    private readonly now: Clock,
    private readonly onMove: (event: EventRow, before: EventRow) => void,
  ) {}

  insert(
    row: Pick<EventRow, "id" | "source" | "chat" | "messageId" | "state" | "reason" | "address" | "attempts">,
    body: EventBody,
    supersedes: string | null,
  ): void {
    const texts = [body.event, body.fullText, body.payload].map((part) => JSON.stringify(part) ?? null);
    const size = texts.reduce((sum, text) => sum + Buffer.byteLength(text ?? ""), 0);
    const { id, source, chat, messageId, state, reason, address, attempts } = row;
    const { rowId } = this.db.run(
      `insert into events (id, source, chat, message_id, state, reason, address, supersedes, size, accepted_at, since, attempts, session)
       values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10, ?11, '')`,
      ...[id, source, chat, messageId, state, reason, address, supersedes, size, this.now(), attempts],
    );
    this.db.run("insert into bodies values (?, ?, ?, ?)", rowId, ...texts);
    if (this.#fresh.size >= FRESH_BODIES) this.#fresh.clear();
    this.#fresh.set(id, body.event);
    this.#openAtMost.n++;
    this.#openAtMost.bytes += size;
  }

  move(event: EventRow, move: Move): EventRow {
    const address = OPEN_STATES.includes(move.state) ? (move.address ?? event.address) : "";
    const { state, reason = null, session = "", attempts = event.attempts } = move;
    const moved = Object.assign({}, event, { state, reason, session, attempts, address, since: this.now() });
    this.db.run(
      "update events set state = ?, reason = ?, address = ?, session = ?, attempts = ?, since = ?, warned = 0 where seq = ?",
      ...[moved.state, moved.reason, address, moved.session, moved.attempts, moved.since, event.seq],
    );
    this.db.afterCommit(() => this.onMove(moved, event));
    return moved;
  }

  /** As `move` to "pushed", in one statement: a call into SQLite costs more than the row that it changes. */
  push(events: readonly EventRow[], session: string): EventRow[] {
    if (events.length === 0) return [];
    const since = this.now();
    this.db.run(
      `update events set state = 'pushed', reason = null, session = ?, attempts = attempts + 1, since = ?, warned = 0
       where seq in (select value from json_each(?))`,
      ...[session, since, JSON.stringify(events.map(({ seq }) => seq))],
    );
    return events.map((event) => {
      const change = { state: "pushed", reason: null, session, attempts: event.attempts + 1, since } as const;
      const moved: EventRow = Object.assign({}, event, change);
      this.db.afterCommit(() => this.onMove(moved, event));
      return moved;
    });
  }

  /** For an event that is another hub's to keep. */
  remove({ seq }: EventRow): void {
    this.db.run("delete from events where seq = ?", seq);
  }

  find(id: string): EventRow | undefined {
    return this.db.all<EventRow>(`${SELECT} where id = ?`, id)[0];
  }

  stateOf(id: string): EventState | undefined {
    return this.db.get<{ state: EventState }>("select state from events where id = ?", id)?.state;
  }

  addressOf(id: string): string {
    return this.db.get<{ address: string }>("select address from events where id = ?", id)?.address ?? "";
  }

  /** What Claude reads, without loading a payload that may be large. */
  pushable({ id, seq }: EventRow): ChannelEvent {
    const fresh = this.#fresh.get(id);
    if (fresh && this.#fresh.delete(id)) return fresh;
    return JSON.parse(this.db.get<{ event: string }>("select event from bodies where seq = ?", seq)?.event ?? "");
  }

  body(row: EventRow): EventBody {
    type Extras = { fullText: string | null; payload: string | null };
    const extras = this.db.get<Extras>("select full_text as fullText, payload from bodies where seq = ?", row.seq);
    return {
      event: this.pushable(row),
      fullText: extras?.fullText ? JSON.parse(extras.fullText) : undefined,
      payload: extras?.payload ? JSON.parse(extras.payload) : undefined,
    };
  }

  /** The oldest events that wait at any of these addresses. */
  waiting(state: "queued" | "parked", addresses: readonly string[], limit: number, afterSeq = 0): EventRow[] {
    const sql = `${SELECT} indexed by events_${state} where state = '${state}' and address = ? and seq > ? order by seq limit ?`;
    const rows = addresses.flatMap((address) => this.db.all<EventRow>(sql, address, afterSeq, limit));
    return rows.sort((a, b) => a.seq - b.seq).slice(0, limit);
  }

  heldBy(session: string, limit = -1): EventRow[] {
    return this.db.all(`${SELECT} where session != '' and session = ? order by seq limit ?`, session, limit);
  }

  /** Pushes older than `before` that nobody has been warned about. They count as warned about from now on. */
  takeOverdue(session: string, before: number): EventRow[] {
    const where = "where session != '' and session = ? and state = 'pushed' and warned = 0 and since <= ?";
    const rows = this.db.all<EventRow>(`${SELECT} indexed by events_held ${where}`, session, before);
    if (rows.length > 0) this.db.run(`update events indexed by events_held set warned = 1 ${where}`, session, before);
    return rows;
  }

  longestIn(state: EventState, before: number, limit: number, source: string | null = null): EventRow[] {
    const where = "where state = ?1 and since <= ?2 and (?4 is null or source = ?4) order by since limit ?3";
    return this.db.all(`${SELECT} ${where}`, state, before, limit, source);
  }

  supersededBy(key: string): EventRow[] {
    return this.db.all(`${SELECT} indexed by events_to_supersede where supersedes = ? and state = 'queued'`, key);
  }

  latest(filter: { state?: EventState; source?: string; limit: number }): EventRow[] {
    const { state, source = null, limit } = filter;
    const bySource = "(?1 is null or source = ?1)";
    return state
      ? this.db.all(
          `${SELECT} where ${bySource} and state = ?3 order by since desc, seq desc limit ?2`,
          source,
          limit,
          state,
        )
      : this.db.all(`${SELECT} where ${bySource} order by seq desc limit ?2`, source, limit);
  }

  /** When the oldest open chat message came. Of a queue, which may be very long, only the head is read. */
  oldestOpenChatEvent(): number | undefined {
    const sql = `select min(accepted_at) as at from (
      select accepted_at from events where state in ('pushed', 'seen', 'parked') and chat is not null
      union all
      select (select accepted_at from events indexed by events_queued
        where state = 'queued' and address = tallies.address order by seq limit 1)
      from tallies where state = 'queued' and nullif(address, '') ->> 'chat' is not null)`;
    return this.db.get<{ at: number | null }>(sql)?.at ?? undefined;
  }

  lastSeq(): number {
    return this.db.get<{ seq: number | null }>("select max(seq) as seq from events")?.seq ?? 0;
  }

  tallies(): Tally[] {
    return this.db.all("select address, state, session, source, n from tallies where n > 0");
  }

  openTallies(): Tally[] {
    return this.db.all("select address, state, session, source, n from tallies where address > '' and n > 0");
  }

  /** How much is open, if that has reached either limit. */
  openPast(limit: Totals): Totals | undefined {
    const isPast = (): boolean => this.#openAtMost.n >= limit.n || this.#openAtMost.bytes >= limit.bytes;
    if (!isPast()) return undefined;
    const sql = "select total(n) as n, total(bytes) as bytes from tallies where address > ''";
    this.#openAtMost = this.db.get(sql) ?? { n: 0, bytes: 0 };
    return isPast() ? this.#openAtMost : undefined;
  }

  /** The newest event always stays, so that `seq` never goes back. Returns how many went. */
  prune(before: number, limit: number): number {
    this.db.run("delete from tallies where n = 0");
    const sql = `delete from events where seq in (select seq from events where state = ? and since < ? and seq < ? limit ?)`;
    return SETTLED_STATES.reduce(
      (sum, state) => sum + this.db.run(sql, state, before, this.lastSeq(), limit).changes,
      0,
    );
  }
}
