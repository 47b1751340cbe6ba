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

export function describeFindings(findings: Finding[]): string[] {
  const width = Math.max(...findings.map(({ check }) => check.length));
  return findings.flatMap(({ check, level, detail, fix }) => [
    `${level.padEnd(4)}  ${check.padEnd(width)}  ${detail}`,
    ...(fix ? [`${" ".repeat(width + 8)}→ ${fix}`] : []),
  ]);
}
