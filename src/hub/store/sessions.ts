import type { Database } from "./database.ts";

export interface SessionRow {
  id: string;
  name: string;
  pid: number;
  project: string;
  listening: boolean;
  confirmed: boolean;
}

/** Sessions are stored so that, after a restart, the hub knows whom to wait for. */
export class SessionTable {
  constructor(private readonly db: Database) {}

  save({ id, name, pid, project, listening, confirmed }: SessionRow): void {
    this.db.run("replace into sessions values (?, ?, ?, ?, ?, ?)", id, name, pid, project, +listening, +confirmed);
  }

  all(): SessionRow[] {
    return this.db
      .all<SessionRow>("select id, name, pid, project, listening, confirmed from sessions")
      .map((row) => ({ ...row, listening: Boolean(row.listening), confirmed: Boolean(row.confirmed) }));
  }

  remove(id: string): void {
    this.db.run("delete from sessions where id = ?", id);
  }
}
