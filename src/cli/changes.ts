import { createReadStream, readFileSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { wholeNumber } from "../base/fields.ts";
import { describeDuration } from "../base/units.ts";
import { validate } from "../base/validate.ts";
import type { ControlApi } from "../hub/api/control.ts";
import { listFiles } from "../hub/runs/change-line.ts";
import type { ParamsOf } from "../link/peer.ts";
import { callHub } from "./client.ts";
import { type JsonOption, print, report, table } from "./output.ts";

const idOf = (given: string): number =>
  validate(wholeNumber(1), given, "A change's id is the number that `switchboard changes` shows");

export async function list(options: JsonOption & { limit?: number }): Promise<void> {
  const limit = options.limit ?? (options.json ? 100_000 : 50);
  report(options, await callHub("listChanges", { limit }), (changes) => {
    if (changes.length === 0) return ["No changes. One appears when Claude edits a file in a workspace."];
    const rows = changes.map(
      ({ id, state, project, chat = "an event", updatedAt, added, removed, files, url, branch }) => [
        ...[String(id), state, project, chat, describeDuration(Date.now() - Date.parse(updatedAt))],
        ...[`+${added} -${removed}`, listFiles(files), url ?? branch ?? ""],
      ],
    );
    return table([["ID", "STATE", "PROJECT", "FOR", "AGE", "LINES", "FILES", "PUBLISHED"], ...rows]);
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

export async function act(
  action: ParamsOf<ControlApi["actOnChange"]>["action"],
  given: string,
  options: JsonOption & { title?: string },
): Promise<void> {
  report(options, await callHub("actOnChange", { id: idOf(given), action, title: options.title }), ({ text }) => [
    text,
  ]);
}
