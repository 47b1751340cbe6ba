// What it costs to read runs as they pile up. The hub is built into this process, so that only that is timed.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median, repeat } from "../harness.mjs";
import { loadSource } from "../load-source.mjs";
import { against, show } from "../report.mjs";

const SPAN_MS = 14 * 24 * 3600_000;
const PAGE = 20;

/** The runs all fall in the chart's days. Those that need a person are the oldest, so a scan would find them last. */
async function withRuns({ createHub, createHome, findHome, runMethods, invoke, Metrics }, n) {
  const root = mkdtempSync(join(tmpdir(), "switchboard-bench-"));
  const home = findHome(root);
  createHome(home);
  let time = Date.now() - SPAN_MS;
  const hub = createHub(home, () => Math.round(time));
  const { table } = hub.runs;
  await hub.db.write((tx) => {
    for (let i = 0; i < n; i++) {
      time += SPAN_MS / n;
      const by = { id: `session ${i % 500}`, name: "app", project: "/app", hosted: true };
      const run = table.insert(tx, { by, subject: `CI failed on branch ${i}` }, { source: "ci" });
      table.change(tx, run.id, { costUsd: 0.05 });
      table.end(tx, run, i < PAGE ? "needs-human" : i % 10 ? "done" : "failed", "What Claude found. ".repeat(20));
    }
  });
  const [methods, metrics] = [runMethods(hub), new Metrics(hub)];
  const list = async (filter) => (await invoke(methods, "listRuns", { limit: PAGE, ...filter })).length === PAGE;
  // Each says whether its answer was right.
  const reads = {
    "`runs`": () => list({}),
    "`runs --outcome`, a common one": () => list({ outcome: "failed" }),
    "`runs --outcome`, a rare one": () => list({ outcome: "needs-human" }),
    "The totals in /metrics": () => metrics.render().includes(`runs{outcome="needs-human"} ${PAGE}\n`),
    "The chart": async () => (await invoke(methods, "runsByDay", {})).reduce((sum, day) => sum + day.n, 0) === n,
  };
  const stop = async () => {
    await hub.stop();
    hub.db.close();
    rmSync(root, { recursive: true });
  };
  return { reads, stop };
}

export async function runs() {
  const code = await loadSource("hub/hub.ts", "config/home.ts", "hub/api/runs.ts", "link/peer.ts", "server/metrics.ts");
  const hubs = [await withRuns(code, 50_000), await withRuns(code, 5000)];
  for (const what of Object.keys(hubs[0].reads)) {
    // CPU time, which other work on the machine disturbs far less than it does the clock's.
    const time = async ({ reads }) => {
      const before = process.cpuUsage();
      if (!(await reads[what]())) throw new Error(`${what} gave a wrong answer.`);
      const { user, system } = process.cpuUsage(before);
      return user + system;
    };
    const times = await repeat(500, async () => [await time(hubs[0]), await time(hubs[1])]);
    const [large, small] = [0, 1].map((i) => median(times.map((pair) => pair[i])));
    show(`${what}, with 50,000 runs against 5,000`, against(large, small, " µs"));
  }
  for (const { stop } of hubs) await stop();
}
