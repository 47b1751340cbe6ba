import type { ChangedFile } from "../../git/snapshots.ts";
import type { Database } from "../db/database.ts";
import { Table } from "../db/table.ts";
import type { Param, Tx } from "../db/transaction.ts";

export const CHANGE_STATES = ["open", "applied", "discarded"] as const;
export type ChangeState = (typeof CHANGE_STATES)[number];

/** What one conversation has made: its latest snapshot against where it began. */
export interface Change {
  id: number;
  conversation: string;
  project: string;
  state: ChangeState;
  /** The commit that it began at, and the tree that it has come to. */
  base: string;
  tree: string;
  files: ChangedFile[];
  /** The tree that was last put in the owner's folder. */
  appliedTree?: string;
  updatedAt: number;
}

export class ChangeTable {
  readonly #table: Table<Change>;

  constructor(db: Database) {
    this.#table = new Table<Change>(db, "changes", {
      plain: ["id", "conversation", "project", "state", "base", "tree", "appliedTree", "updatedAt"],
      json: ["files"],
    });
  }

  get(id: number): Change | undefined {
    return this.select("where id = ?", id)[0];
  }

  /** The latest, which is the only one that can still grow. */
  of(conversation: string): Change | undefined {
    return this.select("where conversation = ? order by id desc limit 1", conversation)[0];
  }

  select(where: string, ...params: Param[]): Change[] {
    return this.#table.select(where, ...params);
  }

  add(tx: Tx, change: Omit<Change, "id">): number {
    return this.#table.insert(tx, change);
  }

  change(tx: Tx, id: number, change: Partial<Change>): void {
    this.#table.update(tx, change, "where id = ?", id);
  }

  deleteOf(tx: Tx, conversation: string): void {
    tx.run("delete from changes where conversation = ?", conversation);
  }
}
