import { expect, test } from "vitest";
import { federationFor } from "../../src/hub/federation/federation.ts";
import { contextForModule } from "../../src/sources/module/context.ts";
import { readEnvelope } from "../../src/sources/nats/envelope.ts";
import { startBench } from "../support/in-process.ts";

const code = { commit: "a".repeat(64), ref: "refs/pull/7/head", pullRequest: 7 };
const envelope = (fields) => readEnvelope(Buffer.from(JSON.stringify({ v: 1, text: "x", ...fields })));
const BAD_NAMES = ["a b", "a..b", "a:b", "*", ".a", "a.lock", "a/", "a@{1}", "a\n"];

test.each([
  ...["abc123", "0".repeat(40), "--all"].map((commit) => ({ commit })),
  ...["main", "--all", "refs/pull/7/merge", ...BAD_NAMES.map((name) => `refs/heads/${name}`)].map((ref) => ({ ref })),
  { pullRequest: 0 },
  { sha: code.commit },
])("%o is refused from a module and from NATS", async (code) => {
  const context = contextForModule({});
  await expect(context.acceptEvent({ text: "x", code })).rejects.toThrow(/\(\): code/);
  await expect(context.accept({ id: 1, sender: { id: 1 }, text: "x", code })).rejects.toThrow(/\(\): code/);
  expect(() => envelope({ code })).toThrow(/envelope: code/);
});

test("the code is stored and shown, and wins over a sender's meta of the same name", async () => {
  const bench = await startBench();
  const { acceptor, lifecycle, db, intake } = bench.hub;
  const claude = await bench.join("app");
  const meta = { commit: "theirs", pull_request: 1 };
  await acceptor.acceptFrom("ci", { text: "x", meta });
  await acceptor.acceptFrom("ci", { text: "x", meta, code });
  const admitted = { speaker: { source: "http", id: "dev" }, chat: "http:dev", text: "x" };
  await db.write((tx) => intake.store(tx, admitted, { meta, code }));
  await bench.pass(1000);
  const seen = claude.events.map(({ meta }) => [
    meta.commit,
    meta.pull_request,
    lifecycle.events.content(lifecycle.events.find(meta.event_id)).code,
  ]);
  expect(seen.sort()).toEqual([["theirs", "1", undefined], ...Array(2).fill([code.commit, "7", code])].sort());
});

test("the code goes with an event that is forwarded", async () => {
  const [edge, worker] = [await startBench(), await startBench()];
  const side = ({ hub }) => federationFor({ canWork: () => true, ...hub }, "fleet");
  const claude = await worker.join("app");
  const id = await edge.add("x", { lane: "webhook", forward: "fleet" }, { code });
  await side(worker).take(envelope(side(edge).toForward(1)[0]), { ack: "1" }, false);
  await worker.settle();
  const { events } = worker.hub.lifecycle;
  expect(events.content(events.find(id)).code).toEqual(code);
  expect(claude.events[0].meta).toMatchObject({ commit: code.commit, pull_request: "7" });
});
