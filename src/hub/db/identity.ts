import { randomInt } from "node:crypto";
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Connection } from "./sqlite.ts";

/** Where SQLite keeps `application_id` in the file's header. */
const MARK_OFFSET = 68;

/**
 * Tells whether the files at a path are still those that a connection writes to. SQLite itself goes on writing to a
 * file that has been deleted, and reports success.
 *
 * A file that was copied over in place keeps its inode, so each connection also puts a random mark in the header.
 */
export class FileIdentity {
  readonly #log: string;
  readonly #descriptor: number;
  readonly #header = Buffer.alloc(4);
  readonly #marks = [randomInt(1, 2 ** 31)];
  readonly #inodes: { file?: number; log?: number; folder?: number };
  readonly #folderDescriptor?: number;

  constructor(
    connection: Connection,
    private readonly path: string,
  ) {
    try {
      connection.exec(`pragma application_id = ${this.#marks[0]}; pragma wal_checkpoint(truncate)`);
    } catch {
      // On a full disk the previous mark stays.
    }
    this.#log = `${path}-wal`;
    this.#descriptor = openSync(path, "r");
    // While it is open, a new folder cannot be given its inode.
    if (process.platform !== "win32") this.#folderDescriptor = openSync(dirname(path), "r");
    this.#marks.push(this.#readMark() ?? 0);
    this.#inodes = { file: inodeOf(path), log: inodeOf(this.#log), folder: inodeOf(dirname(path)) };
  }

  /** What has happened to the files, if anything. It runs before every transaction, so it must stay cheap. */
  check(): "deleted" | "replaced" | undefined {
    const inode = inodeOf(this.path);
    if (inode === undefined) return "deleted";
    if (inode !== this.#inodes.file || !this.#marks.includes(this.#readMark() ?? -1)) return "replaced";
    return this.hasOurLog() ? undefined : "deleted";
  }

  hasOurLog(): boolean {
    return inodeOf(this.#log) === this.#inodes.log;
  }

  hasOurFolder(): boolean {
    return inodeOf(dirname(this.path)) === this.#inodes.folder;
  }

  /** Call it only when the connection's work is over: closing any descriptor of a file drops the process's locks on it. */
  close(): void {
    closeSync(this.#descriptor);
    if (this.#folderDescriptor !== undefined) closeSync(this.#folderDescriptor);
  }

  #readMark(): number | undefined {
    return readSync(this.#descriptor, this.#header, 0, 4, MARK_OFFSET) === 4 ? this.#header.readInt32BE() : undefined;
  }
}

export const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
