import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import type Sqlite from "libsql";
import { codeOf, messageOf, Refusal, raise, unavailable } from "../../base/errors.ts";
import { Changes, type Clock, obtain, SECOND } from "../../base/index.ts";
import { DatabaseFile } from "./file.ts";

interface Waiting {
  job(tx: Tx): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * SQLite with group commit: the writes of one turn of the event loop share a transaction and a sync.
 * The driver cuts text at a NUL, so whatever users wrote is stored as JSON.
 */
export class Database {
  /** Why the last write failed, until one succeeds. */
  fault?: string;
  /** Why each job of `withEachCommit` last failed, until it succeeds. */
  readonly stepFaults = new Map<string, string>();
  readonly commits = new Changes();
  /** Hears when the file was deleted and has been written again. */
  onPutBack: (notice: string) => void = () => {};
  readonly #file: DatabaseFile;
  /** By a query's text, the text that is run for it. */
  readonly #gets = new Map<string, string>();
  readonly #lists = new Map<string, string>();
  readonly #extraJobs: Waiting[] = [];
  readonly #lastSteps: ((tx: Tx) => void)[] = [];
  #waiting: Waiting[] = [];
  #effects: (() => void)[] = [];
  #undos: (() => void)[] = [];
  #tx?: Tx;
  #hasBegun = false;
  #closed = false;

  constructor(
    readonly path: string,
    private readonly report: (error: unknown) => void,
    readonly now: Clock = Date.now,
  ) {
    this.#file = new DatabaseFile(path, (notice) => this.onPutBack(notice));
  }

  /** The job that is running, for a table that must write out what it has buffered before it can answer a read. */
  get currentTx(): Tx | undefined {
    return this.#tx;
  }

  get<Row>(sql: string, ...params: Param[]): Row | undefined {
    // As a subquery, a statement can only read.
    return this.#file.prepared(obtain(this.#gets, sql, () => `select * from (${sql})`)).get(params) as Row | undefined;
  }

  /** The only column of the first row, unless there is none or it is null. */
  value<Value>(sql: string, ...params: Param[]): Value | undefined {
    return Object.values(this.get<Record<string, Value>>(sql, ...params) ?? {})[0] ?? undefined;
  }

  /** SQLite packs the rows as JSON, because the driver's own `all` holds native memory until a garbage collection. */
  all<Row>(sql: string, ...params: Param[]): Row[] {
    const list = obtain(this.#lists, sql, () => {
      const columns = this.#file.connection.prepare(sql).columns();
      return `select json_group_array(json_object(${columns.map(({ name }) => `'${name}', "${name}"`)})) from (${sql})`;
    });
    return JSON.parse(this.value<string>(list, ...params) ?? "[]");
  }

  /** Resolves once the job's changes are on disk. If it throws, none of them is kept. */
  write<Result>(job: Job<Result>): Promise<Result> {
    if (this.#closed) return Promise.reject(unavailable("The hub is stopping. Try again in a moment."));
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ job, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  /** A write that waits out a full disk, until `signal` fires. */
  async writeWhenPossible(job: Job<void>, signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        return await this.write(job);
      } catch (error) {
        if (!this.fault || this.#closed) throw error;
        await delay(SECOND, undefined, { signal });
      }
    }
  }

  /** A write that nobody waits for. */
  writeLater<Result>(job: Job<Result>): void {
    this.write(job).catch((error: unknown) => {
      if (!(error instanceof Refusal)) this.report(error);
    });
  }

  /**
   * Adds work that rides along with every transaction. If it throws, only its own changes are undone, and the writes of
   * others are kept. `what` names it in the fault.
   */
  withEachCommit(what: string, job: (tx: Tx) => void): void {
    const reject = (error: unknown): void => {
      if (!this.stepFaults.has(what)) this.report(error);
      this.stepFaults.set(what, `The hub fails at ${what} (${messageOf(error)}). Nothing is lost. Its log has more.`);
    };
    this.#extraJobs.push({ job, resolve: () => this.stepFaults.delete(what), reject });
  }

  /** Adds a step without which no transaction may commit. These run last, in the order in which they were added. */
  beforeCommit(step: (tx: Tx) => void): void {
    this.#lastSteps.push(step);
  }

  /** Gives the space of deleted rows back to the file system, in steps between which other work goes on. */
  async shrink(): Promise<void> {
    while (!this.#closed && !this.fault && this.#file.shrink()) await nextTurn();
  }

  close(): void {
    if (this.#closed) return;
    this.#flush();
    this.#closed = true;
    try {
      this.#file.close();
    } catch (error) {
      this.report(error);
    }
  }

  #flush(): void {
    const batch = this.#waiting;
    if (batch.length === 0) return;
    this.#waiting = [];
    try {
      this.#file.ensureInPlace();
      const answers = [...batch, ...this.#extraJobs].map((waiting) => this.#attempt(waiting));
      for (const step of this.#lastSteps) this.#runJob(step, () => this.#begin());
      if (this.#hasBegun) {
        this.#run("commit");
        this.fault = undefined;
        this.#effects.push(() => this.commits.announce());
      }
      this.#effects.push(...answers);
    } catch (error) {
      if (this.#file.connection.inTransaction) this.#file.connection.exec("rollback");
      this.#undoTo(0);
      const refusal = this.#explain(error);
      this.#effects = [];
      for (const { reject } of batch) reject(refusal);
    }
    this.#undos = [];
    this.#hasBegun = false;
    for (const effect of this.#effects.splice(0)) {
      try {
        effect();
      } catch (error) {
        this.report(error);
      }
    }
  }

  /** Runs one job, so that its failure undoes only its own changes. Returns what tells its caller. */
  #attempt({ job, resolve, reject }: Waiting): () => void {
    const [effects, undos] = [this.#effects.length, this.#undos.length];
    // Most jobs only buffer an event, and need no savepoint.
    let hasSavepoint = false;
    try {
      const result = this.#runJob(job, () => {
        if (hasSavepoint) return;
        this.#begin();
        this.#run("savepoint job");
        hasSavepoint = true;
      });
      if (hasSavepoint) this.#run("release job");
      return () => resolve(result);
    } catch (error) {
      if (isStorageFault(error)) throw error;
      if (hasSavepoint) this.#file.connection.exec("rollback to job; release job");
      this.#undoTo(undos);
      this.#effects.length = effects;
      return () => reject(error);
    }
  }

  #runJob(job: (tx: Tx) => unknown, beforeWrite: () => void): unknown {
    const current = (): this => (this.#tx === tx ? this : raise(new TypeError("This transaction has ended.")));
    const tx: Tx = {
      now: this.now,
      run: (sql, ...params) => {
        current();
        beforeWrite();
        const { changes, lastInsertRowid } = this.#run(sql, params);
        return { changes, rowId: Number(lastInsertRowid) };
      },
      afterCommit: (effect) => void current().#effects.push(effect),
      onRollback: (undo) => void current().#undos.push(undo),
    };
    this.#tx = tx;
    try {
      const result = job(tx);
      if (!(result instanceof Promise)) return result;
      result.catch(() => {});
      throw new TypeError("A transaction's job must not be async.");
    } finally {
      this.#tx = undefined;
    }
  }

  /** Put off until the first change, so that a turn with nothing to store costs nothing. */
  #begin(): void {
    if (!this.#hasBegun) this.#run("begin immediate");
    this.#hasBegun = true;
  }

  #run(sql: string, params: Param[] = []): Sqlite.RunResult {
    return this.#file.prepared(sql).run(params);
  }

  #undoTo(length: number): void {
    for (const undo of this.#undos.splice(length).reverse()) undo();
  }

  #explain(error: unknown): Refusal {
    const fault = describeFault(this.path, error);
    if (fault !== this.fault) this.report(error);
    this.fault = fault;
    return unavailable(fault);
  }
}

function describeFault(path: string, error: unknown): string {
  if (error instanceof Refusal && error.kind === "unavailable") return error.message;
  return codeOf(error) === "SQLITE_FULL"
    ? `The disk that holds ${path} is full, so nothing new can be stored. Free some space, then try again.`
    : `Nothing new can be stored in ${path} (${messageOf(error)}). Check that the disk has space and is writable.`;
}

function isStorageFault(error: unknown): boolean {
  return /^SQLITE_(FULL|IOERR|READONLY|CANTOPEN|CORRUPT|NOMEM|BUSY)/.test(codeOf(error) ?? "");
}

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
