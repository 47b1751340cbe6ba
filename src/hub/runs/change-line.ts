import { count } from "../../base/index.ts";
import type { ChangedFile } from "../../git/snapshots.ts";
import { excerpt } from "../../protocol/event.ts";
import { revealHidden } from "../../protocol/permission.ts";

const NAMED_FILES = 3;

/** As much of a change as fits on one line. */
export interface ChangeSummary {
  id: number;
  fileCount: number;
  firstFiles: string[];
  added: number;
  removed: number;
}

export function summaryOf({ id, files }: { id: number; files: ChangedFile[] }, named = NAMED_FILES): ChangeSummary {
  const sum = (field: "added" | "removed"): number => files.reduce((total, file) => total + file[field], 0);
  const firstFiles = files.slice(0, named).map(({ path }) => path);
  return { id, fileCount: files.length, firstFiles, added: sum("added"), removed: sum("removed") };
}

/** A name may hold anything, so it is made to fit on a line. */
export function listFiles(paths: readonly string[], named = NAMED_FILES, total = paths.length): string {
  const names = paths.slice(0, named).map((path) => excerpt(revealHidden(path), 120));
  return `${names.join(", ")}${total > names.length ? ` and ${total - names.length} more` : ""}`;
}

export function describeFiles({ fileCount, firstFiles, added, removed }: ChangeSummary): string {
  return `${count(fileCount, "file")} (${listFiles(firstFiles, firstFiles.length, fileCount)}), +${added} -${removed}`;
}

/** The line that ends an answer or a report. */
export function changeLine(change: ChangeSummary): string {
  return `Changed ${describeFiles(change)}. To see it: /diff ${change.id}, or switchboard changes diff ${change.id}`;
}
