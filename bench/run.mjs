// npm run bench [-- NAME...]. Linux only, as memory and CPU come from /proc.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fsyncSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { simulate } from "../dist/testing.js";
import { hasChromium, launchChromium } from "../test/support/browser.mjs";
import {
  CLI,
  cpuMs,
  Hub,
  median,
  megabytes,
  openPoster,
  percentile,
  postMany,
  repeat,
  startBaseline,
  timed,
} from "./harness.mjs";
import { weighWebhooks } from "./webhooks.mjs";

const round = (n) => (n >= 100 ? Math.round(n).toLocaleString("en") : n.toPrecision(n >= 10 ? 3 : 2));
const show = (measure, result) => console.log(`| ${measure} | ${result} |`);
const against = (ours, theirs, unit) => `${round(ours)} against ${round(theirs)}${unit}: ${round(ours / theirs)} times`;

/** Runs `measure` for the baseline and for us in turn. The first round only warms both up. */
async function sideBySide(rounds, measure) {
  const hub = await Hub.start({ delivery: { window: 0 } });
  const sides = [await startBaseline(), { port: hub.port, lines: (await hub.listeningSession()).lines }];
  const [, ...results] = await repeat(rounds + 1, async () => [await measure(sides[0]), await measure(sides[1])]);
  sides[0].stop();
  hub.stop();
  return { baseline: results.map(([each]) => each), ours: results.map(([, each]) => each) };
}

async function openConsole(hub) {
  const browser = await launchChromium();
  const page = await browser.newPage();
  await page.goto(JSON.parse(hub.cli("console", "--json")).url);
  const times = await repeat(5, async () => {
    await page.goto("about:blank");
    return timed(() =>
      page.goto(`http://localhost:${hub.port}/console#events`).then(() => page.locator("summary").first().waitFor()),
    );
  });
  await browser.close();
  return median(times);
}

const BENCHMARKS = {
  async throughput() {
    const n = 20_000;
    const { baseline, ours } = await sideBySide(
      5,
      async ({ port, lines }) =>
        n / ((await timed(() => Promise.all([lines.reach(lines.n + n), postMany(port, n)]))) / 1000),
    );
    show("Events a second, POST to notification", against(median(ours), median(baseline), ""));
  },

  async latency() {
    const results = await sideBySide(5, async ({ port, lines }) => {
      const { post, close } = await openPoster(port);
      return repeat(1000, () => timed(() => Promise.all([lines.reach(lines.n + 1), post()]))).finally(close);
    });
    const [baseline, ours] = [results.baseline.flat(), results.ours.flat()];
    show("Latency on one connection, p50", against(median(ours), median(baseline), " ms"));
    show("Latency on one connection, p99", `${round(percentile(ours, 0.99))} ms`);
  },

  /** The floor under our latency, which the baseline does not pay. */
  async sync() {
    const folder = mkdtempSync(join(tmpdir(), "switchboard-bench-"));
    const file = openSync(join(folder, "file"), "w");
    const block = Buffer.alloc(32 * 1024, 1);
    const times = await repeat(1000, () => timed(() => writeSync(file, block, 0, block.length, 0) && fsyncSync(file)));
    rmSync(folder, { recursive: true });
    show("One synced write of 32 KiB on this disk, p50", `${round(median(times))} ms`);
  },

  async start() {
    const hub = await Hub.start();
    const times = await repeat(21, async () => {
      const empty = await timed(() =>
        once(spawn(process.execPath, ["-e", "console.log()"], { env: hub.env }).stdout, "data"),
      );
      await delay(50);
      let session;
      const ours = await timed(async () => (session = await hub.spawnSession()));
      await once(session.child.kill() && session.child, "exit");
      return { empty, ours };
    });
    hub.stop();
    show(
      "Spawn to `initialize` answer, against empty Node",
      against(median(times.map(({ ours }) => ours)), median(times.map(({ empty }) => empty)), " ms"),
    );
  },

  async idle() {
    const hub = await Hub.start();
    const empty = spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { env: hub.env });
    const pids = { session: (await hub.listeningSession()).child.pid, hub: hub.pid };
    // Node spends about 0.2 s of CPU, once, in the first 20 s after a start.
    await delay(30_000);
    const before = Object.values(pids).map(cpuMs);
    const elapsed = await timed(() => delay(60_000));
    for (const [i, [name, pid]] of Object.entries(pids).entries()) {
      show(`Idle ${name} memory, against empty Node`, against(megabytes(pid), megabytes(empty.pid), " MB"));
      show(`Idle ${name} CPU`, `${round((100 * (cpuMs(pid) - before[i])) / elapsed)}%`);
    }
    empty.kill();
    hub.stop();
  },

  async hook() {
    const hub = await Hub.start();
    const claude = await simulate({ command: process.execPath, args: [CLI, "mcp", "--hooks"], env: hub.env });
    await delay(1000);
    const times = await repeat(500, () =>
      timed(() => claude.callTool("hook", { event: "PreToolUse" }, { asHook: true })),
    );
    await claude.close();
    hub.stop();
    show("A hook with nothing to do", `p50 ${round(median(times))} ms, p99 ${round(percentile(times, 0.99))} ms`);
  },

  async scale() {
    const limits = { openEvents: 2_000_000, openBytes: 2 ** 32 };
    const hubs = [await Hub.start({ limits }), await Hub.start({ limits })];
    const [small, large] = hubs;
    await Promise.all([postMany(small.port, 100_000), postMany(large.port, 1_000_000)]);
    const compare = async (what, rounds, unit, measure) => {
      const results = await repeat(rounds, async () => [await measure(small), await measure(large)]);
      show(
        `${what}, with 1,000,000 queued against 100,000`,
        against(median(results.map(([, each]) => each)), median(results.map(([each]) => each)), unit),
      );
    };
    await compare("Accepting one", 11, " µs", async ({ port }) => (await timed(() => postMany(port, 2000))) / 2);
    await compare("`status`", 200, " ms", (hub) => timed(() => hub.status()));
    show(
      "Hub's peak memory, with 100,000 and 1,000,000 queued",
      hubs.map(({ pid }) => `${round(megabytes(pid, "VmHWM"))} MB`).join(" and "),
    );
    if (hasChromium)
      show("Opening the console's event list, with 100,000 events", `${round(await openConsole(small))} ms`);
    await compare("`restart`", 7, " ms", (hub) => timed(() => hub.cli("restart")));
    for (const hub of hubs) hub.stop();
  },

  async webhooks() {
    const sizes = await weighWebhooks();
    if (!sizes) return show("Bytes before Claude", "skipped: no sample payloads");
    const total = (each) => each.reduce((sum, n) => sum + n);
    show(
      `Bytes before Claude, for ${sizes.raw.length} sample webhooks`,
      `${round(total(sizes.tags))} of ${round(total(sizes.raw))}: 1 in ${round(total(sizes.raw) / total(sizes.tags))}`,
    );
    show("Median summary", `${median(sizes.summaries)} bytes`);
  },
};

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`No benchmark is named "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(", ")}`);
  process.exit(1);
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}\n\n| Measure | Result |\n|---|---|`);
for (const [name, run] of Object.entries(BENCHMARKS)) if (chosen.length === 0 || chosen.includes(name)) await run();
