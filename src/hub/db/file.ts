import { renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import type Sqlite from "libsql";
import { messageOf, obtain, type Refusal, SECOND, syncToDisk, unavailable } from "../../base/index.ts";
import { FileIdentity } from "./identity.ts";
import { openMigrated } from "./open.ts";
import { type Connection, readPragma } from "./sqlite.ts";

const RETRY_MS = 5 * SECOND;
/** 1 MiB, which takes a few milliseconds. */
const PAGES_AT_ONCE = 256;

/** The open database file. It saves what it can when the file is deleted or replaced. */
export class DatabaseFile {
  connection: Connection;
  #identity: FileIdentity;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #refusal?: { error: Refusal; until: number };

  constructor(
    private readonly path: string,
    private readonly onPutBack: (notice: string) => void,
  ) {
    this.connection = openMigrated(path);
    this.#identity = new FileIdentity(this.connection, path);
  }

  prepared(sql: string): Sqlite.Statement {
    return obtain(this.#statements, sql, () => this.connection.prepare(sql));
  }

  /** Throws a Refusal unless what is written now would be found by the next hub. */
  ensureInPlace(): void {
    if (this.#refusal && performance.now() < this.#refusal.until) throw this.#refusal.error;
    const change = this.#identity.check();
    if (!change) return;
    if (!this.#identity.hasOurFolder())
      this.#refuse(`${dirname(this.path)} was deleted or moved, so nothing new can be stored.`, RETRY_MS);
    if (change === "replaced") this.#refuse(this.#setAside(), Infinity);
    try {
      this.#putBack();
    } catch (error) {
      this.#refuse(
        `${this.path} was deleted, and cannot be written again (${messageOf(error)}). ` +
          "Do not stop the hub, which has the only copy. Check that the disk has space and is writable.",
        RETRY_MS,
      );
    }
  }

  /** Gives a few unused pages back to the file system. Returns whether there are more. */
  shrink(): boolean {
    this.ensureInPlace();
    const before = readPragma(this.connection, "freelist_count");
    if (before < PAGES_AT_ONCE) return false;
    this.connection.exec(`pragma incremental_vacuum(${PAGES_AT_ONCE}); pragma wal_checkpoint(passive)`);
    return readPragma(this.connection, "freelist_count") < before;
  }

  /** Leaves everything in the one file. The driver's own close does not, while any statement is prepared. */
  close(): void {
    // This is the last chance to save a deleted file, so it is tried whenever the last try was.
    if (this.#refusal?.until !== Infinity) this.#refusal = undefined;
    try {
      this.ensureInPlace();
      this.connection.exec("pragma wal_checkpoint(truncate)");
    } finally {
      this.connection.close();
      this.#identity.close();
    }
  }

  #refuse(message: string, ms: number): never {
    this.#refusal = { error: unavailable(message), until: performance.now() + ms };
    throw this.#refusal.error;
  }

  /** The connection can still read all of a deleted file. */
  #putBack(): void {
    const copy = this.#saveCopy();
    for (const suffix of ["-wal", "-shm"]) rmSync(this.path + suffix, { force: true });
    renameSync(copy, this.path);
    syncToDisk(dirname(this.path));
    const connection = openMigrated(this.path);
    const identity = new FileIdentity(connection, this.path);
    this.connection.close();
    this.#identity.close();
    this.connection = connection;
    this.#identity = identity;
    this.#statements.clear();
    this.onPutBack(
      `${this.path} or its -wal file was deleted while the hub ran. The hub wrote it again, and nothing was lost. ` +
        "To start anew, run `switchboard stop` first. To clear this, run: switchboard restart",
    );
  }

  /** Leaves the new file as it is. Returns what to tell the owner. */
  #setAside(): string {
    let saved: string;
    try {
      saved = `What the hub could still read of its own is saved in ${this.#saveCopy()}.`;
    } catch (error) {
      saved = `What the hub had could not be saved (${messageOf(error)}).`;
    }
    if (this.#identity.hasOurLog()) {
      // The next hub would apply our log to the new file, and so damage it.
      renameSync(`${this.path}-wal`, `${this.#rescuePath()}.old-wal`);
      rmSync(`${this.path}-shm`, { force: true });
    }
    return (
      `${this.path} was replaced while the hub ran, so nothing new can be stored. ${saved} ` +
      "To use the new file, run: switchboard restart"
    );
  }

  #saveCopy(): string {
    const copy = this.#rescuePath();
    try {
      this.connection.prepare("vacuum into ?").run([copy]);
      syncToDisk(copy);
      return copy;
    } catch (error) {
      rmSync(copy, { force: true });
      throw error;
    }
  }

  #rescuePath(): string {
    return `${this.path}.rescued-${new Date().toJSON().replace(/\D/g, "")}`;
  }
}
