import { expect, test } from "vitest";
import { CheckWatch } from "../../../src/hub/hosting/check-watch.ts";

const CHECK = "npm test";
const begin =
  (id, command, { tool = "Bash", cwd = "/w", isAlone = true, ...input } = {}) =>
  (watch) =>
    watch.started(id, { tool, cwd, input: { command, ...input } }, "/w", isAlone);
const end =
  (id, output = "", isError = false) =>
  (watch) =>
    watch.ended(id, output, isError, true);
const run = (command, more) => [begin("a", command, more), end("a")];
const edit = run(undefined, { tool: "Edit" });

test.each([
  ["after the last edit", "passed", [edit, run(CHECK)]],
  ["with only reading since", "passed", [run(CHECK), begin("b", undefined, { tool: "Read" }), end("b")]],
  ["after a command with && and 2>&1", "passed", [run("a && b 2>&1"), run(CHECK)]],
  ["with an exit code", "failed", [begin("a", CHECK), end("a", "Exit code 1", true)]],
  ["before an edit", "unseen", [run(CHECK), edit]],
  ["before a command", "unseen", [run(CHECK), run("ls")]],
  ["with more on its line", "unseen", [run(`${CHECK} || true`)]],
  ["in another folder", "unseen", [run(CHECK, { cwd: "/w/sub" })]],
  ["in the background", "unseen", [run(CHECK, { run_in_background: true })]],
  ["and moved to the background", "unseen", [begin("a", CHECK), end("a", "Command was moved to the background")]],
  ["and refused", "unseen", [begin("a", CHECK), end("a", "Permission was denied.", true)]],
  ["beside background work", "unseen", [run(CHECK, { isAlone: false })]],
  ["after a detached command", "unseen", [run("watch-files &"), run(CHECK)]],
  ["beside an earlier call", "unseen", [begin("b", "make"), run(CHECK), end("b")]],
  ["beside a later call", "unseen", [begin("b", CHECK), edit, end("b")]],
  ["and not yet ended", "unseen", [begin("a", CHECK)]],
])("a check that is run %s is %s", (_, result, steps) => {
  const watch = new CheckWatch(CHECK);
  for (const step of steps.flat()) step(watch);
  expect(watch.take()).toEqual({ command: CHECK, result });
});
