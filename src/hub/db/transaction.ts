import type { Clock } from "../../base/units.ts";

export type Param = string | number | Uint8Array | null;

/** The right to change what is stored. `Database.write` hands one out, and it is void once that job returns. */
export interface Tx {
  /** The hub's clock, for the times that are stored. */
  now: Clock;
  run(sql: string, ...params: Param[]): { changes: number; rowId: number };
  /** For whatever tells the outside. It runs once the change is on disk, and never if the change is undone. */
  afterCommit(effect: () => void): void;
  /** Undoes a change to memory that mirrors the database. The latest runs first. */
  onRollback(undo: () => void): void;
}

/** Rejects an async job at compile time: the transaction would commit before the job had finished. */
export type Job<Result> = (tx: Tx) => Result & (Result extends PromiseLike<unknown> ? never : unknown);

/** Sets a field in memory, and sets it back if the transaction is undone. */
export function assign<Target extends object, Key extends keyof Target>(
  tx: Tx,
  target: Target,
  key: Key,
  value: Target[Key],
): void {
  const before = target[key];
  target[key] = value;
  tx.onRollback(() => {
    target[key] = before;
  });
}
