import { type Clock, MINUTE } from "../../base/units.ts";
import { cutToBytes } from "../../protocol/event.ts";
import type { Database } from "./database.ts";

export interface AuditEntry {
  at: string;
  kind: "prompt" | "verdict" | "closed" | "refusal" | "access";
  who: string;
  detail: string;
}

const MAX_DETAIL_BYTES = 16 * 1024;
const MAX_ENTRIES = 100_000;
const STRANGERS_PER_MINUTE = 30;

export class AuditTable {
  #strangers = { minute: 0, n: 0 };

  constructor(
    private readonly db: Database,
    private readonly now: Clock,
    private readonly mask: (text: string) => string,
  ) {}

  /** Only inside a write. */
  add(kind: AuditEntry["kind"], who: string, detail: string): void {
    const entry = { kind, who: this.mask(who), detail: cutToBytes(this.mask(detail), MAX_DETAIL_BYTES) };
    this.db.run("insert into audit (at, entry) values (?, ?)", this.now(), JSON.stringify(entry));
  }

  /** For refusals that anyone can cause, and so could use to fill the disk or flush the trail. */
  addStranger(who: string, detail: string): void {
    const minute = Math.floor(this.now() / MINUTE);
    if (minute !== this.#strangers.minute) this.#strangers = { minute, n: 0 };
    const n = ++this.#strangers.n;
    if (n > STRANGERS_PER_MINUTE) return;
    const rest = n === STRANGERS_PER_MINUTE ? " Further refusals of strangers in this minute are not listed." : "";
    this.db.writeLater(() => this.add("refusal", cutToBytes(who, 200), cutToBytes(detail, 500) + rest));
  }

  /** Newest first. */
  latest(limit: number): AuditEntry[] {
    return this.db
      .all<{ at: number; entry: string }>("select at, entry from audit order by id desc limit ?", limit)
      .map(({ at, entry }) => ({ at: new Date(at).toISOString(), ...JSON.parse(entry) }));
  }

  /** Only refusals are ever dropped. */
  prune(): void {
    const sql = "delete from audit where id <= (select max(id) from audit) - ? and entry ->> 'kind' = 'refusal'";
    this.db.run(sql, MAX_ENTRIES);
  }
}
