import { appendFileSync, renameSync, statSync } from "node:fs";
import { MIB, messageOf } from "../../base/index.ts";

/** Each takes a message or an error, and what it is about, such as `{ source: "tg" }`. */
export type Log = Record<"info" | "warn" | "error", (what: unknown, about?: Record<string, string>) => void>;

const MAX_LOG_BYTES = 5 * MIB;

/** Logs JSON lines to `path`, and keeps one older file beside it. */
export function openLog(path: string, mask: (text: string) => string): Log {
  const write = (level: number, what: unknown, about?: Record<string, string>): void => {
    const stack = what instanceof Error && what.stack ? mask(what.stack) : undefined;
    const line = JSON.stringify({ level, time: new Date(), ...about, msg: mask(messageOf(what)), stack });
    try {
      appendFileSync(path, `${line}\n`, { mode: 0o600 });
      if (statSync(path).size > MAX_LOG_BYTES) renameSync(path, `${path}.1`);
    } catch {
      // A full disk must not stop the hub, and there is nowhere left to say so.
    }
  };
  // The numbers are those that common log viewers know.
  return { info: write.bind(null, 30), warn: write.bind(null, 40), error: write.bind(null, 50) };
}
