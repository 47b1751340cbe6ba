import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rowsOf } from "../../../web/views/changes/rows.ts";
import { commit, git } from "../../support/git.ts";
import { tempFolder } from "../../support/world.ts";

test("each kind of edit that git reports becomes rows", () => {
  const folder = tempFolder();
  git(folder, "init", "-q");
  commit(folder, { run: "x\n", link: "x\n", "ü p": "x\n", "q.sql": "-- a\nb\n", image: "\0a" });
  chmodSync(join(folder, "run"), 0o755);
  for (const name of ["link", "ü p"]) rmSync(join(folder, name));
  symlinkSync("run", join(folder, "link"));
  commit(folder, { "ü p/inner": "y\n", "q.sql": "++ a\nb", image: "\0b", empty: "" });
  const shown = (path) =>
    rowsOf(`${git(folder, "diff-tree", "-r", "--patch", "HEAD~", "HEAD", "--", path)}\n`, path).map(
      ({ kind, number, text }) => (kind === "note" ? text.trim() : `${kind} ${number} ${text}`),
    );
  const noNewline = "No newline at end of file";
  expect(["run", "link", "ü p", "q.sql", "image", "empty"].map(shown)).toEqual([
    ["From file to executable file"],
    ["Deleted file", "removed 1 x", "New symbolic link", "added 1 run", noNewline],
    ["Deleted file", "removed 1 x"],
    ["removed 1 -- a", "removed 2 b", "added 1 ++ a", "added 2 b", noNewline],
    ["It is binary, so no diff shows it"],
    ["New file"],
  ]);
});

test("a hunk that masking has shortened is still shown", () => {
  const rows = rowsOf("--- a/k\n+++ b/k\n@@ -0,0 +1,9 @@\n+[REDACTED]\n+after\n", "k");
  expect(rows).toContainEqual({ kind: "added", text: "after" });
});
