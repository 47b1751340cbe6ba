import { count } from "../base/units.ts";
import { callHub } from "./client.ts";
import { type JsonOption, print, report } from "./output.ts";

export async function list(options: JsonOption): Promise<void> {
  report(options, await callHub("listApprovals", {}), ({ prompts, remembered }) => [
    ...listUnder("Open prompts", prompts),
    ...listUnder("Remembered approvals", remembered),
  ]);
}

function listUnder(heading: string, rows: { line: string }[]): string[] {
  return rows.length > 0 ? [`${heading}:`, ...rows.map(({ line }) => `  ${line}`)] : [`${heading}: none`];
}

export async function forget(id?: string): Promise<void> {
  const { forgotten } = await callHub("forgetApprovals", { id });
  print(`Forgot ${count(forgotten, "remembered approval")}.`);
}
