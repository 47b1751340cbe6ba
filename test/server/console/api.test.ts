import { expect, test } from "vitest";
import { readPayload } from "../../../src/base/json.ts";
import { startConsole } from "../../support/console.ts";

const CHAT_ONLY = ["listAccess", "pair", "changeAccount", "audit", "listEvents", "dropEvents", "forgetApprovals"];

test.each([
  ["demoted", { role: "member" }, []],
  ["limited to one session", { sessions: ["api"] }, ["Session api"]],
])("an owner who is %s may chat, and sees and changes nothing else", async (_name, change, titles) => {
  const site = await startConsole();
  const { call, say } = await site.signIn();
  for (const name of ["api", "infra"]) await site.ask(await site.bench.join(name), { command: "ls" });
  await call("changeAccount", { source: "web", id: "owner", ...change });

  for (const name of CHAT_ONLY) expect((await call(name)).status, name).toBe(403);
  const { managed, prompts } = (await call("overview")).body;
  expect([managed, prompts.map(({ title }) => title.split(" wants")[0])]).toEqual([undefined, titles]);
  expect((await say({ text: "hello", session: "api" })).status).toBe(200);
});

test("removing the owner signs every browser out, for good", async () => {
  const { bench, signIn } = await startConsole();
  const { call } = await signIn();
  await bench.control("remove", { source: "web", id: "owner" });
  expect((await call("listAccess")).status).toBe(401);
  await bench.control("allow", { source: "web", id: "owner", role: "approver" });
  expect((await call("listAccess")).status).toBe(401);
});

test("of a long conversation, only what has changed is sent again", async () => {
  const { hub, bench, signIn } = await startConsole();
  const { call, say } = await signIn();
  const save = (tx, id, text) => hub.history.save(tx, "web:owner", id, null, { text });
  await hub.db.write((tx) => Array.from({ length: 120 }, (_, i) => save(tx, `m${i}`, `reply ${i}`)));
  await say({ id: "mine", text: "waiting" });
  const first = (await call("chat", { limit: 100 })).body;

  await hub.db.write((tx) => [save(tx, "m50", "edited"), save(tx, "new", "\\[new\\]")]);
  await bench.join("api");
  const { body } = await call("chat", { limit: 100, from: first[0].seq, known: first.map(({ version }) => version) });
  expect(body[0]).toBe(first[0].version);
  expect(body.filter(({ id, author }) => id && author !== "hub").map(({ text, state }) => [text, state])).toEqual([
    ["edited", undefined],
    ["waiting", "pushed"],
    ["[new]", undefined],
  ]);
});

test("conversations are listed whatever their names, and no other chat is", async () => {
  const { hub, signIn } = await startConsole();
  const chats = ["web:owner/a", "web:owner/a%2Fb", "web:owner/é", "web:owner-2", "web:owner2"];
  await hub.db.write((tx) => chats.map((chat) => hub.history.save(tx, chat, "1", null, { text: "hi" })));
  expect((await (await signIn()).call("overview")).body.conversations).toEqual(
    ["", "a", "a/b", "é"].map((session, latest) => ({ session, latest })),
  );
});

test("a command in a session's conversation is about that session, and /use there is refused", async () => {
  const { bench, signIn } = await startConsole();
  const { say } = await signIn();
  for (const name of ["beta", "gamma"]) await bench.join(name);
  for (const session of ["beta", "gamma"]) {
    await say({ text: "/status", session });
    expect(bench.told(`web:owner/${session}`)).toEqual([expect.stringContaining(`goes to ${session}`)]);
  }
  expect(await say({ text: " /USE beta", session: "gamma" })).toEqual({
    status: 400,
    body: { error: expect.stringContaining("always goes to gamma") },
  });
});

test("a reply is shown without the label that names its session", async () => {
  const site = await startConsole();
  const { call } = await site.signIn();
  await site.post("my_app", "Hello.", { named: true });
  await expect.poll(async () => (await call("chat", { session: "my_app", limit: 1 })).body[0]?.text).toBe("Hello.");
});

test("a message that is too long is refused, so that the page keeps it", async () => {
  const { say } = await (await startConsole({ limits: { messageBytes: 2048 } })).signIn();
  expect([
    (await say({ text: "é".repeat(1025) })).status,
    (await say({ text: "a".padEnd(2048, "\n") })).status,
  ]).toEqual([413, 200]);
});

test("a payload is indented, with its numbers as they were sent, and a long one is cut", async () => {
  const { bench, signIn } = await startConsole();
  const id = await bench.add("big", {}, { payload: readPayload('{"id":12345678901234567890,"list":[1]}') });
  expect((await (await signIn()).call("showEvent", { id })).body.payloadText).toBe(
    '{\n  "id": 12345678901234567890,\n  "list": [\n    1\n  ]\n}',
  );
  const long = await bench.add("long", {}, { payload: { log: "x".repeat(300_000) } });
  const { payloadText, isPayloadCut } = (await (await signIn()).call("showEvent", { id: long })).body;
  expect([payloadText.length, isPayloadCut]).toEqual([256 * 1024, true]);
});
