// What it costs to decide which hosted work runs next. The hub is built into this process, so that only that is timed.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median, repeat, timed } from "../harness.mjs";
import { loadSource } from "../load-source.mjs";
import { against, show } from "../report.mjs";

const EVENTS = {
  chats: (i) => ({ source: "http", address: { lane: "direct", chat: `http:person-${i}` } }),
  "webhooks' subjects": (i) => ({ source: "ci", subject: `subject ${i}`, address: { lane: "webhook", urgent: true } }),
};

async function withBacklog({ createHub, createHome, findHome }, eventFor, conversations) {
  const root = mkdtempSync(join(tmpdir(), "switchboard-bench-"));
  const home = findHome(join(root, "state"));
  createHome(home);
  mkdirSync(join(root, "app"));
  // It never answers, so the first conversation stays at work.
  const command = [process.execPath, "-e", "setTimeout(() => {}, 1e6)", "--"];
  writeFileSync(home.config, JSON.stringify({ projects: { app: { path: join(root, "app") } }, hosting: { command } }));
  const hub = createHub(home);
  await hub.applySettings();
  // The first commit checks the whole queue against the routes, a page at a time.
  await hub.db.write(() => {});
  await hub.db.write((tx) => {
    for (let i = 0; i < conversations * 10; i++)
      hub.acceptor.accept(tx, { text: "work", ...eventFor(i % conversations) });
  });
  await repeat(10, () => hub.db.write(() => {}));
  const plan = async () => {
    await hub.db.write(() => {});
    if (hub.hosting.supervisor.plan().length < 10) throw new Error("The plan saw no backlog.");
  };
  const stop = async () => {
    await hub.stop();
    hub.db.close();
    rmSync(root, { recursive: true });
  };
  return { plan, stop };
}

export async function planning() {
  const code = await loadSource("hub/hub.ts", "config/home.ts");
  for (const [what, eventFor] of Object.entries(EVENTS)) {
    const hubs = [await withBacklog(code, eventFor, 3000), await withBacklog(code, eventFor, 30)];
    const times = await repeat(300, async () => [await timed(hubs[0].plan), await timed(hubs[1].plan)]);
    for (const { stop } of hubs) await stop();
    const [large, small] = [0, 1].map((i) => median(times.map((pair) => pair[i])));
    show(`A plan with 30,000 events in 3,000 ${what}, against 300 in 30`, against(large, small, " ms"));
  }
}
