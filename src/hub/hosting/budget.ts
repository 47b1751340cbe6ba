import { type Clock, DAY } from "../../base/units.ts";
import type { Database } from "../db/database.ts";
import type { Tx } from "../db/transaction.ts";
import type { Project } from "../routing/router.ts";
import type { Run, RunTable } from "../runs/run-table.ts";
import type { ListedProject } from "./projects.ts";

/** What each project has spent of its `dailyUsd`. */
export class Budget {
  /** By folder, so that an idle hub need not ask the database. */
  readonly #known = new Map<string, { day: number; usd: number }>();
  #onSpent: (tx: Tx) => void = () => {};

  constructor(
    private readonly db: Database,
    private readonly runs: RunTable,
    private readonly now: Clock,
  ) {}

  /** It counts for today, whenever the run began. */
  add(tx: Tx, { id, by }: Run, usd: number): void {
    this.runs.addCost(tx, id, usd);
    const day = this.#today();
    tx.run("insert into spending values (?1, ?2, ?3) on conflict do update set usd = usd + ?3", by.project, day, usd);
    this.#known.delete(by.project);
    tx.onRollback(() => this.#known.delete(by.project));
    this.#onSpent(tx);
  }

  /** Names the one listener that runs in each transaction that spends. */
  onSpent(listener: (tx: Tx) => void): void {
    this.#onSpent = listener;
  }

  spentToday({ folder }: Project): number {
    const [day, known] = [this.#today(), this.#known.get(folder)];
    if (known?.day === day) return known.usd;
    // Not an exact match, as a change of time zone moves midnight.
    const sql = "select total(usd) as usd from spending where folder = ? and abs(day - ?) < ?";
    const usd = this.db.get<{ usd: number }>(sql, folder, day, DAY / 2)?.usd ?? 0;
    this.#known.set(folder, { day, usd });
    return usd;
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from spending where day < ?", Math.min(before, this.#today() - DAY));
  }

  /** The latest local midnight. */
  #today(): number {
    return new Date(this.now()).setHours(0, 0, 0, 0);
  }

  leftToday(project: ListedProject): number {
    return project.settings.dailyUsd - this.spentToday(project);
  }
}
