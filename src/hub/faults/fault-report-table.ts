import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import { assign, type Tx } from "../db/transaction.ts";
import type { EventState } from "../events/event.ts";
import type { CurrentFault } from "./current-faults.ts";

export interface FaultReport extends CurrentFault {
  since: number;
  isTold?: boolean;
  /** When people were last told, and the least size that it has had since. */
  toldAt?: number;
  leastSize?: number;
  /** For a fault that happened at one moment: it lasts while any of these events is in one of these states. */
  whileAny?: { ids: string[]; states: readonly EventState[] };
}

/** What approvers have been told, or will be, of the faults that are not over. They are few, and are looked at every few seconds, so they are also kept in memory. */
export class FaultReportTable {
  /** By key. Each change makes a new map. */
  all: ReadonlyMap<string, FaultReport>;

  constructor(db: Database) {
    const reports = db
      .all<{ body: string }>("select body from fault_reports")
      .flatMap(({ body }) => readJson<FaultReport>(body) ?? []);
    this.all = new Map(reports.map((report) => [report.key, report]));
  }

  save(tx: Tx, report: FaultReport): void {
    tx.run("replace into fault_reports values (?, ?)", report.key, JSON.stringify(report));
    assign<FaultReportTable, "all">(tx, this, "all", new Map(this.all).set(report.key, report));
  }

  delete(tx: Tx, key: string): void {
    tx.run("delete from fault_reports where key = ?", key);
    assign<FaultReportTable, "all">(tx, this, "all", new Map([...this.all].filter(([other]) => other !== key)));
  }
}
