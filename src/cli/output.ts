import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { describeDuration } from "../base/index.ts";
import { shellWord } from "../base/process.ts";

export interface JsonOption {
  json?: boolean;
}

export type ListOptions = JsonOption & { limit?: number };

const CONTROLS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

type Lines = readonly (string | undefined | false)[];

/** Prints lines. Control characters, which could drive the terminal, are shown as escapes. */
export function print(...lines: Lines): void {
  const given = lines.filter((line) => typeof line === "string");
  if (given.length === 0) return;
  const text = given.join("\n").replace(/\r\n/g, "\n");
  console.log(text.replace(CONTROLS, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`));
}

/** Prints `value` as JSON if that was asked for, and otherwise as `describe` words it. */
export function report<Value>({ json }: JsonOption, value: Value, describe: (value: Value) => Lines): void {
  if (json) console.log(JSON.stringify(value, null, 2));
  else print(...describe(value));
}

/** Lines of aligned columns. A line break in a cell is shown as an escape, so that no text can forge a row. */
export function table(cells: string[][]): string[] {
  const rows = cells.map((row) => row.map((cell) => cell.replace(/\r?\n|[\u2028\u2029]/g, "\\n")));
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(cell.length, widths[i] ?? 0);
  const padded = rows.map((row) => row.map((cell, i) => cell.padEnd(widths[i] ?? 0)));
  return padded.map((row) => row.join("  ").trimEnd());
}

/** A table of the rows, or `ifEmpty` if there are none. */
export function listing(rows: string[][], ifEmpty: string, heading?: string[]): string[] {
  return rows.length > 0 ? table(heading ? [heading, ...rows] : rows) : [ifEmpty];
}

export const describeAge = (time: string): string => describeDuration(Date.now() - Date.parse(time));

/** Lines to paste, for a sender with this token. */
export function curlLines(url: string, token: string): string {
  const header = `-H ${shellWord(`X-Sender: ${token}`)}`;
  return `  curl -N ${header} ${url}/events\n  curl -d 'list the files' ${header} ${url}`;
}

export const isInteractive = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

/** Does not echo what is typed. */
export async function askSecret(question: string): Promise<string> {
  process.stdout.write(question);
  const answer = await ask("", new Writable({ write: (_chunk, _encoding, done) => done() }));
  process.stdout.write("\n");
  return answer;
}

export async function ask(question: string, output: Writable = process.stdout): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output, terminal: true });
  terminal.on("SIGINT", () => process.exit(130));
  try {
    return (await terminal.question(question)).trim();
  } finally {
    terminal.close();
  }
}

export async function confirm(question: string, byDefault: boolean): Promise<boolean> {
  const answer = await ask(`${question} ${byDefault ? "[Y/n]" : "[y/N]"} `);
  return answer ? /^y/i.test(answer) : byDefault;
}
