import { attempt } from "../../base/errors.ts";
import type { Database, Param, Tx } from "./database.ts";

/** The value of a JSON column, or undefined if the column is empty or damaged. */
export function readJson<Value>(text: string | null | undefined): Value | undefined {
  return text ? (attempt(() => JSON.parse(text)) ?? undefined) : undefined;
}

/** For a field that is not stored as it is. Whatever users or Claude wrote is "json", as the driver cuts text at a NUL. */
type Encoding = "flag" | "json";

/** A table whose columns are a row's fields, in snake case. A field that is left out is null. */
export class Table<Row extends object> {
  readonly #columns: { column: string; field: keyof Row & string; encoding?: Encoding }[];
  readonly #select: string;
  readonly #byKey: string;

  constructor(
    protected readonly db: Database,
    private readonly name: string,
    encoded: Partial<Record<Encoding, (keyof Row)[]>> = {},
  ) {
    this.#columns = db.all<{ name: string }>("select name from pragma_table_info(?)", name).map(({ name: column }) => {
      const field = column.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()) as keyof Row & string;
      return { column, field, encoding: (["flag", "json"] as const).find((each) => encoded[each]?.includes(field)) };
    });
    this.#byKey = `where ${db.value("select name from pragma_table_info(?) where pk", name)} = ?`;
    this.#select = `select ${this.#columns.map(({ column, field }) => `${column} as "${field}"`)} from ${name}`;
  }

  select(where: string, ...params: Param[]): Row[] {
    const rows = this.db.all<Record<keyof Row, unknown>>(`${this.#select} ${where}`, ...params);
    for (const row of rows) for (const { field, encoding } of this.#columns) row[field] = decode(row[field], encoding);
    return rows as Row[];
  }

  /** This and `change` are for a table whose key is one column. */
  get(key: Param): Row | undefined {
    return this.select(this.#byKey, key)[0];
  }

  change(tx: Tx, key: Param, change: Partial<Row>): void {
    this.update(tx, change, this.#byKey, key);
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
    const given = this.#columns.filter(({ field }) => field in row);
    const values = given.map(({ field, encoding }) => encode(row[field], encoding) ?? null);
    return [given.map(({ column }) => column), values];
  }
}

function encode(value: unknown, encoding?: Encoding): Param | undefined {
  if (encoding === "json") return JSON.stringify(value);
  return encoding === "flag" ? Number(value ?? 0) : (value as Param);
}

function decode(value: unknown, encoding?: Encoding): unknown {
  if (encoding === "json") return readJson(value as string | null);
  return encoding === "flag" ? Boolean(value) : (value ?? undefined);
}
