import { sameName } from "../../base/index.ts";
import { type Database, Table, type Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";
import { can, Session, type SessionRow } from "./session.ts";

/** The sessions that are running, or that may yet come back after a restart of the hub. */
export class Registry {
  /** A listener runs in the transaction that records a session's end. */
  readonly onEnd = new Set<(tx: Tx, session: Session) => void>();
  readonly #sessions = new Map<string, Session>();
  /** A row outlasts its process, so that what a session did can still be traced to its name and folder. */
  readonly #table: Table<SessionRow>;
  /** Sessions that have gone, until their end is stored. On a full disk that can take a while. */
  readonly #gone = new Set<Session>();

  constructor(private readonly db: Database) {
    this.#table = new Table(db, "sessions", { flag: ["listening", "confirmed"] });
    for (const row of this.#table.select("where ended_at is null")) this.#sessions.set(row.id, new Session(row));
  }

  get all(): Session[] {
    return [...this.#sessions.values()];
  }

  get listeners(): Session[] {
    return this.all.filter((session) => session.listening);
  }

  get(id: string): Session | undefined {
    return this.#sessions.get(id);
  }

  hostedIn(folder: string): Session[] {
    return this.all.filter((session) => can(session).resumes && session.project === folder);
  }

  /** What the hosted sessions of a project's folder are doing. */
  activityIn(folder: string): "asleep" | "awake" | "working" {
    const running = this.hostedIn(folder);
    return running.some(({ busy }) => busy) ? "working" : running.length > 0 ? "awake" : "asleep";
  }

  /** Also for a session that has ended. */
  refOf(id: string): SessionRef | undefined {
    const row = this.get(id) ?? this.#table.get(id);
    return row && new Session(row).ref;
  }

  /** Adds a session, or stores what has changed about one. */
  save(tx: Tx, session: Session): void {
    if (!this.#sessions.has(session.id)) {
      this.#sessions.set(session.id, session);
      tx.onRollback(() => this.#sessions.delete(session.id));
    }
    this.#table.insert(tx, session);
  }

  /** Takes effect at once, whether or not anything can be stored. */
  remove(session: Session): void {
    session.driver = undefined;
    if (this.get(session.id) !== session) return;
    this.#sessions.delete(session.id);
    this.#gone.add(session);
    this.db.writeLater((tx) => this.recordEnds(tx));
  }

  recordEnds(tx: Tx): void {
    for (const session of this.#gone) {
      this.#gone.delete(session);
      tx.onRollback(() => this.#gone.add(session));
      tx.run("update sessions set ended_at = ? where id = ?", tx.now(), session.id);
      for (const listener of this.onEnd) listener(tx, session);
    }
  }

  /** `name`, numbered if taken. A listener competes only with listeners, so a brief `claude -p` cannot take its name. */
  freeName(name: string, isListening: boolean): string {
    const rivals = isListening ? this.listeners : this.all.filter((session) => can(session).hasTerminal);
    for (let n = 1; ; n++) {
      const candidate = n === 1 ? name : `${name}-${n}`;
      if (!rivals.some((session) => sameName(session.name, candidate))) return candidate;
    }
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from sessions where ended_at < ?", before);
  }
}
