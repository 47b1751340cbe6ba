import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type Sqlite from "libsql";
import type AsyncSqlite from "libsql/promise";
import { messageOf, unavailable } from "../../base/index.ts";

const SYNC_EVERY_MS = 10;

export type Connection = Sqlite.Database;

export function openSqlite(path: string, mode: "read" | "write" = "write"): Connection {
  const Driver = loadDriver<typeof Sqlite>("libsql");
  return new Driver(mode === "read" ? readOnly(path) : path);
}

/** Writes a consistent copy of a database to a new file. A hub can go on writing to the original meanwhile. */
export async function snapshot(database: string, to: string): Promise<void> {
  const Driver = loadDriver<typeof AsyncSqlite>("libsql/promise");
  const connection = new Driver(readOnly(database), {});
  const copy = await open(to, "wx", 0o600);
  try {
    const copied = connection
      .exec(`pragma busy_timeout = 10000; vacuum into '${to.replaceAll("'", "''")}'`)
      .then(() => true);
    // One large sync at the end would hold up the hub's own, where both are on one disk.
    while (!(await Promise.race([copied, delay(SYNC_EVERY_MS, false)]))) await copy.datasync();
    await copy.sync();
  } finally {
    connection.close();
    await copy.close();
  }
}

/** The driver is native code. It loads on first use, so that a failure can be explained and stops only what needs it. */
function loadDriver<Driver>(name: "libsql" | "libsql/promise"): Driver {
  try {
    return createRequire(import.meta.url)(name);
  } catch (error) {
    throw unavailable(describeLoadFailure(error, process.platform, process.arch));
  }
}

const readOnly = (path: string): string => `${pathToFileURL(path).href}?mode=ro`;

export function describeLoadFailure(error: unknown, platform: string, arch: string): string {
  const fix =
    platform === "win32" && arch !== "x64"
      ? "On Windows it exists only for x64. Install the x64 build of Node, then install Switchboard again with it"
      : "Install Switchboard again with this Node, and with optional dependencies";
  return (
    `The database driver, libsql, cannot be loaded on ${platform}-${arch} (${messageOf(error).split("\n")[0]}). ` +
    `${fix}: npm install --global --include=optional switchboard-channel`
  );
}

export function readPragma(connection: Connection, name: string): number {
  return Number((connection.prepare(`pragma ${name}`).get() as Record<string, number>)[name]);
}
