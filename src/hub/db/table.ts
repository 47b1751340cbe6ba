import type { Database } from "./database.ts";
import { readJson } from "./json.ts";
import type { Param, Tx } from "./transaction.ts";

/** How a field is kept in its column. Whatever users or Claude wrote is "json", as the driver cuts text at a NUL. */
type Storage = "plain" | "flag" | "json";

/** A table whose columns are a row's fields, in snake case. A field that is left out is null. */
export class Table<Row extends object> {
  readonly #fields: [field: string, storage: string][];
  readonly #select: string;

  constructor(
    private readonly db: Database,
    private readonly name: string,
    fields: Partial<Record<Storage, (keyof Row & string)[]>>,
  ) {
    this.#fields = Object.entries(fields).flatMap(([storage, names]) =>
      names.map((each): [string, string] => [each, storage]),
    );
    this.#select = `select ${this.#fields.map(([field]) => `${columnOf(field)} as "${field}"`)} from ${name}`;
  }

  select(where: string, ...params: Param[]): Row[] {
    const rows = this.db.all<Record<string, unknown>>(`${this.#select} ${where}`, ...params);
    for (const row of rows) for (const [field, storage] of this.#fields) row[field] = fromColumn(row[field], storage);
    return rows as Row[];
  }

  /** It takes the place of a row with the same key. Returns its row id. */
  insert(tx: Tx, row: Partial<Row>): number {
    const [columns, values] = this.#stored(row);
    return tx.run(`replace into ${this.name} (${columns}) values (${columns.map(() => "?")})`, ...values).rowId;
  }

  update(tx: Tx, change: Partial<Row>, where: string, ...params: Param[]): void {
    const [columns, values] = this.#stored(change);
    tx.run(`update ${this.name} set ${columns.map((column) => `${column} = ?`)} ${where}`, ...values, ...params);
  }

  #stored(row: Partial<Row>): [columns: string[], values: Param[]] {
    const given = this.#fields.filter(([field]) => field in row);
    const values = given.map(([field, storage]) => toColumn(row[field as keyof Row], storage) ?? null);
    return [given.map(([field]) => columnOf(field)), values];
  }
}

function columnOf(field: string): string {
  return field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

function toColumn(value: unknown, storage: string): Param | undefined {
  if (storage === "json") return JSON.stringify(value);
  return storage === "flag" ? Number(value ?? 0) : (value as Param);
}

function fromColumn(value: unknown, storage: string): unknown {
  if (storage === "json") return readJson(value as string | null);
  return storage === "flag" ? Boolean(value) : (value ?? undefined);
}
