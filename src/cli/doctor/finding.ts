import { type JsonOption, report } from "../output.ts";

export interface Finding {
  check: string;
  level: "ok" | "warn" | "fail";
  detail: string;
  /** What to do, unless all is well. */
  fix?: string;
}

export const ok = (check: string, detail: string): Finding => ({ check, level: "ok", detail });
export const warn = (check: string, detail: string, fix: string): Finding => ({ check, level: "warn", detail, fix });
export const fail = (check: string, detail: string, fix: string): Finding => ({ check, level: "fail", detail, fix });

/** Prints them, and has the command exit with 1 if any has failed. */
export function reportFindings(options: JsonOption, findings: Finding[]): void {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const lines = findings.flatMap(({ check, level, detail, fix }) => [
    `${level.padEnd(4)}  ${check.padEnd(width)}  ${detail}`,
    fix && `${" ".repeat(width + 8)}→ ${fix}`,
  ]);
  report(options, findings, () => lines);
  if (findings.some(({ level }) => level === "fail")) process.exitCode = 1;
}
