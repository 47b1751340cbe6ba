import type { Blocked } from "../../confinement/blocked.ts";
import { OUTCOMES, type Outcome } from "../../link/tool-inputs.ts";
import { asRemoved } from "../access/index.ts";
import { assign, type Database, type Param, Table, type Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";
import type { ChangeSummary } from "./change-line.ts";

/** What Claude said of a run's events; "stopped" if a person ended the turn; "retried" if the hub makes another try. */
export const RUN_OUTCOMES = [...OUTCOMES, "stopped", "retried"] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

interface RunBody {
  by: SessionRef;
  /** What it was for: the first line of its first event. */
  subject: string;
  link?: string;
  summary?: string;
}

interface RunColumns {
  id: number;
  /** Those of its first event. The account is `source:id`, and the person is their name, or else that. */
  source?: string;
  account?: string;
  person?: string;
  outcome?: RunOutcome;
  costUsd?: number;
  startedAt: number;
  endedAt?: number;
  /** Since then, it no longer asks for a person. */
  dismissedAt?: number;
  /** Stored, so that the next hub knows that work was cut short if this one is killed. */
  hasBackground?: boolean;
  /** Its conversation's change, if this run added to it. */
  change?: ChangeSummary;
  /** What the sandbox stopped. */
  blocked?: Blocked[];
}

/** One turn of Claude's on some events. */
export interface Run extends RunBody, RunColumns {}

export type Origin = Pick<Run, "source" | "account" | "person">;

export interface RunEvent {
  eventId: string;
  outcome?: Outcome;
  summary?: string;
  /** Its outcome is known, and its report waits for the turn's end. */
  awaitsReport: boolean;
}

export interface DayOfRuns {
  day: string;
  outcome: RunOutcome;
  n: number;
  costUsd: number;
}

interface RunFilter {
  limit: number;
  /** The id at which the previous page ended. */
  before?: number;
  /** "needs-human" leaves out those that are dismissed. */
  outcome?: RunOutcome | "dismissed";
  source?: string;
  person?: string;
  change?: number;
}

const CONDITIONS: Record<Exclude<keyof RunFilter, "limit">, string> = {
  before: "id < ?",
  outcome: "iif(dismissed_at, 'dismissed', outcome) = ?",
  source: "source = ? collate nocase",
  person: "? collate nocase in (person, account)",
  change: "change ->> 'id' = ?",
};
const MAX_BLOCKED = 10;

type Stored = RunColumns & { session: string; folder: string; body?: RunBody };

export class RunTable {
  readonly #table: Table<Stored>;
  readonly #events: Table<RunEvent & { run: number }>;
  /** Kept in memory, so that an idle hub need not ask. */
  readonly #open: { n: number };

  constructor(private readonly db: Database) {
    this.#open = { n: db.value<number>("select count(*) from runs indexed by runs_open where ended_at is null") ?? 0 };
    this.#table = new Table<Stored>(db, "runs", { json: ["body", "change", "blocked"], flag: ["hasBackground"] });
    this.#events = new Table(db, "run_events", { json: ["summary"], flag: ["awaitsReport"] });
  }

  insert(tx: Tx, body: RunBody, origin: Origin): Run {
    const columns = { ...origin, startedAt: tx.now() };
    const id = this.#table.insert(tx, { ...columns, body, session: body.by.id, folder: body.by.project });
    assign(tx, this.#open, "n", this.#open.n + 1);
    return { ...body, ...columns, id };
  }

  change(tx: Tx, id: number, change: Partial<RunColumns>): void {
    this.#table.change(tx, id, change);
  }

  /** With no outcome, adds events that are not there yet. With one, also replaces what was said of them before. */
  saveEvents(tx: Tx, run: number, ids: readonly string[], said: Partial<RunEvent> = {}): void {
    const { outcome, summary, awaitsReport = false } = said;
    const sql = `insert or ${outcome ? "replace" : "ignore"} into run_events select ?, value, ?, ?, ? from json_each(?)`;
    tx.run(sql, run, outcome ?? null, JSON.stringify(summary) ?? null, Number(awaitsReport), JSON.stringify(ids));
  }

  end(tx: Tx, { id, by, subject, link }: Run, outcome: RunOutcome, summary: string | undefined): void {
    this.#table.change(tx, id, { body: { by, subject, link, summary }, outcome, endedAt: tx.now() });
    assign(tx, this.#open, "n", this.#open.n - 1);
  }

  /** Keeps an account's runs from whoever is next given its name. */
  disown(tx: Tx, account: string): void {
    this.#table.update(tx, { account: asRemoved(account) }, "where account = ?", account);
  }

  addBlocked(tx: Tx, { id, blocked = [] }: Run, more: readonly Blocked[]): void {
    const distinct = new Map([...blocked, ...more].map((each) => [`${each.setting} ${each.what}`, each]));
    this.change(tx, id, { blocked: [...distinct.values()].slice(0, MAX_BLOCKED) });
  }

  get(id: number): Run | undefined {
    return this.#select("where id = ?", id)[0];
  }

  open(session: string | null = null): Run[] {
    if (this.#open.n === 0) return [];
    return this.#select("indexed by runs_open where ended_at is null and (?1 is null or session = ?1)", session);
  }

  /** Those of this session that still ask for a person. */
  asking(session: string): Run[] {
    return this.#select("where session = ? and outcome = 'needs-human' and dismissed_at is null", session);
  }

  /** Newest first. */
  latest({ limit, ...filter }: RunFilter): Run[] {
    const given = Object.entries(filter).filter(([, value]) => value !== undefined);
    const conditions = given.map(([key]) => CONDITIONS[key as keyof typeof CONDITIONS]);
    const where = `where ${["true", ...conditions].join(" and ")} order by id desc limit ?`;
    return this.#select(where, ...given.map(([, value]) => value), limit);
  }

  eventsOf(run: number): RunEvent[] {
    return this.#events.select("where run = ?", run);
  }

  /** The runs on an event, oldest first, with what was said of that event in particular. */
  on(eventId: string): { run: number; outcome?: RunOutcome; summary?: string }[] {
    return this.#events.select("where event_id = ? order by run", eventId).flatMap(({ run: id, outcome, summary }) => {
      const run = this.get(id);
      return run ? { run: id, outcome: outcome ?? run.outcome, summary: summary ?? run.summary } : [];
    });
  }

  lastOn(eventId: string): ReturnType<RunTable["on"]>[number] | undefined {
    return this.on(eventId).at(-1);
  }

  /** The runs that have ended, by outcome and local day, from the day of `time` on. Triggers keep these totals. */
  byDay(time: number): DayOfRuns[] {
    const sql =
      "select day, outcome, n, cost_usd as costUsd from run_days where day >= date(? / 1000, 'unixepoch', 'localtime') and n > 0";
    return this.db.all(sql, time);
  }

  prune(tx: Tx, before: number): void {
    for (const table of ["run_events", "steps"])
      tx.run(`delete from ${table} where run in (select id from runs where ended_at < ?)`, before);
    tx.run("delete from runs where ended_at < ?", before);
    tx.run("delete from run_days where n <= 0");
  }

  #select(where: string, ...params: Param[]): Run[] {
    const rows = this.#table.select(where, ...params);
    return rows.flatMap(({ body, ...columns }) => (body ? { ...body, ...columns } : []));
  }
}
