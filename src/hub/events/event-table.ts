import { isContainer, readPayload } from "../../base/index.ts";
import { assign, type Database, hasValueMatching, type Param, readJson, searchPatterns, type Tx } from "../db/index.ts";
import type { EventContent, EventRow, EventState } from "./event.ts";
import { cameAsDelivery } from "./known-keys.ts";
import type { Queue } from "./tallies.ts";

/** An event's content, its whole text if the content had to be cut, and its payload, each as JSON. */
export type BodyColumns = [content: string, fullText: string | null, payload: string | null];

export interface Move {
  before: EventRow;
  event: EventRow;
}

interface Unsaved {
  row: EventRow;
  content: EventContent;
  columns: BodyColumns;
}

const SELECT = `select seq, id, source, kind, chat, message_id as messageId, state, reason, address, session, attempts,
  supersedes, rank, size, accepted_at as acceptedAt, since from events`;

const BY_SEQ = "where seq in (select value from json_each(?))";

/** One prepared statement for each of these numbers of rows. */
const INSERTS = [16, 4, 1].map((size) => {
  const rows = (columns: number): string[] => Array(size).fill(`(${Array(columns).fill("?")})`);
  const events = `insert into events (seq, id, source, kind, chat, message_id, state, reason, address, session, attempts,
    supersedes, rank, size, accepted_at, since) values ${rows(16)}`;
  return { size, events, bodies: `insert into bodies values ${rows(4)}` };
});

/**
 * The rows of the events. Only the lifecycle writes them.
 *
 * A new event stays in memory until its transaction ends. Most are pushed by then, so they are inserted once, in their
 * final state, many to a statement, and never read back.
 */
export class EventTable {
  #lastSeq: number;
  #unsaved = new Map<string, Unsaved>();
  /** What the last transaction inserted, for telling its senders their state. */
  #justSaved = new Map<string, Unsaved>();

  constructor(private readonly db: Database) {
    this.#lastSeq = db.value<number>("select max(seq) from events") ?? 0;
  }

  get lastSeq(): number {
    return this.#lastSeq;
  }

  insert(tx: Tx, row: EventRow, content: EventContent, columns: BodyColumns): void {
    this.#lastSeq = row.seq;
    this.#unsaved.set(row.id, { row, content, columns });
    tx.onRollback(() => this.#unsaved.delete(row.id));
  }

  /** Throws if an event was not in the state that its caller read, which would put the tallies out. */
  update(tx: Tx, moves: readonly Move[]): void {
    this.#justSaved = new Map();
    const changes: unknown[][] = [];
    for (const { before, event } of moves) {
      const { id, seq, state, reason, address, session, attempts, since } = event;
      const unsaved = this.#unsaved.get(id);
      if (unsaved?.row === before) assign(tx, unsaved, "row", event);
      else changes.push([seq, before.state, state, reason, address, session, attempts, since]);
    }
    if (changes.length === 0) return;
    const sql = `update events set state = value ->> 2, reason = value ->> 3, address = value ->> 4, session = value ->> 5,
      attempts = value ->> 6, since = value ->> 7, warned = 0 from json_each(?) where seq = value ->> 0 and +state = value ->> 1`;
    if (tx.run(sql, JSON.stringify(changes)).changes !== changes.length)
      throw new TypeError("An event changed after it was read.");
  }

  replaceBody(tx: Tx, { seq, size }: EventRow, [content, fullText]: BodyColumns): void {
    this.save(tx);
    tx.run("update bodies set event = ?, full_text = ? where seq = ?", content, fullText, seq);
    tx.run("update events set size = ? where seq = ?", size, seq);
  }

  delete(tx: Tx, rows: readonly EventRow[]): void {
    this.save(tx);
    this.#justSaved = new Map();
    tx.run(`delete from events ${BY_SEQ}`, JSON.stringify(rows.map(({ seq }) => seq)));
  }

  /** Records that the senders of these pushes have been warned that they are unconfirmed. */
  markWarned(tx: Tx, rows: readonly EventRow[]): void {
    tx.run(`update events set warned = 1 ${BY_SEQ}`, JSON.stringify(rows.map(({ seq }) => seq)));
  }

  /** Inserts the new events. Runs last in each transaction, and before a query that must see them. */
  save(tx: Tx): void {
    const unsaved = this.#unsaved;
    if (unsaved.size === 0) return;
    this.#unsaved = new Map();
    this.#justSaved = unsaved;
    tx.onRollback(() => {
      this.#unsaved = unsaved;
      this.#justSaved = new Map();
    });
    const entries = [...unsaved.values()];
    for (const { size, events, bodies } of INSERTS) {
      while (entries.length >= size) {
        const rows: Param[] = [];
        const texts: Param[] = [];
        for (const { row, columns } of entries.splice(0, size)) {
          rows.push(row.seq, row.id, row.source, row.kind, row.chat, row.messageId, row.state, row.reason, row.address);
          rows.push(row.session, row.attempts, row.supersedes, row.rank, row.size, row.acceptedAt, row.since);
          texts.push(row.seq, ...columns);
        }
        tx.run(events, ...rows);
        tx.run(bodies, ...texts);
      }
    }
  }

  find(id: string): EventRow | undefined {
    const recent = this.#unsaved.get(id) ?? this.#justSaved.get(id);
    return recent?.row ?? this.db.all<EventRow>(`${SELECT} where id = ?`, id)[0];
  }

  /** Each known event once, oldest first. */
  findAll(ids: Iterable<string>): EventRow[] {
    return this.#select("where id in (select value from json_each(?)) order by seq", JSON.stringify([...ids]));
  }

  /** Undefined if it is damaged. It leaves out the payload, which may be large. */
  content({ id, seq }: EventRow): EventContent | undefined {
    const fresh = this.#unsaved.get(id)?.content;
    if (fresh) return fresh;
    const stored = readJson<EventContent>(this.db.value("select event from bodies where seq = ?", seq));
    return typeof stored?.content === "string" && isContainer(stored.meta) ? stored : undefined;
  }

  /** The whole text, where the content had to be cut. */
  fullText({ seq }: EventRow): string | undefined {
    this.#saveForReading();
    return readJson(this.db.value("select full_text from bodies where seq = ?", seq));
  }

  payload(event: EventRow): unknown {
    const text = this.payloadText(event);
    return text && readPayload(text);
  }

  /** The payload as JSON. */
  payloadText({ seq }: EventRow): string | undefined {
    this.#saveForReading();
    return this.db.value("select payload from bodies where seq = ? and json_valid(payload)", seq);
  }

  /** The oldest events of these queues, in the order in which they came. */
  oldestIn(queues: Iterable<Queue>, limit: number): EventRow[] {
    if (limit <= 0) return [];
    let first = [...queues];
    // The oldest few events can only be in the queues with the oldest heads.
    if (first.length > limit) first = first.sort((a, b) => this.headOf(a).seq - this.headOf(b).seq).slice(0, limit);
    const rows = first.flatMap((queue) => this.#read(queue, limit));
    return first.length > 1 ? rows.sort((a, b) => a.seq - b.seq).slice(0, limit) : rows;
  }

  headOf(queue: Queue): Pick<EventRow, "seq" | "since"> {
    queue.head ??= this.#read(queue, 1)[0] ?? { seq: this.#lastSeq, since: 0 };
    return queue.head;
  }

  heldBy(session: string, limit = -1): EventRow[] {
    const where = "where state in ('pushed', 'seen') and session = ?";
    return this.#select(`indexed by events_held ${where} order by seq limit ?`, session, limit);
  }

  /** The last of a chat's events that a session may have read. No index covers it, so only recent ones are searched. */
  lastReadBy(session: string, chat: string): EventRow[] {
    const where = "where seq > ? and session = ? and chat = ? and state != 'pushed'";
    return this.#select(`${where} order by seq desc limit 1`, this.#lastSeq - 10_000, session, chat);
  }

  /** A session's pushes from before `time` that nobody has been warned about. */
  unconfirmed(session: string, time: number, limit: number): EventRow[] {
    const where = "state in ('pushed', 'seen') and session = ? and state = 'pushed' and warned = 0";
    // They are indexed in the order of their coming, so only the first few need be looked at.
    const first = this.#select(`indexed by events_held where ${where} limit ?`, session, limit);
    return first.filter(({ since }) => since <= time);
  }

  /** Those that have been in a state the longest, if they entered it by `time`. */
  longestIn(state: EventState, time: number, limit: number): EventRow[] {
    const where = "where state = ? and since <= ?";
    return this.#select(`indexed by events_by_state ${where} order by since limit ?`, state, time, limit);
  }

  /** The states of one thing that could still be delivered, or that stand in the way of an earlier one. */
  sharing(supersedes: string): EventRow[] {
    const where = "where supersedes = ? and state != 'superseded'";
    return this.#select(`indexed by events_to_supersede ${where} order by seq desc limit 100`, supersedes);
  }

  /** Newest first. `before` is the `seq` at which the previous page ended. */
  latest(filter: { state?: EventState; source?: string; search?: string; before?: number; limit: number }): EventRow[] {
    const { state = null, source = null, search, before = Number.MAX_SAFE_INTEGER, limit } = filter;
    const where = `where seq < ?1 and (?2 is null or state = ?2) and (?3 is null or source = ?3) and (?4 is null
      or ${hasValueMatching("json_array(events.id, events.reason)", "?4")}
      or (select ${hasValueMatching("event", "?4")} from bodies where bodies.seq = events.seq)
      or ${cameAsDelivery("?5")})`;
    const searched = [searchPatterns(search), search?.trim() ?? null];
    return this.#select(`${where} order by seq desc limit ?6`, before, state, source, ...searched, limit);
  }

  /** When the oldest open chat message came. Of a queue, which may be very long, only the head is read. */
  oldestOpenChatEvent(): number | undefined {
    const sql = `select min(accepted_at) as at from (
      select accepted_at from events where state in ('pushed', 'seen', 'parked') and chat is not null
      union all
      select (select accepted_at from events indexed by events_queued
        where state = 'queued' and address = tallies.address and source = tallies.source order by seq limit 1)
      from tallies where state = 'queued' and instr(address, '"chat":'))`;
    return this.db.value(sql);
  }

  #read({ state, source, packed, n }: Queue, limit: number): EventRow[] {
    const fresh: EventRow[] = [];
    for (const { row } of this.#unsaved.values())
      if (row.state === state && row.address === packed && row.source === source) fresh.push(row);
    const sql = `${SELECT} indexed by events_${state} where state = '${state}' and address = ? and source = ? order by seq limit ?`;
    const stored = n > fresh.length ? this.db.all<EventRow>(sql, packed, source, limit) : [];
    return [...stored, ...fresh].slice(0, limit);
  }

  #select(rest: string, ...params: Param[]): EventRow[] {
    this.#saveForReading();
    return this.db.all(`${SELECT} ${rest}`, ...params);
  }

  #saveForReading(): void {
    if (this.db.currentTx) this.save(this.db.currentTx);
  }
}

/** The table as every part but the lifecycle gets it. */
export type Events = Omit<EventTable, "insert" | "update" | "replaceBody" | "delete" | "save">;
