import { parsePatch, type StructuredPatch } from "diff";

export interface Row {
  kind: "added" | "removed" | "same" | "note";
  /** In the old file for a removed line, and otherwise in the new one. */
  number?: number;
  text: string;
}

const KINDS: Record<string, Row["kind"]> = { "+": "added", "-": "removed", "\\": "note" };
const MODES: Record<string, string> = {
  100644: "file",
  100755: "executable file",
  120000: "symbolic link",
  160000: "submodule",
};

/** The rows that show git's patch of one path. */
export function rowsOf(patch: string, path: string): Row[] {
  try {
    // Where a folder has taken a file's place, git adds the files in it, which are listed by themselves.
    return parsePatch(patch)
      .filter(
        ({ oldFileName, newFileName }) => ![oldFileName, newFileName].some((name) => name?.startsWith(`${path}/`, 2)),
      )
      .flatMap(rowsOfFile);
  } catch {
    // Masking a secret of several lines leaves a hunk shorter than its header says.
    return patch
      .split("\n")
      .map((text) => ({ kind: KINDS[text.charAt(0)] ?? "same", text: text.replace(/^[-+ ]/, "") }));
  }
}

function rowsOfFile({ hunks, isBinary, isCreate, isDelete, oldMode = "", newMode = "" }: StructuredPatch): Row[] {
  const [before, after] = [MODES[oldMode] ?? "file", MODES[newMode] ?? "file"];
  const notes = [
    isCreate ? `New ${after}` : isDelete ? `Deleted ${before}` : before !== after && `From ${before} to ${after}`,
    isBinary && "It is binary, so no diff shows it",
  ];
  const rows = notes.flatMap((text): Row[] => (text ? [{ kind: "note", text }] : []));
  for (let { oldStart: old, newStart: now, lines } of hunks) {
    if (now > 1) rows.push({ kind: "note", text: `From line ${now}` });
    for (const line of lines) {
      const kind = KINDS[line.charAt(0)] ?? "same";
      rows.push({ kind, number: kind === "note" ? undefined : kind === "removed" ? old : now, text: line.slice(1) });
      if (kind === "same" || kind === "removed") old++;
      if (kind === "same" || kind === "added") now++;
    }
  }
  return rows;
}
