import { createReadStream, readFileSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { wholeNumber } from "../base/fields.ts";
import { validate } from "../base/index.ts";
import type { ControlApi } from "../hub/api/control.ts";
import { listFiles } from "../hub/runs/change-line.ts";
import type { ParamsOf } from "../link/peer.ts";
import { callHub } from "./client.ts";
import { describeAge, type JsonOption, type ListOptions, listing, print, report } from "./output.ts";

type Action = ParamsOf<ControlApi["actOnChange"]>["action"];

const idOf = (given: string): number =>
  validate(wholeNumber(1), given, "A change's id is the number that `switchboard changes` shows");

export async function list(options: ListOptions): Promise<void> {
  const limit = options.limit ?? (options.json ? 100_000 : 50);
  report(options, await callHub("listChanges", { limit }), (changes) => {
    const rows = changes.map((change) => [
      String(change.id),
      change.state,
      change.project,
      change.chat ?? change.about ?? "an event",
      describeAge(change.updatedAt),
      `+${change.added} -${change.removed}`,
      listFiles(change.files),
      change.url ?? change.branch ?? "",
    ]);
    const heading = ["ID", "STATE", "PROJECT", "FOR", "AGE", "LINES", "FILES", "PUBLISHED"];
    return listing(rows, "No changes. One appears when Claude edits a file in a workspace.", heading);
  });
}

export async function diff(given: string): Promise<void> {
  const path = await callHub("writePatch", { id: idOf(given) });
  try {
    // Into a pipe go the very bytes. A terminal must not be driven by what Claude wrote.
    if (process.stdout.isTTY) print(readFileSync(path, "utf8").trimEnd());
    else await pipeline(createReadStream(path), process.stdout, { end: false });
  } finally {
    rmSync(path, { force: true });
  }
}

export async function act(action: Action, given: string, options: JsonOption & { title?: string }): Promise<void> {
  const result = await callHub("actOnChange", { id: idOf(given), action, title: options.title });
  report(options, result, ({ text }) => [text]);
}
