import type { ComponentChild, JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { count } from "../../../src/base/units.ts";
import { type Row, rowsOf } from "./rows.ts";

/** Drawing more in one go, or colouring more, would hold up the page. */
export const LINES_AT_ONCE = 400;
const MAX_LINE = 1000;
const MAX_COLOURED = 40_000;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

export function Patch({ text, path }: { text: string; path: string }): JSX.Element {
  const parts = useMemo(() => {
    const rows = rowsOf(text, path);
    return Array.from({ length: Math.ceil(rows.length / LINES_AT_ONCE) }, (_, i) =>
      rows.slice(i * LINES_AT_ONCE, (i + 1) * LINES_AT_ONCE),
    );
  }, [text, path]);
  const [shown, setShown] = useState(1);
  const left = parts.slice(shown).reduce((sum, rows) => sum + rows.length, 0);
  return (
    <>
      {parts.slice(0, shown).map((rows, i) => (
        <Lines key={i} rows={rows} language={path.split(".").at(-1) ?? ""} />
      ))}
      {left > 0 && (
        <button type="button" class="quiet wide" onClick={() => setShown(shown + 1)}>
          Show more ({count(left, "line")} left)
        </button>
      )}
    </>
  );
}

function Lines({ rows, language }: { rows: Row[]; language: string }): JSX.Element {
  const [coloured, setColoured] = useState<Map<Row, ComponentChild>>();
  useEffect(() => {
    if (rows.reduce((sum, { text }) => sum + text.length, 0) > MAX_COLOURED) return;
    // If the highlighter cannot be loaded, the code stays plain.
    import("../../parts/highlight.tsx").then(
      ({ highlightLines }) => {
        const found = new Map<Row, ComponentChild>();
        // Each side of each hunk is coloured as one text, since a comment or a string may span lines.
        for (const side of sidesOf(rows)) {
          const lines = highlightLines(side.map(({ text }) => text).join("\n"), language);
          for (const [i, row] of side.entries()) found.set(row, lines[i]);
        }
        setColoured(found);
      },
      () => {},
    );
  }, [rows, language]);
  return (
    <div class="diff">
      {rows.map((row, i) => (
        <div key={i} class={row.kind}>
          <span class="number">{row.number}</span>
          <span class="sign">{SIGNS[row.kind]}</span>
          <span>{row.text.length > MAX_LINE ? <LongLine text={row.text} /> : (coloured?.get(row) ?? row.text)}</span>
        </div>
      ))}
    </div>
  );
}

function sidesOf(rows: Row[]): Row[][] {
  const hunks: Row[][] = [[]];
  for (const row of rows)
    if (row.kind === "note") hunks.push([]);
    else hunks.at(-1)?.push(row);
  return hunks.flatMap((hunk) => ["added", "removed"].map((other) => hunk.filter(({ kind }) => kind !== other)));
}

function LongLine({ text }: { text: string }): JSX.Element {
  const [length, setLength] = useState(MAX_LINE);
  return (
    <>
      {text.slice(0, length)}
      {text.length > length && (
        <button type="button" class="quiet" onClick={() => setLength(length * 10)}>
          Show more ({count(text.length - length, "character")} left)
        </button>
      )}
    </>
  );
}
