import { writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { editJsonc } from "../../../src/base/jsonc.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { startBench, texts } from "../../support/in-process.ts";

async function setRoutes(bench, routes) {
  editJsonc(bench.home.config, ["routes"], routes);
  await bench.hub.settings.reload();
  await bench.settle();
}
const addressOf = (bench, id) => JSON.parse(bench.hub.lifecycle.events.find(id).address);

test("a one-way event gets advice that fits it, and a corrected route frees it", async () => {
  const { bench, model, status } = await startHostedBench({ api: {}, web: {} });
  const id = await alert(bench, "disk full");
  const why = async () => (await bench.control("showEvent", { id })).waiting;
  expect(await why()).toContain('until a route names one in "to"');
  await setRoutes(bench, [{ to: "wbe" }]);
  expect(await why()).toContain('"wbe", which is no project');
  expect((await status()).strayRoutes).toEqual([expect.stringContaining("use one of: api, web")]);
  model.script.push("Cleared.");
  await setRoutes(bench, [{ to: "web" }]);
  await bench.until(() => bench.state(id)).toBe("done");
  expect((await status()).strayRoutes).toEqual([]);
});

test("all of a route is replaced, by what the payload says, and a sender's own target stays", async () => {
  const source = ["test", "cli"];
  const bench = await startBench({ routes: [{ source, to: "old", prompt: "Old.", urgent: true, report: false }] });
  const [main] = [await alert(bench, "main", { payload: { ref: "main" } }), await alert(bench, "other")];
  await bench.control("send", { text: "chosen", to: "old" });
  await bench.control("send", { text: "unchosen" });
  await setRoutes(bench, [
    { where: { ref: "main" }, to: "api", prompt: "New." },
    { source: "cli", to: "api" },
  ]);
  expect(addressOf(bench, main)).toEqual({ lane: "webhook", to: "api", isToRouted: true });
  const { events, tallies } = bench.hub.lifecycle;
  expect(events.payload(events.find(main))).toEqual({ ref: "main" });
  expect(bench.hub.db.get("select sum(length(event) + ifnull(length(payload), 0)) as n from bodies").n).toBe(
    tallies.open.bytes,
  );
  expect(texts(await bench.join("api")).sort()).toEqual(["New.\n\nmain", "other", "unchosen"]);
  expect(texts(await bench.join("old"))).toEqual(["chosen"]);
});

test("a project that was picked in the web chat stays", async () => {
  const bench = await startBench({ sources: { web: { type: "web" } } });
  const id = await bench.add("hi", { chat: "web:1", to: "old" }, { source: "web" });
  await setRoutes(bench, [{ source: "web", to: "api", urgent: true }]);
  expect(addressOf(bench, id)).toMatchObject({ to: "old", urgent: true });
});

test("a new drop spares people and what was released", async () => {
  const bench = await startBench();
  const ids = [
    await alert(bench, "noise"),
    await bench.add("hi", { chat: "http:dev" }),
    await alert(bench, "wanted", { filtered: "No." }),
  ];
  await bench.control("releaseEvents", { ids: [ids[2]] });
  await setRoutes(bench, [{ source: "test", drop: true }]);
  expect(ids.map(bench.state)).toEqual(["filtered", "queued", "queued"]);
});

test("what was begun stays until Retry, and what was only pushed follows the routes when it returns", async () => {
  const bench = await startBench({ routes: [{ to: "old" }] });
  const old = await bench.join("old");
  const begun = await alert(bench, "begun");
  await bench.tool(old, "inbox");
  await alert(bench, "pushed");
  await setRoutes(bench, [{ to: "api" }]);
  await bench.leave(old);
  const api = await bench.join("api");
  expect(texts(api)).toEqual(["pushed"]);
  await bench.control("retryEvents", { ids: [begun] });
  expect(texts(api)).toEqual(["pushed", "begun"]);
});

test("a waiting digest gives up its events when their routes part", async () => {
  const { bench } = await startHostedBench({ app: {} }, { routes: [{ batchSeconds: 5 }] });
  const ids = [await alert(bench, "a", { kind: "a" }), await alert(bench, "b", { kind: "b" })];
  await setRoutes(bench, [{ to: "old" }]);
  const [queue] = bench.hub.lifecycle.tallies.in("queued");
  const { db, lifecycle } = bench.hub;
  await db.write((tx) => bench.hub.digests.make(tx, new Set([queue]), "batch"));
  const { digest } = addressOf(bench, ids[0]);
  await setRoutes(bench, [{ event: "a", to: "api" }, { to: "old" }]);
  expect([bench.state(digest), lifecycle.tallies.open.n]).toEqual(["superseded", 2]);
  expect([texts(await bench.join("api")), texts(await bench.join("old"))]).toEqual([["a"], ["b"]]);
});

test("events as 0.2 stored them follow routes that changed while the hub was down, but not a broken config", async () => {
  const bench = await startBench();
  await alert(bench, "routed", {}, { to: "old" });
  await bench.add("chosen", { to: "old" }, { source: "cli" });
  bench.restart(() => {
    for (const path of [bench.home.config, bench.home.lastGoodConfig]) writeFileSync(path, "{");
  });
  await bench.settle();
  expect([...bench.hub.lifecycle.tallies.in("queued")].map(({ address }) => address.to)).toEqual(["old", "old"]);
  bench.restart(() =>
    writeFileSync(
      bench.home.config,
      JSON.stringify({
        sources: { test: { type: "schedule", cron: "0 2 * * *", text: "Go." } },
        routes: [{ source: "*", to: "api" }],
      }),
    ),
  );
  expect([texts(await bench.join("old")), texts(await bench.join("api"))]).toEqual([["chosen"], ["routed"]]);
});

test("a backlog is read once for each change, and none of it goes by the old route meanwhile", async () => {
  const bench = await startBench({ routes: [{ to: "old" }] });
  await Promise.all(Array.from({ length: 2600 }, (_, i) => bench.add(`n${i}`)));
  bench.restart(() => editJsonc(bench.home.config, ["routes"], [{ to: "api" }]));
  const old = await bench.join("old");
  const queues = () => [...bench.hub.lifecycle.tallies.in("queued")].map(({ address, n }) => [address.to, n]);
  await expect.poll(queues).toEqual([["api", 2600]]);
  expect(texts(old)).toEqual([]);
  bench.restart();
  const read = vi.spyOn(bench.hub.lifecycle.events, "content");
  await setRoutes(bench, [{ to: "api" }]);
  expect(read).not.toHaveBeenCalled();
});
