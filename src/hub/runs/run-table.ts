import type { Clock } from "../../base/units.ts";
import type { Blocked } from "../../confinement/blocked.ts";
import type { Outcome } from "../../link/tool-inputs.ts";
import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import { assign, type Param, type Tx } from "../db/transaction.ts";
import type { SessionRef } from "../events/address.ts";
import type { ChangeSummary } from "./change-line.ts";

/** What became of a run: what Claude said of its events, or "stopped" if a person ended the turn. */
export type RunOutcome = Outcome | "stopped";

interface RunBody {
  by: SessionRef;
  /** What it was for: the first line of its first event. */
  subject: string;
  link?: string;
  summary?: string;
}

/** One turn of Claude's on some events. */
export interface Run extends RunBody {
  id: number;
  outcome: RunOutcome | null;
  costUsd: number | null;
  startedAt: number;
  endedAt: number | null;
  /** Its conversation's change, if this run added to it. */
  change?: ChangeSummary;
  /** What the sandbox stopped. */
  blocked?: Blocked[];
}

export interface RunEvent {
  eventId: string;
  outcome: Outcome | null;
  summary?: string;
  /** Its outcome is known, and its report waits for the turn's final text. */
  awaitsReport: boolean;
}

export interface DayOfRuns {
  day: string;
  outcome: RunOutcome;
  n: number;
  costUsd: number;
}

const MAX_BLOCKED = 10;
const SELECT =
  "select id, body, change, blocked, outcome, cost_usd as costUsd, started_at as startedAt, ended_at as endedAt from runs";

export class RunTable {
  /** Kept in memory, so that an idle hub need not ask. */
  readonly #open: { n: number };

  constructor(
    private readonly db: Database,
    private readonly now: Clock,
  ) {
    this.#open = { n: this.#select("indexed by runs_open where ended_at is null").length };
  }

  insert(tx: Tx, body: RunBody): Run {
    const startedAt = this.now();
    const sql = "insert into runs (session, folder, body, started_at) values (?, ?, ?, ?)";
    const { rowId: id } = tx.run(sql, body.by.id, body.by.project, JSON.stringify(body), startedAt);
    assign(tx, this.#open, "n", this.#open.n + 1);
    return { ...body, id, outcome: null, costUsd: null, startedAt, endedAt: null };
  }

  /** With no outcome, adds events that are not there yet. With one, also replaces what was said of them before. */
  saveEvents(
    tx: Tx,
    run: number,
    ids: readonly string[],
    { outcome = null, summary, awaitsReport = false }: Partial<RunEvent> = {},
  ): void {
    const sql = `insert or ${outcome ? "replace" : "ignore"} into run_events select ?, value, ?, ?, ? from json_each(?)`;
    tx.run(sql, run, outcome, JSON.stringify(summary) ?? null, Number(awaitsReport), JSON.stringify(ids));
  }

  end(tx: Tx, { id, by, subject, link }: Run, outcome: RunOutcome, summary: string | undefined): void {
    const sql = "update runs set body = ?, outcome = ?, ended_at = ? where id = ?";
    tx.run(sql, JSON.stringify({ by, subject, link, summary }), outcome, this.now(), id);
    assign(tx, this.#open, "n", this.#open.n - 1);
  }

  setChange(tx: Tx, id: number, change: ChangeSummary): void {
    tx.run("update runs set change = ? where id = ?", JSON.stringify(change), id);
  }

  addBlocked(tx: Tx, { id, blocked = [] }: Run, more: readonly Blocked[]): void {
    const distinct = new Map([...blocked, ...more].map((each) => [`${each.setting} ${each.what}`, each]));
    tx.run(
      "update runs set blocked = ? where id = ?",
      JSON.stringify([...distinct.values()].slice(0, MAX_BLOCKED)),
      id,
    );
  }

  addCost(tx: Tx, id: number, usd: number): void {
    tx.run("update runs set cost_usd = ifnull(cost_usd, 0) + ? where id = ?", usd, id);
  }

  get(id: number): Run | undefined {
    return this.#select("where id = ?", id)[0];
  }

  open(session: string | null = null): Run[] {
    if (this.#open.n === 0) return [];
    return this.#select("indexed by runs_open where ended_at is null and (?1 is null or session = ?1)", session);
  }

  /** Newest first. `before` is the id at which the previous page ended. */
  latest({
    limit,
    outcome,
    before = Number.MAX_SAFE_INTEGER,
  }: {
    limit: number;
    outcome?: RunOutcome;
    before?: number;
  }): Run[] {
    return this.#select(
      "where id < ?1 and (?2 is null or outcome = ?2) order by id desc limit ?3",
      before,
      outcome ?? null,
      limit,
    );
  }

  eventsOf(run: number): RunEvent[] {
    return this.db
      .all<Omit<RunEvent, "summary"> & { summary: string | null }>(
        "select event_id as eventId, outcome, summary, awaits_report as awaitsReport from run_events where run = ?",
        run,
      )
      .map((row) => ({ ...row, summary: readJson(row.summary), awaitsReport: Boolean(row.awaitsReport) }));
  }

  /** The latest run on an event, with what was said of that event in particular. */
  lastOn(eventId: string): { run: number; outcome?: RunOutcome; summary?: string } | undefined {
    const sql = "select run, outcome, summary from run_events where event_id = ? order by run desc limit 1";
    const row = this.db.get<{ run: number; outcome: Outcome | null; summary: string | null }>(sql, eventId);
    const run = row && this.get(row.run);
    return (
      run && {
        run: run.id,
        outcome: row.outcome ?? run.outcome ?? undefined,
        summary: readJson<string>(row.summary) ?? run.summary,
      }
    );
  }

  /** The runs that have ended since `time`, by outcome and local day. */
  byDay(time: number): DayOfRuns[] {
    const sql = `select date(ended_at / 1000, 'unixepoch', 'localtime') as day, outcome, count(*) as n, total(cost_usd) as costUsd
      from runs where ended_at >= ? group by day, outcome order by day`;
    return this.db.all(sql, time);
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from run_events where run in (select id from runs where ended_at < ?)", before);
    tx.run("delete from runs where ended_at < ?", before);
  }

  #select(where: string, ...params: Param[]): Run[] {
    return this.db
      .all<
        Omit<Run, keyof RunBody | "change" | "blocked"> & {
          body: string;
          change: string | null;
          blocked: string | null;
        }
      >(`${SELECT} ${where}`, ...params)
      .flatMap(({ body, ...row }) => {
        const whole = readJson<RunBody>(body);
        return whole
          ? { ...whole, ...row, change: readJson<ChangeSummary>(row.change), blocked: readJson<Blocked[]>(row.blocked) }
          : [];
      });
  }
}
