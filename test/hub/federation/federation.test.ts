import { expect, onTestFinished, test, vi } from "vitest";
import { federationFor } from "../../../src/hub/federation/federation.ts";
import { Routing } from "../../../src/hub/routing/routing.ts";
import { pauseAfterOffer } from "../../../src/sources/nats/status.ts";
import { startBench } from "../../support/in-process.ts";

async function startWorker(config) {
  const bench = await startBench(config);
  const federation = federationFor({ canWork: () => true, ...bench.hub }, "fleet");
  const watching = new AbortController();
  onTestFinished(() => watching.abort());
  const take = (n) =>
    Promise.all(
      Array.from({ length: n }, (_, i) => federation.take({ id: `e${i}`, text: "job" }, { ack: `${i}` }, false)),
    );
  return { bench, federation, take, ended: federation.watchClaims(watching.signal) };
}

test("the pause before an event is offered again doubles, up to a minute", () => {
  expect([1, 2, 3, 6, 5000].map(pauseAfterOffer)).toEqual([2000, 4000, 8000, 60_000, 60_000]);
});

test("more claimed events than the window make no digest, and all are given back when their session ends", async () => {
  const { bench, federation, take, ended } = await startWorker({ delivery: { window: 2 } });
  const claude = await bench.join("app");
  await take(8);
  await bench.pass(60_000);
  expect([claude.events.map(({ meta }) => meta.event_id), ended()]).toEqual([["e0", "e1"], []]);
  expect(federation.room()).toBeLessThanOrEqual(0);

  await bench.leave(claude);
  await bench.pass(6000);
  expect(ended().map(({ outcome }) => outcome)).toEqual(Array(8).fill("stuck"));
  for (const { id } of ended()) expect(await federation.release(id)).toBe(true);
  expect([ended(), federation.tickets(), bench.hub.lifecycle.tallies.open.n]).toEqual([[], [], 0]);
});

test("claims that a session holds are not read again until they move", async () => {
  const { bench, federation, take, ended } = await startWorker({ delivery: { window: 0 } });
  const claude = await bench.join("app");
  await take(200);
  await bench.settle();
  expect([ended(), federation.tickets().length]).toEqual([[], 200]);

  await bench.tool(claude, "ack", { event_ids: ["e7"] });
  const reads = vi.spyOn(bench.hub.db, "all");
  expect(ended()).toEqual([expect.objectContaining({ id: "e7", ack: "7", outcome: "done" })]);
  expect(reads.mock.results.map(({ value }) => value.length)).toEqual([1, 1]);
});

test("a listed project takes its events with no session running, up to the window, while it can work", async () => {
  const bench = await startBench({ delivery: { window: 2 } });
  const projects = { all: [{ name: "api", folder: "/api", repositories: [], isDefault: false }] };
  const routing = new Routing({ ...bench.hub, tallies: bench.hub.lifecycle.tallies, projects });
  let isAble = true;
  const federation = federationFor({ ...bench.hub, routing, projects, canWork: () => isAble }, "fleet");
  const take = (id, to) => federation.take({ id, text: "job", to }, { ack: id }, false);
  expect(federation.room()).toBe(2);
  expect([await take("a", "api"), await take("b", "web")]).toEqual([{}, { lacking: "a session named web" }]);
  await bench.pass(60_000);
  const ended = federation.watchClaims(AbortSignal.timeout(0));
  expect([federation.room(), ended()]).toEqual([1, []]);
  isAble = false;
  expect(ended()).toMatchObject([{ id: "a", outcome: "stuck" }]);
});
