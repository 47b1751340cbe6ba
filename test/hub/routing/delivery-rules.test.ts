import { readdirSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../../src/base/units.ts";
import { keepBytes } from "../../../src/hub/home/file-folder.ts";
import { startBench, texts } from "../../support/in-process.ts";

const chat = "http:dev";

test("an event that waited says how long", async () => {
  const bench = await startBench();
  await bench.add("old");
  await bench.pass(3 * HOUR);
  expect((await bench.join("app")).events[0].meta.age).toBe("3h");
});

test("after two silent minutes the sender is told once, and the session ranks last until it confirms", async () => {
  const bench = await startBench();
  const [silent, other] = [await bench.join("silent"), await bench.join("other")];
  const id = await bench.add("hello", { chat });
  await bench.pass(2 * MINUTE - 1);
  expect(bench.told(chat)).toEqual([]);
  await bench.pass(1);
  await bench.pass(HOUR);
  expect(bench.told(chat)).toEqual([expect.stringMatching(/silent has not confirmed "hello".*Nothing is lost/)]);

  await bench.add("second");
  await bench.tool(silent, "ack", { event_ids: [id] });
  await bench.add("third");
  expect([texts(silent), texts(other)]).toEqual([["hello", "third"], ["second"]]);
});

test("three attempts park an event; it stays in the inbox and can be retried", async () => {
  const bench = await startBench();
  const id = await bench.add("poison", { chat });
  for (let i = 0; i < 3; i++) await bench.leave(await bench.join("app"));
  const fourth = await bench.join("app");
  expect([bench.state(id), fourth.events]).toEqual(["parked", []]);
  expect(bench.told(chat)).toEqual([expect.stringContaining('Parked "poison"')]);
  await bench.control("retryEvents", { ids: [id] });
  expect(texts(fourth)).toEqual(["poison"]);
});

test("seven days park an event, and only settled events are pruned", async () => {
  const bench = await startBench();
  const [done, waiting] = [await bench.add("done"), await bench.add("waiting")];
  await bench.control("dropEvents", { ids: [done] });
  await bench.pass(7 * DAY);
  await bench.hub.pruneOld();
  expect([bench.state(done), bench.state(waiting)]).toEqual(["filtered", "parked"]);
  await bench.pass(24 * DAY);
  await bench.hub.pruneOld();
  expect(bench.state(done)).toBeUndefined();
  expect((await bench.tool(await bench.join("app"), "inbox")).text).toContain("waiting");
});

test.each([
  ["a queued message", (bench) => bench.add("see the file", { chat: "tg:1" }), []],
  ["an unsent reply", ({ hub }) => hub.db.write((tx) => hub.outbox.notify(tx, "tg:1", "late")), ["late"]],
])("with keepDays shorter than its wait, %s keeps its files and history", async (_what, leaveOpen, unsent) => {
  const bench = await startBench({ limits: { keepDays: 1 } });
  const { hub } = bench;
  const receive = async (name) => {
    utimesSync((await keepBytes(bench.home, name, Buffer.from(name))).path, bench.time / SECOND, bench.time / SECOND);
    await hub.db.write((tx) => hub.history.save(tx, "tg:1", name, "1", { text: name }));
  };
  await receive("stale");
  await bench.pass(DAY);
  await receive("needed");
  await leaveOpen(bench);
  await bench.pass(3 * DAY);
  await hub.pruneOld();
  expect(readdirSync(bench.home.files)).toEqual([expect.stringMatching(/-needed$/)]);
  expect(hub.history.latest("tg:1", 10).map(({ text }) => text)).toEqual(["needed"]);
  expect(bench.told("tg:1")).toEqual(expect.arrayContaining(unsent));
});

test("a mailbox that nobody reads is pruned like anything else", async () => {
  const bench = await startBench({ limits: { keepDays: 1 } });
  const { hub } = bench;
  await hub.db.write((tx) => hub.outbox.notify(tx, chat, "unread"));
  await bench.pass(2 * DAY);
  await hub.pruneOld();
  expect(bench.told(chat)).toEqual([]);
});

test("an event that was seen waits for its project", async () => {
  const bench = await startBench();
  const api = await bench.join("api");
  await bench.add("seen");
  await bench.tool(api, "inbox");
  await bench.add("only pushed");
  const web = await bench.join("web");
  await bench.leave(api);
  expect([texts(web), texts(await bench.join("api"))]).toEqual([["only pushed"], ["seen"]]);
});

test("after a restart a session has 30 seconds to reclaim what it held", async () => {
  const bench = await startBench();
  const [back, gone] = [await bench.join("back"), await bench.join("gone")];
  await bench.add("kept", { to: "back" });
  await bench.tool(gone, "inbox");
  await bench.pass(1);
  await bench.tool(gone, "inbox");
  await bench.add("released");
  bench.restart();
  await bench.rejoin(back);
  await bench.pass(29 * SECOND);
  expect(texts(back)).toEqual(["kept"]);
  await bench.pass(2 * SECOND);
  expect([texts(back), texts(gone)]).toEqual([["kept", "released"], ["released"]]);
});

test("a newer event supersedes a queued one, but not one that was pushed", async () => {
  const bench = await startBench();
  const add = (text) => bench.add(text, { lane: "webhook" }, { supersedes: "disk" });
  const ids = [await add("firing"), await add("resolved")];
  await bench.join("app");
  ids.push(await add("firing again"));
  expect(ids.map(bench.state)).toEqual(["superseded", "pushed", "pushed"]);
});

test("a prompt expires after 12 hours", async () => {
  const bench = await startBench();
  const { session, verdicts } = await bench.join("app");
  const request = { requestId: "abcde", toolName: "Bash", description: "", preview: "ls" };
  await bench.hub.db.write((tx) => bench.hub.approvals.prompts.open(tx, session, { key: "key", request }));
  await bench.pass(12 * HOUR);
  await expect(
    bench.hub.approvals.verdicts.give({ source: "http", id: "dev" }, { requestId: "abcde", behavior: "allow" }),
  ).rejects.toThrow("Expired");
  expect(verdicts).toEqual([]);
});

test("an event that was taken or retried away never counts as pushed to its old holder", async () => {
  const bench = await startBench();
  const holder = await bench.join("app");
  const [taken, retried] = [await bench.add("taken"), await bench.add("retried")];
  await bench.control("retryEvents", { ids: [retried] });
  bench.restart();
  await bench.rejoin(holder);
  expect(bench.state(retried)).toBe("queued");
  const taker = await bench.join("app", { listening: false });
  await bench.tool(taker, "inbox", { take: true });
  await bench.leave(taker);
  expect([bench.state(taken), texts(await bench.join("app"))]).toEqual(["queued", ["taken", "retried"]]);
});

test("removing a sender filters what they left waiting, and nobody else's", async () => {
  const bench = await startBench();
  const ids = [await bench.add("theirs", { chat }), await bench.add("another's", { chat: `${chat}2` })];
  await bench.control("removeSender", { name: "dev" });
  expect(ids.map(bench.state)).toEqual(["filtered", "queued"]);
});
