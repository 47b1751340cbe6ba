import { rmSync, statSync } from "node:fs";
import { conflict, invalid, MIB, messageOf, unavailable } from "../../base/index.ts";
import { FORMAT_1 } from "./migrations/format-1.ts";
import { FORMAT_2 } from "./migrations/format-2.ts";
import { FORMAT_3 } from "./migrations/format-3.ts";
import { type Connection, openSqlite, readPragma } from "./sqlite.ts";

const RECOVERY = "Put a backup in its place, or move it away to start anew.";
/** Rewriting more than this would hold up a start for too long. */
const MAX_REWRITE_BYTES = 512 * MIB;
const INCREMENTAL = 2;

/** Opens the database and brings it to the latest version. One from a newer release is refused untouched. */
export function openMigrated(path: string, migrations = MIGRATIONS): Connection {
  const version = readVersion(path, migrations.length);
  const file = openSqlite(path);
  try {
    file.exec("pragma busy_timeout = 2000");
    // Pruning can then shrink the file a little at a time.
    if (version === undefined) file.exec("pragma auto_vacuum = incremental");
    file.exec("pragma journal_mode = wal");
  } catch (error) {
    // The next start would take an empty file for lost data.
    if (version === undefined) rmSync(path, { force: true });
    throw unavailable(`${path} cannot be written (${messageOf(error)}). Check that the disk has space.`);
  }
  // FULL syncs each commit, so that what was accepted survives a power cut. macOS needs fullfsync for that.
  file.exec("pragma synchronous = full; pragma fullfsync = on");
  // A checkpoint costs two syncs whatever its size.
  file.exec(`pragma wal_autocheckpoint = 4000; pragma journal_size_limit = ${32 * MIB}; pragma temp_store = file`);
  for (const [from, migration] of migrations.entries()) {
    if (from < (version ?? 0)) continue;
    file.transaction(() => file.exec(`${migration}; pragma user_version = ${from + 1}`))();
  }
  makeShrinkable(file);
  // Savepoints would otherwise spill to a file.
  file.exec("pragma temp_store = memory");
  return file;
}

/** The format of the database, or undefined if there is none. Refuses one that this release must not write to. */
export function readVersion(path: string, latest = MIGRATIONS.length): number | undefined {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return undefined;
  // SQLite would take it for a new database, and delete its write-ahead log.
  if (size === 0) throw invalid(`${path} is empty (0 bytes), so what it held is gone. ${RECOVERY}`);
  const file = openSqlite(path, "read");
  let version: number;
  try {
    version = readPragma(file, "user_version");
  } catch (error) {
    throw invalid(`${path} cannot be read (${messageOf(error)}). ${RECOVERY}`);
  } finally {
    file.close();
  }
  if (version <= latest) return version;
  throw conflict(
    `${path} was written by a newer Switchboard (format ${version}; this release reads up to ${latest}). ` +
      "It has not been changed. Upgrade with: npm install --global switchboard-channel",
  );
}

/** A file from the first release must be rewritten once before it can shrink. That is done before anyone is served. */
function makeShrinkable(file: Connection): void {
  if (readPragma(file, "auto_vacuum") === INCREMENTAL) return;
  const usedPages = readPragma(file, "page_count") - readPragma(file, "freelist_count");
  if (usedPages * readPragma(file, "page_size") > MAX_REWRITE_BYTES) return;
  try {
    file.exec("pragma auto_vacuum = incremental; vacuum");
  } catch {
    // The disk has no room for the copy. The file works as it is, and the next start tries again.
  }
}

/** Entry N takes a database from version N to N + 1. A released entry never changes: add another. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3];
