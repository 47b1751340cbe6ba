import { DAY } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { Project } from "../routing/router.ts";
import type { Origin, Run } from "../runs/run-table.ts";
import type { ListedProject } from "./projects.ts";

/** Spending is kept by a project's folder, and under these names, which no folder has. */
const WHOLE_HUB = "all";
const keyOf = (person: string): string => `person ${person}`;

/** What each project, each person and the whole hub have spent today. */
export class Budget {
  /** Runs in each transaction that spends. */
  onSpent: (tx: Tx) => void = () => {};
  /** So that an idle hub need not ask the database. */
  readonly #known = new Map<string, { day: number; usd: number }>();

  constructor(private readonly uses: Pick<WorkParts, "db" | "settings" | "access" | "runs" | "now">) {}

  /** It counts for today, whenever the run began. */
  add(tx: Tx, { id, by, person, costUsd = 0 }: Run, usd: number): void {
    this.uses.runs.table.change(tx, id, { costUsd: costUsd + usd });
    const sql = "insert into spending values (?1, ?2, ?3) on conflict do update set usd = usd + ?3";
    for (const key of [by.project, WHOLE_HUB, ...(person ? [keyOf(person)] : [])]) tx.run(sql, key, this.#today(), usd);
    this.#known.clear();
    tx.onRollback(() => this.#known.clear());
    this.onSpent(tx);
  }

  spentToday({ folder }: Project): number {
    return this.#spent(folder);
  }

  leftToday(project: ListedProject): number {
    return Math.min(project.settings.dailyUsd - this.spentToday(project), this.leftForHub);
  }

  get leftForHub(): number {
    const { dailyUsd } = this.uses.settings.config.hosting;
    return dailyUsd === undefined ? Infinity : dailyUsd - this.#spent(WHOLE_HUB);
  }

  /** Approvers have no limit of their own. */
  ofPerson({ source = "", account = "", person }: Origin): { spentUsd: number; dailyUsd?: number } {
    const { settings, access } = this.uses;
    const isLimited = person && access.roleOf(source, account.slice(source.length + 1)) !== "approver";
    const dailyUsd = isLimited ? settings.config.hosting.personDailyUsd : undefined;
    return { spentUsd: person ? this.#spent(keyOf(person)) : 0, dailyUsd };
  }

  hasSpentAll(payer: Origin): boolean {
    const { spentUsd, dailyUsd = Infinity } = this.ofPerson(payer);
    return spentUsd >= dailyUsd;
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from spending where day < ?", Math.min(before, this.#today() - DAY));
  }

  #spent(key: string): number {
    const day = this.#today();
    const known = this.#known.get(key);
    if (known?.day === day) return known.usd;
    // Not an exact match, as a change of time zone moves midnight.
    const sql = "select total(usd) from spending where folder = ? and abs(day - ?) < ?";
    const usd = this.uses.db.value<number>(sql, key, day, DAY / 2) ?? 0;
    this.#known.set(key, { day, usd });
    return usd;
  }

  /** The latest local midnight. */
  #today(): number {
    return new Date(this.uses.now()).setHours(0, 0, 0, 0);
  }
}
