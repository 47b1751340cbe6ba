import { appendFileSync, renameSync, statSync } from "node:fs";
import { type Logger, pino } from "pino";
import { MIB } from "../base/units.ts";

export type Log = Pick<Logger, "info" | "warn" | "error">;

const MAX_LOG_BYTES = 5 * MIB;

/** Logs JSON lines to `path`, and keeps one older file beside it. */
export function openLog(path: string, mask: (text: string) => string): Log {
  const append = (line: string): void => {
    try {
      appendFileSync(path, mask(line), { mode: 0o600 });
      if (statSync(path).size > MAX_LOG_BYTES) renameSync(path, `${path}.1`);
    } catch {
      // A full disk must not stop the hub, and there is nowhere left to say so.
    }
  };
  return pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime }, { write: append });
}
