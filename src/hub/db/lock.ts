import { codeOf } from "../../base/index.ts";
import { openSqlite } from "./sqlite.ts";

/** Takes a lock that the operating system frees when this process ends. Returns its release, or undefined if taken. */
export function takeLock(path: string): (() => void) | undefined {
  const file = openSqlite(path);
  try {
    // With no journal this writes nothing, so it works on a full disk.
    file.exec("pragma journal_mode = off; begin exclusive");
    return () => {
      file.exec("rollback");
      file.close();
    };
  } catch (error) {
    file.close();
    if (codeOf(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

export function isLocked(path: string): boolean {
  const unlock = takeLock(path);
  unlock?.();
  return !unlock;
}
