import { oneOf } from "../base/fields.ts";
import { count, validate } from "../base/index.ts";
import { readableDetail } from "../hub/approvals/prompt-text.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub } from "./client.ts";
import { type JsonOption, type ListOptions, listing, print, report } from "./output.ts";

/** What approvers are asked and told, and the record of what they said. */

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

export async function away(given: string, options: JsonOption): Promise<void> {
  const isAway = validate(oneOf("on", "off"), given, "away") === "on";
  const message = await callHub("setAway", { away: isAway });
  report(options, { away: isAway, message }, () => [message]);
}

export async function audit(options: ListOptions & { search?: string }): Promise<void> {
  const entries = (await callHub("audit", { limit: options.limit ?? 100, search: options.search })).reverse();
  const asRecorded = entries.map(({ request: _, ...entry }) => entry);
  report(options, asRecorded, () => {
    const rows = entries.map((each) => [each.at, each.kind, excerpt(each.who, 60), excerpt(readableDetail(each), 600)]);
    return listing(rows, options.search ? "No entry holds that." : "Nothing yet.");
  });
}
