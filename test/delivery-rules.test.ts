import { readdirSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../src/base/units.ts";
import { keepBytes } from "../src/hub/file-folder.ts";
import { notify } from "../src/hub/post.ts";
import { prune } from "../src/hub/prune.ts";
import { Bench } from "./support/in-process.ts";

const chat = "http:dev";
const texts = (client) => client.events.map(({ content }) => content);

async function setUp(config) {
  const bench = new Bench(config);
  onTestFinished(() => bench.close());
  await bench.control("addSender", { name: "dev", role: "approver" });
  return bench;
}

test("an event that waited says how long", async () => {
  const bench = await setUp();
  await bench.add("old");
  await bench.pass(3 * HOUR);
  expect((await bench.join("app")).events[0].meta.age).toBe("3h");
});

test("after two silent minutes the sender is told once, and the session ranks last until it confirms", async () => {
  const bench = await setUp();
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
  const bench = await setUp();
  const id = await bench.add("poison", { chat });
  for (let i = 0; i < 3; i++) await bench.leave(await bench.join("app"));
  const fourth = await bench.join("app");
  expect([bench.state(id), fourth.events]).toEqual(["parked", []]);
  expect(bench.told(chat)).toEqual([expect.stringContaining('Parked "poison"')]);
  await bench.control("retryEvents", { ids: [id] });
  expect(texts(fourth)).toEqual(["poison"]);
});

test("seven days park an event, and only settled events are pruned", async () => {
  const bench = await setUp();
  const [done, waiting] = [await bench.add("done"), await bench.add("waiting")];
  await bench.control("dropEvents", { ids: [done] });
  await bench.pass(7 * DAY);
  await prune(bench.hub.core);
  expect([bench.state(done), bench.state(waiting)]).toEqual(["filtered", "parked"]);
  await bench.pass(24 * DAY);
  await prune(bench.hub.core);
  expect(bench.state(done)).toBeUndefined();
  expect((await bench.tool(await bench.join("app"), "inbox")).text).toContain("waiting");
});

test.each([
  ["a queued message", (bench) => bench.add("see the file", { chat: "tg:1" }), []],
  ["an unsent reply", ({ hub: { core } }) => core.db.write(() => notify(core, "tg:1", "late")), ["late"]],
])("with keepDays shorter than its wait, %s keeps its files and history", async (_what, leaveOpen, unsent) => {
  const bench = await setUp({ limits: { keepDays: 1 } });
  const { core } = bench.hub;
  await bench.hub.courier.stop();
  const receive = async (name) => {
    utimesSync((await keepBytes(bench.home, name, Buffer.from(name))).path, bench.time / SECOND, bench.time / SECOND);
    await core.db.write(() => core.history.save("tg:1", name, "1", { text: name }));
  };
  await receive("stale");
  await bench.pass(DAY);
  await receive("needed");
  await leaveOpen(bench);
  await bench.pass(3 * DAY);
  await prune(core);
  expect(readdirSync(bench.home.files)).toEqual([expect.stringMatching(/-needed$/)]);
  expect(core.history.latest("tg:1", 10).map(({ text }) => text)).toEqual(["needed"]);
  expect(bench.told("tg:1")).toEqual(expect.arrayContaining(unsent));
});

test("a mailbox that nobody reads is pruned like anything else", async () => {
  const bench = await setUp({ limits: { keepDays: 1 } });
  const { core } = bench.hub;
  await core.db.write(() => notify(core, chat, "unread"));
  await bench.pass(2 * DAY);
  await prune(core);
  expect(bench.told(chat)).toEqual([]);
});

test("an event that was seen waits for its project", async () => {
  const bench = await setUp();
  const api = await bench.join("api");
  await bench.add("seen");
  await bench.tool(api, "inbox");
  await bench.add("only pushed");
  const web = await bench.join("web");
  await bench.leave(api);
  expect([texts(web), texts(await bench.join("api"))]).toEqual([["only pushed"], ["seen"]]);
});

test("after a restart a session has 30 seconds to reclaim what it held", async () => {
  const bench = await setUp();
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

test("a webhook backlog is announced once and never fed in, while new events and people get through", async () => {
  const bench = await setUp({ delivery: { window: 3 } });
  for (let i = 0; i < 4; i++) await bench.add(`alert ${i}`, { lane: "webhook" });
  const client = await bench.join("app");
  const fresh = await bench.add("fresh alert", { lane: "webhook" });
  await bench.add("person", { chat });
  await bench.tool(client, "ack", { event_ids: [fresh] });
  expect(texts(client)).toEqual(["fresh alert", "person"]);
  expect(client.notices).toEqual([
    { content: expect.stringContaining("4 webhook events"), meta: { notice: "backlog" } },
  ]);
  expect((await bench.tool(client, "inbox")).text).toMatch(/person[\s\S]*alert 0[\s\S]*alert 3/);
});

test("a newer event supersedes a queued one, but not one that was pushed", async () => {
  const bench = await setUp();
  const add = (text) => bench.add(text, { lane: "webhook" }, { supersedes: "disk" });
  const ids = [await add("firing"), await add("resolved")];
  await bench.join("app");
  ids.push(await add("firing again"));
  expect(ids.map(bench.state)).toEqual(["superseded", "pushed", "pushed"]);
});

test("a prompt expires after 12 hours", async () => {
  const bench = await setUp();
  const { session, verdicts } = await bench.join("app");
  const request = { requestId: "abcde", toolName: "Bash", description: "", preview: "ls" };
  await bench.hub.core.db.write(() => bench.hub.prompts.open(session, "key", request));
  await bench.pass(12 * HOUR);
  await expect(
    bench.hub.verdicts.give({ source: "http", id: "dev" }, { requestId: "abcde", behavior: "allow" }),
  ).rejects.toThrow("Expired");
  expect(verdicts).toEqual([]);
});

test("an event that was taken or retried away never counts as pushed to its old holder", async () => {
  const bench = await setUp();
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

test("retry pushes a webhook out of a backlog, and a drop by state keeps to its source", async () => {
  const bench = await setUp({ delivery: { window: 1 } });
  const ids = [
    await bench.add("a", { lane: "webhook" }),
    await bench.add("b", { lane: "webhook" }),
    await bench.add("c", { lane: "webhook" }, { source: "other" }),
  ];
  await bench.join("app");
  await bench.control("retryEvents", { ids: [ids[0]] });
  await bench.pass(1);
  await bench.control("dropEvents", { ids: [], state: "queued", source: "test" });
  expect(ids.map(bench.state)).toEqual(["pushed", "filtered", "queued"]);
});

test("removing a sender filters what they left waiting, and nobody else's", async () => {
  const bench = await setUp();
  const ids = [await bench.add("theirs", { chat }), await bench.add("another's", { chat: `${chat}2` })];
  await bench.control("removeSender", { name: "dev" });
  expect(ids.map(bench.state)).toEqual(["filtered", "queued"]);
});
