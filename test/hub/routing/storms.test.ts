import { expect, test } from "vitest";
import { DAY, MINUTE, SECOND } from "../../../src/base/units.ts";
import { startBench, texts } from "../../support/in-process.ts";

const hook = (bench, source, text, more) => bench.add(text, { lane: "webhook" }, { source, ...more });
const alerts = (bench, n) =>
  Promise.all(
    Array.from({ length: n }, (_, i) => hook(bench, "alerts", `alert ${i}`, { kind: i % 3 ? "firing" : "resolved" })),
  );
const counts = async (bench) => (await bench.control("status")).events;

test("a storm holds back only its own source, and comes as one digest that one call settles", async () => {
  const bench = await startBench();
  await alerts(bench, 60);
  await hook(bench, "ci", "build failed");
  await bench.pass(MINUTE);
  const client = await bench.join("app");
  const digest = client.events.find(({ meta }) => meta.event === "digest");
  expect([texts(client).toSorted(), client.notices]).toEqual([[digest.content, "build failed"], []]);
  expect(digest.content).toMatch(/^60 events from alerts.*40 firing, 20 resolved\.\nThe newest 5:\n- \w+: alert 59\n/);
  expect((await bench.control("status")).waiting).toEqual([
    { n: 60, why: expect.stringContaining(digest.meta.event_id) },
  ]);
  await bench.tool(client, "ack", { event_ids: [digest.meta.event_id] });
  expect(await counts(bench)).toMatchObject({ queued: 0, pushed: 1, done: 61 });
});

test("a storm that meets a running session fills only its own window, and its digest counts all of it", async () => {
  const bench = await startBench({ delivery: { window: 3 } });
  const client = await bench.join("app");
  for (let i = 0; i < 45; i++) await hook(bench, "alerts", `alert ${i}`);
  await hook(bench, "ci", "build failed");
  await bench.add("person", { chat: "http:dev" });
  await bench.pass(2 * SECOND);
  expect(texts(client)).toEqual([
    "alert 0",
    "alert 1",
    "alert 2",
    "build failed",
    "person",
    expect.stringMatching(/^42 events/),
  ]);
});

test("a backlog stays one across a restart, and its events can still be read, claimed or retried", async () => {
  const bench = await startBench({ delivery: { window: 3 } });
  const ids = await alerts(bench, 5);
  await bench.pass(MINUTE);
  const client = await bench.join("app");
  await bench.control("dropEvents", { ids: ids.slice(3) });
  bench.restart();
  await bench.rejoin(client);
  await hook(bench, "alerts", "fresh");
  await bench.control("retryEvents", { ids: [ids[0]] });
  expect(texts(client).slice(1)).toEqual(["fresh", "alert 0"]);
  expect((await bench.tool(client, "inbox")).text).toMatch(/"alert 1"[\s\S]*"alert 2"/);
});

test("300 alerts under batchSeconds make a handful of pushes, and an urgent one does not wait", async () => {
  const routes = [
    { event: "page", urgent: true },
    { source: "alerts", batchSeconds: 60, prompt: "Triage these." },
  ];
  const bench = await startBench({ routes });
  const client = await bench.join("app");
  for (let i = 0; i < 10; i++) {
    await alerts(bench, 30);
    await bench.pass(20 * SECOND);
  }
  await hook(bench, "alerts", "wake up", { kind: "page" });
  expect(texts(client).at(-1)).toBe("wake up");
  await bench.pass(MINUTE);
  expect(client.events.flatMap(({ meta }) => meta.count ?? [])).toEqual(["90", "90", "90", "30"]);
  expect(texts(client)[0]).toMatch(/^Triage these\.\n\n90 events from alerts: 60 firing.*\n.*\n- \w+: alert 29/);
});

test("a mute keeps events, across a restart too, lets urgent ones by, and ends by itself", async () => {
  const sources = { alerts: { type: "webhook" } };
  const bench = await startBench({ sources, routes: [{ event: "page", urgent: true }] });
  const client = await bench.join("app");
  await bench.control("mute", { source: "ALERTS", ms: MINUTE });
  bench.restart();
  await bench.rejoin(client);
  await hook(bench, "alerts", "quiet");
  await hook(bench, "alerts", "loud", { kind: "page" });
  expect([texts(client), (await bench.control("status")).waiting]).toEqual([
    ["loud"],
    [{ n: 1, why: expect.stringContaining("muted") }],
  ]);
  await bench.pass(MINUTE);
  expect(texts(client)).toEqual(["loud", "quiet"]);
  await expect(bench.control("mute", { source: "nope", ms: 1 })).rejects.toThrow("There are: alerts");
});

test("the time of a mute is no part of an event's wait, however often the mute is renewed", async () => {
  const bench = await startBench({ sources: { alerts: { type: "webhook" } } });
  const id = await bench.add("quiet", { lane: "webhook" }, { source: "alerts" });
  for (const _twice of [1, 2]) {
    await bench.control("mute", { source: "alerts", ms: 7 * DAY });
    await bench.pass(6 * DAY);
  }
  await bench.control("mute", { source: "alerts", ms: 0 });
  bench.restart();
  for (const _twice of [1, 2]) await bench.pass(MINUTE);
  expect([bench.state(id), bench.told("http:dev")]).toEqual(["queued", []]);
  await bench.pass(7 * DAY);
  expect(bench.state(id)).toBe("parked");
});

test("a digest stands only for events with one destination", async () => {
  const bench = await startBench();
  await hook(bench, "alerts", "for anyone");
  const ids = await Promise.all(
    Array.from({ length: 60 }, () => bench.add("for api", { lane: "webhook", to: "api" }, { source: "alerts" })),
  );
  await bench.pass(3 * SECOND);
  await bench.leave(await bench.join("api"));
  const web = await bench.join("web");
  await bench.tool(web, "ack", { event_ids: web.events.map(({ meta }) => meta.event_id) });
  expect([texts(web), new Set(ids.map((id) => bench.state(id)))]).toEqual([["for anyone"], new Set(["queued"])]);
});

test.each(["before", "after"])(
  "a digest does not return once its events are superseded, %s its session left",
  async (when) => {
    const bench = await startBench();
    const add = (text, supersedes) => bench.add(text, { lane: "webhook", batchSeconds: 5 }, { supersedes });
    const first = await bench.join("api");
    for (const key of ["x", "y"]) await add(`firing ${key}`, key);
    await bench.pass(6 * SECOND);
    if (when === "after") await bench.leave(first);
    for (const key of ["x", "y"]) await add(`resolved ${key}`, key);
    if (when === "before") await bench.leave(first);
    const second = await bench.join("api");
    await bench.pass(6 * SECOND);
    expect([
      texts(first).length,
      texts(second)
        .join()
        .match(/firing|resolved/g),
    ]).toEqual([1, ["resolved", "resolved"]]);
  },
);

test("a mute that was ended stays over when the clock is set back, and across a restart", async () => {
  const bench = await startBench();
  for (const ms of [60_000, 0]) await bench.control("mute", { source: "http", ms });
  bench.time -= 3_600_000;
  const before = bench.hub.mutes.has("http");
  bench.restart();
  expect([before, bench.hub.mutes.has("http")]).toEqual([false, false]);
});
