import { assign, type Database, type Tx } from "../db/index.ts";
import type { Queue } from "../events/index.ts";

interface Mute {
  until: number;
  /** Its owner ended it, so it stays over even if the clock is set back. */
  isLifted: 0 | 1;
}

/** The sources whose events are stored, for now, without waking Claude. */
export class Mutes {
  bySource: ReadonlyMap<string, Mute>;

  constructor(private readonly db: Database) {
    const sql = "select source, until, is_lifted as isLifted from mutes";
    this.bySource = new Map(db.all<Mute & { source: string }>(sql).map((mute) => [mute.source, mute]));
  }

  has(source: string): boolean {
    const mute = this.bySource.get(source);
    return mute !== undefined && !mute.isLifted && mute.until > this.db.now();
  }

  list(): { source: string; until: number }[] {
    return [...this.bySource].flatMap(([source, { until }]) => (this.has(source) ? { source, until } : []));
  }

  /** When an event that joined this queue at `since` began to wait for a session. A mute's time does not count. */
  waitingSince({ source, address }: Queue, since: number): number {
    return address.urgent ? since : Math.max(since, this.bySource.get(source)?.until ?? 0);
  }

  /** 0 ends a mute. */
  set(tx: Tx, source: string, ms: number): void {
    if (ms === 0 && !this.has(source)) return;
    const mute: Mute = { until: this.db.now() + ms, isLifted: ms === 0 ? 1 : 0 };
    tx.run("replace into mutes values (?, ?, ?)", source, mute.until, mute.isLifted);
    assign<Mutes, "bySource">(tx, this, "bySource", new Map(this.bySource).set(source, mute));
  }
}
