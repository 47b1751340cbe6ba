import { obtain, PerMinute } from "../../base/index.ts";
import { cutToBytes } from "../../protocol/event.ts";
import type { PermissionRequest } from "../../protocol/permission.ts";
import { type Database, hasValueMatching, readJson, searchPatterns, type Tx } from "../db/index.ts";
import { type Actor, hubFor, nameOf } from "./principal.ts";

export interface AuditEntry {
  id: number;
  at: string;
  kind: "prompt" | "verdict" | "closed" | "refusal" | "access" | "event";
  who: string;
  detail: string;
  /** Set on a prompt that release 0.1.0 recorded, whose `detail` ends in raw JSON. */
  request?: PermissionRequest;
}

type Stored = Omit<AuditEntry, "id" | "at">;

const MAX_DETAIL_BYTES = 16 * 1024;
const MAX_ENTRIES = 100_000;
const STRANGERS_PER_MINUTE = 30;
const DELIVERIES_PER_MINUTE = 120;

const DAMAGED = { kind: "refusal", who: "", detail: "(This entry is damaged in the database.)" } as const;

/** The record of prompts, verdicts, refusals and changes, with secrets masked. */
export class AuditTable {
  readonly #strangers = new Map<string, PerMinute>();

  constructor(
    private readonly db: Database,
    private readonly mask: (text: string) => string,
  ) {}

  add(tx: Tx, kind: AuditEntry["kind"], by: Actor, detail: string): void {
    const entry = { kind, who: this.mask(nameOf(by)), detail: cutToBytes(this.mask(detail), MAX_DETAIL_BYTES) };
    tx.run("insert into audit (at, entry) values (?, ?)", this.db.now(), JSON.stringify(entry));
  }

  /**
   * For refusals that anyone can cause, and so could use to fill the disk or flush the trail. Deliveries to a configured
   * `source` are counted apart, so that other noise does not hide them.
   */
  addStranger(who: string, detail: string, source = ""): void {
    const n = obtain(this.#strangers, source, () => new PerMinute(this.db.now)).add();
    const [most, what] = source ? [DELIVERIES_PER_MINUTE, "its deliveries"] : [STRANGERS_PER_MINUTE, "strangers"];
    if (n > most) return;
    const rest = n === most ? ` Further refusals of ${what} in this minute are not listed.` : "";
    this.db.writeLater((tx) => this.add(tx, "refusal", hubFor(cutToBytes(who, 200)), cutToBytes(detail, 500) + rest));
  }

  /** Newest first. `before` is the `id` at which the previous page ended. */
  latest(query: { limit: number; search?: string; before?: number }): AuditEntry[] {
    const { limit, search, before = Number.MAX_SAFE_INTEGER } = query;
    const sql = `select id, at, entry from audit where id < ?1 and (?2 is null or ${hasValueMatching("entry", "?2")})
      order by id desc limit ?3`;
    const rows = this.db.all<{ id: number; at: number; entry: string }>(sql, before, searchPatterns(search), limit);
    return rows.map(({ id, at, entry }) => ({
      id,
      at: new Date(at).toJSON(),
      ...(readJson<Stored>(entry) ?? DAMAGED),
    }));
  }

  /** Only refusals are ever dropped. */
  prune(tx: Tx): void {
    const sql = `delete from audit where id <= (select max(id) from audit) - ?
      and iif(json_valid(entry), entry ->> 'kind', null) = 'refusal'`;
    tx.run(sql, MAX_ENTRIES);
  }
}
