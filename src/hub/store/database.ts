import type Sqlite from "libsql";
import { codeOf, messageOf, Refusal } from "../../base/errors.ts";
import { MIGRATIONS } from "./migrations.ts";
import { openMigrated } from "./open.ts";

type Param = string | number | null;

interface Job {
  change(): unknown;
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
  /** Runs last in each transaction. */
  beforeCommit: () => void = () => {};
  readonly #file: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #lists = new Map<string, Sqlite.Statement>();
  #jobs: Job[] = [];
  #effects: (() => void)[] = [];
  #changes = 0;
  #closed = false;

  constructor(
    private readonly path: string,
    private readonly report: (error: unknown) => void,
  ) {
    this.#file = openMigrated(path, MIGRATIONS);
  }

  get<Row>(sql: string, ...params: Param[]): Row | undefined {
    return this.#prepare(sql).get(params) as Row | undefined;
  }

  /** SQLite packs the rows as JSON, because the driver's own `all` holds native memory until a garbage collection. */
  all<Row>(sql: string, ...params: Param[]): Row[] {
    let list = this.#lists.get(sql);
    if (!list) {
      const fields = this.#file
        .prepare(sql)
        .columns()
        .map(({ name }) => `'${name}', "${name}"`);
      list = this.#file.prepare(`select json_group_array(json_object(${fields.join()})) as rows from (${sql})`);
      this.#lists.set(sql, list);
    }
    return JSON.parse((list.get(params) as { rows: string }).rows);
  }

  /** Only inside `write`. */
  run(sql: string, ...params: Param[]): { changes: number; rowId: number } {
    const { changes, lastInsertRowid } = this.#prepare(sql).run(params);
    this.#changes += changes;
    return { changes, rowId: Number(lastInsertRowid) };
  }

  /** Resolves once the change is on disk. If it throws, none of it is kept. */
  write<Result>(change: () => Result): Promise<Result> {
    if (this.#closed) return Promise.reject(new Refusal("unavailable", "The hub is stopping. Try again in a moment."));
    return new Promise((resolve, reject) => {
      if (this.#jobs.push({ change, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  /** A write that nobody waits for. */
  writeLater(change: () => void): void {
    this.write(change).catch((error: unknown) => {
      if (!(error instanceof Refusal)) this.report(error);
    });
  }

  /** Only inside `write`. Whatever tells the outside, or changes memory, must wait for the commit. */
  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
  }

  close(): void {
    this.#flush();
    this.#closed = true;
    this.#file.close();
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#file.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #flush(): void {
    const jobs = this.#jobs;
    if (jobs.length === 0) return;
    this.#jobs = [];
    this.#effects = [];
    this.#changes = 0;
    try {
      this.#file.exec("begin immediate");
      const answers = jobs.map((job) => this.#attempt(job));
      this.beforeCommit();
      this.#file.exec("commit");
      if (this.#changes > 0) this.fault = undefined;
      this.#effects.push(...answers);
    } catch (error) {
      if (this.#file.inTransaction) this.#file.exec("rollback");
      const refusal = this.#explain(error);
      this.#effects = jobs.map((job) => () => job.reject(refusal));
    }
    for (const effect of this.#effects) {
      try {
        effect();
      } catch (error) {
        this.report(error);
      }
    }
  }

  #attempt(job: Job): () => void {
    const effectsBefore = this.#effects.length;
    this.#prepare("savepoint job").run([]);
    try {
      const result = job.change();
      this.#prepare("release job").run([]);
      return () => job.resolve(result);
    } catch (error) {
      if (isStorageFault(error)) throw error;
      this.#file.exec("rollback to job; release job");
      this.#effects.length = effectsBefore;
      return () => job.reject(error);
    }
  }

  #explain(error: unknown): Refusal {
    const fault =
      codeOf(error) === "SQLITE_FULL"
        ? `The disk that holds ${this.path} is full, so nothing new can be stored. Free some space, then try again.`
        : `Nothing new can be stored in ${this.path} (${messageOf(error)}). Check that the disk has space and is writable.`;
    if (fault !== this.fault) this.report(error);
    this.fault = fault;
    return new Refusal("unavailable", fault);
  }
}

function isStorageFault(error: unknown): boolean {
  return /^SQLITE_(FULL|IOERR|READONLY|CANTOPEN|CORRUPT|NOMEM)/.test(codeOf(error) ?? "");
}
