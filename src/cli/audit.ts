import { readableDetail } from "../hub/approvals/prompt-text.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub } from "./client.ts";
import { type JsonOption, report, table } from "./output.ts";

export async function audit(options: JsonOption & { limit?: number; search?: string }): Promise<void> {
  const entries = (await callHub("audit", { limit: options.limit ?? 100, search: options.search })).reverse();
  const asRecorded = entries.map(({ request: _, ...entry }) => entry);
  report(options, asRecorded, () =>
    entries.length > 0
      ? table(entries.map((each) => [each.at, each.kind, excerpt(each.who, 60), excerpt(readableDetail(each), 600)]))
      : [options.search ? "No entry holds that." : "Nothing yet."],
  );
}
