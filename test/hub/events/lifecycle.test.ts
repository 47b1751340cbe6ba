import Sqlite from "libsql";
import { expect, test } from "vitest";
import { DAY, HOUR, SECOND } from "../../../src/base/units.ts";
import { startBench, texts } from "../../support/in-process.ts";

const chat = "http:dev";
const alert = (bench, text, more) => bench.add(text, { lane: "webhook" }, { supersedes: "disk", ...more });
const runSql = (bench, sql) => bench.restart(() => new Sqlite(bench.home.database).exec(sql));

test("an illegal transition is refused, and a subscriber's failure undoes the move", async () => {
  const bench = await startBench();
  const { db, lifecycle } = bench.hub;
  const id = await bench.add("text");
  const apply = (type) => db.write((tx) => lifecycle.apply(tx, [lifecycle.events.find(id)], { type }));
  await expect(apply("refund")).rejects.toThrow("is queued");
  lifecycle.onMove.add(() => JSON.parse("no"));
  await expect(apply("settle")).rejects.toThrow();
  expect([bench.state(id), (await bench.control("status")).events]).toMatchObject(["queued", { queued: 1, done: 0 }]);
});

test("a job that fails after reading the events takes no other job's new event with it", async () => {
  const bench = await startBench();
  const { db, lifecycle, acceptor } = bench.hub;
  const failing = (tx) => {
    acceptor.accept(tx, { source: "test", text: "undone", address: { lane: "direct" } });
    throw new Error(`saw ${lifecycle.events.latest({ limit: 9 }).length}`);
  };
  const results = await Promise.allSettled([bench.add("before"), db.write(failing), bench.add("after")]);
  expect(results[1].reason.message).toBe("saw 2");
  bench.restart();
  expect((await bench.control("status")).events.queued).toBe(2);
  expect(texts(await bench.join("app"))).toEqual(["before", "after"]);
});

test.each(["update bodies set event = '{\"cont'", "update bodies set event = 'null'", "delete from bodies"])(
  "after `%s`, that event is parked, and the others go on",
  async (damage) => {
    const bench = await startBench();
    const [broken] = [await bench.add("broken", { chat }), await bench.add("whole", { chat })];
    runSql(bench, `${damage} where seq = 1`);
    const client = await bench.join("app");
    expect([texts(client), bench.state(broken)]).toEqual([["whole"], "parked"]);
    expect(await bench.control("status")).toMatchObject({
      faults: [],
      parked: [{ n: 1, why: expect.stringContaining("damaged") }],
    });
    expect((await bench.tool(client, "inbox")).text).toMatch(/^1 open event/);
    expect((await bench.control("showEvent", { id: broken })).content).toContain("damaged");
    expect(await bench.control("dropEvents", { ids: [broken] })).toEqual({ changed: 1 });
  },
);

test("a damaged reply, audit entry or tie harms only itself", async () => {
  const bench = await startBench();
  await bench.tool(await bench.join("app"), "reply", { chat_id: chat, text: "hello" });
  runSql(bench, "update outbox set body = '{'; update audit set entry = '{'; update chats set last = '{'");
  await bench.pass(31 * SECOND);
  await bench.add("next", { chat });
  expect([bench.told(chat), texts(await bench.join("web"))]).toEqual([[expect.stringContaining("damaged")], ["next"]]);
  expect(await bench.control("audit", { limit: 9 })).toMatchObject([{ detail: expect.stringContaining("damaged") }]);
});

test("an unacked state does not come again after a later one was acked", async () => {
  const bench = await startBench();
  const first = await bench.join("app");
  const [firing, resolved] = [await alert(bench, "firing"), await alert(bench, "resolved")];
  await bench.tool(first, "ack", { event_ids: [resolved] });
  await bench.leave(first);
  expect([bench.state(firing), texts(await bench.join("app"))]).toEqual(["superseded", []]);
});

test("only a later state supersedes, in whatever order they arrive, and even if it is filtered", async () => {
  const bench = await startBench();
  const ids = [await alert(bench, "failed", { order: 2 }), await alert(bench, "queued", { order: 1 })];
  expect(ids.map(bench.state)).toEqual(["queued", "superseded"]);
  await alert(bench, "a stranger's", { filtered: "No." });
  expect(bench.state(ids[0])).toBe("queued");
  await alert(bench, "passed", { order: 3, filtered: "Not wanted." });
  expect(bench.state(ids[0])).toBe("superseded");
});

test("a full inbox names the remedy that clears it, and parked events expire", async () => {
  const bench = await startBench({ limits: { openEvents: 2 } });
  const ids = [await bench.add("one"), await bench.add("two")];
  await bench.pass(7 * DAY);
  await expect(bench.add("three")).rejects.toThrow(/clear some with: switchboard events drop --state parked$/);
  await bench.pass(30 * DAY);
  expect([...ids, await bench.add("three")].map(bench.state)).toEqual(["filtered", "filtered", "queued"]);
});

test("the oldest filtered events go once they pass their limit", async () => {
  const bench = await startBench({ limits: { filteredBytes: 25_000 } });
  const ids = [];
  for (let i = 0; i < 5; i++) ids.push(await bench.add("x", {}, { filtered: "No.", payload: "x".repeat(10_000) }));
  await bench.pass(1);
  expect(ids.map(bench.state)).toEqual([undefined, undefined, undefined, "filtered", "filtered"]);
});

test("the owner can release a filtered event, which then follows its route, and that is audited", async () => {
  const bench = await startBench({ routes: [{ to: "api" }] });
  const [web, api] = [await bench.join("web"), await bench.join("api")];
  const id = await bench.add("from an outsider", { lane: "webhook" }, { filtered: "Not an author." });
  expect((await bench.control("showEvent", { id })).reason).toContain(`switchboard events release ${id}`);
  await bench.control("releaseEvents", { ids: [id] });
  expect([texts(web), texts(api)]).toEqual([[], ["from an outsider"]]);
  expect(await bench.control("audit", { limit: 9, search: "OUTSIDER" })).toMatchObject([
    { detail: expect.stringContaining(`Released ${id}`) },
  ]);
  await expect(bench.control("releaseEvents", { ids: [id] })).rejects.toThrow("it must be filtered");
});

test("a reply that is tried again reports what it settled", async () => {
  const bench = await startBench();
  const client = await bench.join("app");
  const id = await bench.add("hello", { chat });
  const reply = () => bench.tool(client, "reply", { chat_id: chat, text: "hi" }, "one key");
  const first = await reply();
  expect([first.settled, await reply(), bench.told(chat)]).toEqual([[id], first, ["hi"]]);
});

test("a reply that finally fails leaves its event open, and status says why", async () => {
  const bench = await startBench();
  const { db, outbox } = bench.hub;
  const client = await bench.join("app");
  const id = await bench.add("hello", { chat });
  await bench.tool(client, "reply", { chat_id: chat, text: "hi" }, "key");
  await db.write((tx) => outbox.mark(tx, outbox.find("key"), "failed", "The topic was deleted."));
  expect([bench.state(id), (await bench.control("status")).parked]).toEqual([
    "parked",
    [{ n: 1, why: "Its reply could not be sent: The topic was deleted." }],
  ]);
});

test("of two concurrent adds of one name, one succeeds, and its token works", async () => {
  const bench = await startBench();
  const [first, second] = await Promise.allSettled(
    [1, 2].map(() => bench.control("addSender", { name: "ci", role: "member" })),
  );
  expect([bench.hub.people.idWithToken(first.value.token), second.reason.kind]).toEqual(["ci", "conflict"]);
});

test("whoever gets a removed sender's name inherits neither replies nor idempotency keys", async () => {
  const bench = await startBench();
  const post = () => bench.add("hello", { chat }, { source: "http", keys: [{ key: "dev k" }] });
  const id = await post();
  await bench.tool(await bench.join("app"), "reply", { chat_id: chat, text: "private" });
  await bench.control("removeSender", { name: "dev" });
  await bench.control("addSender", { name: "dev", role: "member" });
  expect([bench.told(chat), bench.hub.outbox.answering(id)]).toEqual([[], []]);
  expect(await post()).not.toBe(id);
});

test("with the clock set back, a drop by state still drops, and keeps to its source", async () => {
  const bench = await startBench();
  const ids = [await bench.add("a"), await bench.add("b", {}, { source: "other" })];
  await bench.pass(-HOUR);
  expect(await bench.control("dropEvents", { ids: [], state: "queued", source: "test" })).toEqual({ changed: 1 });
  expect(ids.map(bench.state)).toEqual(["filtered", "queued"]);
});
