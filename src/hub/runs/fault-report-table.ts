import type { Database } from "../db/database.ts";
import { readJson } from "../db/json.ts";
import type { Tx } from "../db/transaction.ts";
import { assign } from "../db/transaction.ts";
import type { EventState } from "../events/event.ts";
import type { Cause } from "./current-faults.ts";

export interface Stall extends Cause {
  since: number;
  isTold?: boolean;
  /** When people were last told, and the least size that it has had since. */
  toldAt?: number;
  leastSize?: number;
  /** For a cause that happened at one moment: it lasts while any of these events is in one of these states. */
  whileAny?: { ids: string[]; states: readonly EventState[] };
}

/** The stalls that are not over. They are few, and are looked at every few seconds, so they are also kept in memory. */
export class StallTable {
  /** By key. Each change makes a new map. */
  all: ReadonlyMap<string, Stall>;

  constructor(db: Database) {
    const stalls = db
      .all<{ body: string }>("select body from stalls")
      .flatMap(({ body }) => readJson<Stall>(body) ?? []);
    this.all = new Map(stalls.map((stall) => [stall.key, stall]));
  }

  save(tx: Tx, stall: Stall): void {
    tx.run("replace into stalls values (?, ?)", stall.key, JSON.stringify(stall));
    assign<StallTable, "all">(tx, this, "all", new Map(this.all).set(stall.key, stall));
  }

  delete(tx: Tx, key: string): void {
    tx.run("delete from stalls where key = ?", key);
    assign<StallTable, "all">(tx, this, "all", new Map([...this.all].filter(([other]) => other !== key)));
  }
}
