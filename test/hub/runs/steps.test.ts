import { expect, test } from "vitest";
import { DAY } from "../../../src/base/units.ts";
import { startBench } from "../../support/in-process.ts";

test("a long run keeps its first and latest steps, in short, until it is pruned", async () => {
  const bench = await startBench();
  const { db, runs } = bench.hub;
  const by = { id: "s", name: "app", project: "/app" };
  const { id } = await db.write((tx) => {
    const run = runs.table.insert(tx, { by, subject: "long" }, {});
    for (let n = 1; n <= 350; n++) {
      runs.steps.begin(tx, run.id, { id: `c${n}`, tool: "Bash", input: { command: "x ".repeat(5000) } });
      runs.steps.end(tx, run.id, { id: `c${n}`, result: `first ${"y ".repeat(50_000)} 3 failed`, isError: true });
    }
    runs.table.end(tx, run, "done");
    return run;
  });
  const { steps } = await bench.control("showRun", { id });
  expect([steps.length, steps[99].n, steps[100].n, steps[299].n]).toEqual([300, 100, 151, 350]);
  expect(steps[0].result).toMatch(/^first .{1,420} 3 failed$/);
  expect(steps[0].input.length).toBeLessThan(210);
  for (let i = 0; i < 3; i++) await bench.pass(100 * DAY).then(bench.hub.pruneOld);
  expect(runs.steps.of(id).length).toBe(0);
});
