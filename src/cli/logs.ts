import { closeSync, existsSync, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { joinLines, jsonOrText, readText } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { print } from "./output.ts";

const POLL_MS = 200;
const LEVELS: Record<number, string> = { 30: "info", 40: "warn", 50: "error" };
const entrySchema = z
  .object({ level: z.number(), time: z.string(), msg: z.string(), stack: z.string().optional() })
  .catchall(z.string());

/** Reads the files themselves, as the log is wanted most when the hub does not start. */
export async function logs({ limit = 100, follow }: { limit?: number; follow?: boolean }): Promise<void> {
  const { log } = findHome();
  const readNew = follower(log);
  const lines = [...(readText(`${log}.1`) ?? "").split("\n"), ...readNew()].filter(Boolean);
  if (lines.length === 0) console.error(`Nothing has been logged yet in ${log}`);
  for (const line of lines.slice(-limit)) print(describe(line));
  while (follow) {
    await delay(POLL_MS);
    for (const line of readNew().filter(Boolean)) print(describe(line));
  }
}

/** Each call gives the whole lines that are new. The file stays open, so its end is read even after it is rotated. */
function follower(path: string): () => string[] {
  let file: number | undefined;
  let unfinished = Buffer.alloc(0);
  return function readNew(): string[] {
    file ??= existsSync(path) ? openSync(path, "r") : undefined;
    if (file === undefined) return [];
    const isRotated = statSync(path, { throwIfNoEntry: false })?.ino !== fstatSync(file).ino;
    const bytes = Buffer.concat([unfinished, readFileSync(file)]);
    const end = isRotated ? bytes.length : bytes.lastIndexOf("\n") + 1;
    unfinished = bytes.subarray(end);
    const lines = bytes.toString("utf8", 0, end).split("\n");
    if (!isRotated) return lines;
    closeSync(file);
    file = undefined;
    return [...lines, ...readNew()];
  };
}

/** An entry's later lines are indented, so that no text can forge an entry. */
function describe(line: string): string {
  const entry = entrySchema.safeParse(jsonOrText(line)).data;
  if (!entry) return `  ${line}`;
  const { level, time, msg, stack, ...about } = entry;
  const topics = Object.entries(about).map(([key, value]) => `[${key} ${value}] `);
  const text = stack?.includes(msg) ? stack : joinLines([msg, stack]);
  const whole = `${time} ${(LEVELS[level] ?? "").padEnd(5)} ${topics.join("")}${text}`;
  return whole.replace(/\r?\n|[\u2028\u2029]/g, "\n  ");
}
