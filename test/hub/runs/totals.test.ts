import { cpSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR } from "../../../src/base/units.ts";
import { openSqlite } from "../../../src/hub/db/sqlite.ts";
import { RUN_OUTCOMES } from "../../../src/hub/runs/run-table.ts";
import { Metrics } from "../../../src/server/metrics.ts";
import { Bench, startBench } from "../../support/in-process.ts";

const dayOf = (time) => new Date(time).toLocaleDateString("sv");
const inOrder = (days) => days.toSorted((a, b) => `${a.day}${a.outcome}`.localeCompare(`${b.day}${b.outcome}`));

/** The totals, worked out from the runs themselves. */
function recount(table) {
  const days = {};
  for (const { endedAt, outcome, costUsd = 0 } of table.latest({ limit: 1000 }).filter((run) => run.outcome)) {
    const day = dayOf(endedAt);
    days[day + outcome] ??= { day, outcome, n: 0, costUsd: 0 };
    days[day + outcome].n++;
    days[day + outcome].costUsd += costUsd;
  }
  return inOrder(Object.values(days));
}

test("the runs of a format 2 home get their totals, and the source of their first event", async () => {
  const noon = new Date(2029, 11, 28, 12).getTime();
  let first: string;
  const bench = new Bench({}, (home) => {
    cpSync("test/fixtures/format-2", home.root, { recursive: true });
    const file = openSqlite(home.database);
    file.exec(`create temp table two as select id, seq from events order by seq limit 2;
      update events set source = iif(id = (select max(id) from two), 'larger', 'smaller') where id in (select id from two);
      update runs set cost_usd = 4, ended_at = ${noon};
      insert into runs select 100 + key, session, folder, body, value ->> 0, value ->> 1, ${noon}, ${noon} + (value ->> 2)
        from runs, json_each('[["done", 0.5, 0], ["done", 0.25, 1], ["done", null, ${DAY}], ["failed", 2, ${DAY}], [null, 8, null]]');
      insert into run_events (run, event_id) select 100, id from two;
      insert into run_events (run, event_id) values (101, 'pruned')`);
    ({ source: first } = file.prepare("select source from events order by seq limit 1").get());
    file.close();
  });
  onTestFinished(() => bench.close());
  const { table } = bench.hub.runs;
  expect(inOrder(await bench.control("runsByDay"))).toEqual([
    { day: "2029-12-28", outcome: "done", n: 2, costUsd: 0.75 },
    { day: "2029-12-28", outcome: "needs-human", n: 1, costUsd: 4 },
    { day: "2029-12-29", outcome: "done", n: 1, costUsd: 0 },
    { day: "2029-12-29", outcome: "failed", n: 1, costUsd: 2 },
  ]);
  expect([table.get(100).source, table.get(101).source]).toEqual([first, undefined]);
  expect((await bench.control("listRuns", { limit: 9, source: first })).map(({ id }) => id)).toContain(100);

  await bench.hub.db.write((tx) => {
    table.change(tx, 102, { outcome: "failed" });
    table.prune(tx, noon + HOUR);
  });
  expect(table.byDay(0)).toContainEqual({ day: "2029-12-29", outcome: "failed", n: 2, costUsd: 2 });
  expect(inOrder(table.byDay(0))).toEqual(recount(table));
});

test("the totals follow runs that end, change their outcome, are dismissed and are pruned", async () => {
  const bench = await startBench();
  const { db, runs } = bench.hub;
  const { table } = runs;
  const ended = (n) => table.latest({ limit: 1000 }).filter((run) => run.outcome)[n % 7];
  const by = { id: "s", name: "app", project: "/app" };
  const begin = (tx, n) => {
    const run = table.insert(tx, { by, subject: "work" }, {});
    // Quarters add up exactly.
    if (n % 5) table.change(tx, run.id, { costUsd: n / 4 });
    return run;
  };
  const end = (tx, n, outcome) => table.end(tx, begin(tx, n), outcome, undefined);
  const acts = [
    ...[begin, end, end, end],
    (tx, n, outcome) => ended(n) && table.change(tx, ended(n).id, { outcome }),
    (tx, n) => ended(n) && table.change(tx, ended(n).id, { dismissedAt: bench.time }),
    (tx, n) => table.prune(tx, bench.time - (n + 10) * HOUR),
  ];
  const step = fc.tuple(fc.constantFrom(...acts), fc.nat(60), fc.constantFrom(...RUN_OUTCOMES));
  await db.write((tx) => {
    for (const [act, n, outcome] of fc.sample(fc.noBias(step), { seed: 1, numRuns: 300 })) {
      bench.time += (n % 4) * HOUR;
      act(tx, n, outcome);
      expect(inOrder(table.byDay(0))).toEqual(recount(table));
    }
  });

  const left = recount(table);
  expect(left.length).toBeGreaterThan(1);
  const usd = left.reduce((sum, { costUsd }) => sum + costUsd, 0);
  expect(new Metrics(bench.hub).render()).toContain(`switchboard_runs_cost_usd ${usd}\n`);
  await db.write((tx) => table.prune(tx, bench.time + 1));
  expect(db.all("select * from run_days")).toEqual([]);
});
