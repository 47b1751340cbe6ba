/** The hunk of a file's diff that holds a line, down to that line, as other forges give it. "" if none does. */
export function hunkAt(diff: string, line: number, side: "old" | "new"): string {
  for (const hunk of diff.split(/^(?=@@ )/m)) {
    const lines = hunk.split("\n");
    let at = Number(/^@@ -(?<old>\d+)\S* \+(?<new>\d+)/.exec(hunk)?.groups?.[side]);
    const end = lines.findIndex((text) => (side === "new" ? /^[ +]/ : /^[ -]/).test(text) && at++ === line);
    if (end > 0) return lines.slice(0, end + 1).join("\n");
  }
  return "";
}
