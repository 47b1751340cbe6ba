import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { GUIDES } from "../../../src/sources/chat-sdk/guides.ts";
import { explain } from "../../../src/sources/chat-sdk/outgoing.ts";
import { createSource } from "../../../src/sources/chat-sdk/source.ts";
import { AdapterState } from "../../../src/sources/chat-sdk/state.ts";
import { createWorld } from "../../support/world.ts";

const ann = { userId: "ann", fullName: "Ann" };
const direct = { kind: "person", id: "ann" };
const said = (id, more) => ({ id, text: `text ${id}`, author: ann, ...more });

const linksTo = (...urls) => ({ children: [{ children: urls.map((url) => ({ type: "link", url })) }] });

function fakeStore() {
  const saved = new Map();
  return {
    load: (key) => saved.get(key)?.value,
    keepMsOf: (key) => saved.get(key).keepMs,
    // As in the hub, a value can be read only once it is committed.
    save: (key, value, keepMs) => turn().then(() => void saved.set(key, { value, keepMs })),
  };
}

/** The source, around an adapter for a platform that it does not know. */
async function start(entry = {}, overrides = {}) {
  const adapter = {
    name: "acme",
    userName: "claude",
    initialize: async (chat) => (adapter.chat = chat),
    isDM: (threadId) => threadId.startsWith("dm:"),
    channelIdFromThreadId: (threadId) => threadId.split("/")[0],
    postMessage: vi.fn(async () => ({ id: "p1" })),
    disconnect: vi.fn(),
    ...overrides,
  };
  const context = {
    ...fakeStore(),
    name: "acme",
    places: () => [direct],
    accept: vi.fn(async () => ({ state: "queued" })),
    press: vi.fn(async () => "Allow sent"),
    connected: () => (context.problem = undefined),
    fault: (problem) => (context.problem = problem),
  };
  const make = (_secret, log) => Object.assign(adapter, { log });
  const source = createSource(make, { package: "acme-adapter", ...entry }, context);
  const stopping = new AbortController();
  const running = source.run(stopping.signal);
  running.catch(() => {});
  onTestFinished(() => stopping.abort());
  /** A webhook that the adapter answers with 200 as soon as it has called `handOver`. */
  const webhook = async (handOver) => {
    adapter.handleWebhook = async (_request, options) => {
      handOver(adapter.chat, options);
      return new Response("ok");
    };
    const request = { method: "POST", url: "http://localhost/", headers: new Headers(), body: new Uint8Array() };
    return (await source.receive(request)).status;
  };
  const hear = (threadId, ...messages) =>
    webhook((chat, options) => messages.map((message) => chat.processMessage(adapter, threadId, message, options)));
  const accepted = () => context.accept.mock.calls.map(([message]) => message);
  return { adapter, context, source, webhook, hear, accepted, running, stop: () => stopping.abort() };
}

describe("the answer to a webhook", () => {
  test.each([
    ["passes the request's options on", (chat, options) => chat.processMessage(null, "dm:1", said("1"), options)],
    ["leaves them out", (chat) => chat.processMessage(null, "dm:1", said("1"))],
    ["fetches the message later", (chat, options) => chat.processMessage(null, "dm:1", async () => said("1"), options)],
    [
      "hands it over from a later task",
      (chat, options) =>
        options.waitUntil(turn().then(() => void chat.processMessage(null, "dm:1", said("1"), options))),
    ],
  ])("waits for the store, and fails with it, when the adapter %s", async (_how, handOver) => {
    const { webhook, context } = await start();
    context.accept.mockImplementationOnce(() => turn().then(() => Promise.reject(new Error("The disk is full."))));
    expect([await webhook(handOver), context.problem]).toEqual([503, expect.stringContaining("The disk is full.")]);
    expect([await webhook(handOver), context.problem]).toEqual([200, undefined]);
  });

  test("no message overtakes one that could not be stored", async () => {
    const { hear, context, accepted } = await start();
    context.accept.mockRejectedValueOnce(new Error("busy"));
    expect(await hear("dm:1", said("1"), said("2"))).toBe(503);
    await turn();
    expect(await hear("dm:1", said("1"), said("2"))).toBe(200);
    expect(accepted().map(({ id }) => id)).toEqual(["1", "1", "2"]);
  });

  test("a message that cannot be read is refused by name, and holds up no other", async () => {
    const { hear, context, accepted } = await start();
    expect(await hear("dm:1", said("1", { author: {} }), said("2"))).toBe(503);
    expect(context.problem).toMatch(/author\.userId.*update it/);
    await expect.poll(() => accepted().map(({ id }) => id)).toEqual(["2"]);
  });

  test("an error that the adapter only logs is shown, and events of other kinds are ignored", async () => {
    const { webhook, adapter, context } = await start();
    expect([await webhook((chat) => chat.processReaction({})), context.problem]).toEqual([200, undefined]);
    await webhook(() => adapter.log.child("x").error("Failed to parse", { error: new Error("no sender") }));
    expect(context.problem).toContain("Failed to parse: no sender.");
  });

  test("is 503 while the adapter cannot start", async () => {
    const { hear, running } = await start({}, { initialize: () => Promise.reject(new Error("Bad token")) });
    await expect(running).rejects.toThrow("acme-adapter could not start: Bad token. Check its options and secrets.");
    expect(await hear("dm:1", said("1"))).toBe(503);
  });
});

test.each([
  ["dm:1", { id: 7, metadata: { dateSent: new Date(5) } }, { id: "7", sentAt: 5, sender: { id: "ann", name: "Ann" } }],
  ["dm:1", { metadata: { dateSent: new Date(Number.NaN) } }, { sentAt: undefined }],
  ["room", {}, { group: "room", thread: undefined, mentioned: false }],
  ["room/9", { isMention: true }, { group: "room", thread: "room/9", mentioned: true }],
  ["room", { text: "Hi @Claude." }, { mentioned: true }],
  ["room", { text: "@claude-two, mail me@claude" }, { mentioned: false }],
  ["room", { text: "@Claude /stop" }, { mentioned: true, text: "/stop" }],
  ["dm:1", { text: " " }, { text: "(a message with nothing that can be read)" }],
  [
    "dm:1",
    { text: "ENG-42 and www.b.example", formatted: linksTo("https://a.example/ENG-42", "http://www.b.example") },
    { text: "ENG-42 and www.b.example\nhttps://a.example/ENG-42" },
  ],
  ["dm:1", { replyTo: said("0") }, { quote: { id: "0", senderId: "ann", text: "text 0" } }],
  ["dm:1", { attachments: [{ type: "file", url: "https://d.example/1" }] }, { text: "text 1\nhttps://d.example/1" }],
])("in %s, %j is read as %j", async (threadId, given, expected) => {
  const { hear, accepted } = await start();
  await hear(threadId, said("1", given));
  expect(accepted()).toMatchObject([expected]);
});

test("the bot's own messages are left out, and each edit has its own revision", async () => {
  const { hear, webhook, accepted } = await start();
  await hear("dm:1", said("1", { author: { ...ann, isMe: true } }), said("2"));
  for (const text of ["a", "b", "b"])
    await webhook((chat, options) =>
      chat.processMessageUpdated({ threadId: "dm:1", message: said("2", { text }) }, options),
    );
  const [original, ...edits] = accepted().map(({ revision }) => revision);
  expect([original, edits.length, new Set(edits).size]).toEqual([undefined, 3, 2]);
});

test("a file is found again after a restart where the adapter can, and else says that it is gone", async () => {
  const fetchData = async () => Buffer.from("bytes");
  const rehydrateAttachment = (file) => ({ ...file, fetchData: file.fetchMetadata && fetchData });
  const before = await start({}, { rehydrateAttachment });
  const attachments = [
    { type: "image", fetchMetadata: { id: "1" }, fetchData },
    { type: "file", data: new Blob(["inline"]) },
  ];
  await before.hear("dm:1", said("1", { attachments }));
  const [photo, document] = before.accepted()[0].attachments;
  const after = await start({}, { rehydrateAttachment });
  const read = async ({ source }, file) => `${file.kind} ${Buffer.from(await source.download(file))}`;
  expect([await read(before, document), await read(after, photo)]).toEqual(["document inline", "photo bytes"]);
  await expect(read(after, document)).rejects.toThrow("no longer has this file");
});

test.each([
  [{}, {}, false],
  [{ trustSenders: true }, {}, true],
  [{}, { name: "teams" }, true],
  [{ trustSenders: false }, { name: "teams" }, false],
  [{}, { name: "gchat", disableSignatureVerification: true }, false],
])("with %j and the adapter %j, approving is %s", async (entry, overrides, allowed) => {
  const { source, hear, webhook, accepted, context } = await start({ supports: ["buttons"], ...entry }, overrides);
  await hear("dm:1", said("1"));
  await webhook((chat, options) => chat.processAction({ actionId: "allow", user: ann }, options));
  expect([accepted()[0].forgeable, source.buttons, context.press.mock.calls.length]).toEqual([
    !allowed,
    allowed,
    +allowed,
  ]);
  if (allowed) expect(source.personId("ann", "approver")).toBe("ann");
  else expect(() => source.personId("ann", "approver")).toThrow('"trustSenders": true');
});

describe("sending", () => {
  test("an unknown adapter is given Markdown, and nothing that it may not have", async () => {
    const { source, adapter, hear, stop, running } = await start();
    await expect(source.send({ place: direct, text: "hi" })).rejects.toMatchObject({ next: "give-up" });
    await hear("dm:7", said("1"));
    expect(await source.send({ place: direct, text: "**hi** {{emoji:x}}" })).toBe("p1");
    expect(adapter.postMessage.mock.calls).toEqual([["dm:7", { markdown: "**hi** {\u200b{emoji:x}}" }]]);
    expect([source.edit, source.react, source.limits.fileBytes]).toEqual([undefined, undefined, undefined]);
    stop();
    await running;
    expect(adapter.disconnect).toHaveBeenCalledOnce();
  });

  test.each(["elsewhere/1", "dm:1"])("a group's chat id cannot lead to the thread %s", async (thread) => {
    const { source, adapter } = await start();
    await expect(source.send({ place: { kind: "group", id: "room", thread } })).rejects.toThrow("not in this group");
    expect(adapter.postMessage).not.toHaveBeenCalled();
  });

  test("a prompt whose buttons are refused counts as sent", async () => {
    const { source, adapter } = await start({}, { openDM: async (id) => `dm:${id}` });
    adapter.postMessage.mockResolvedValueOnce({ id: "text" }).mockRejectedValueOnce(new Error("no cards"));
    expect(await source.send({ place: direct, text: "Run?", buttons: [{ label: "Allow", data: "a" }] })).toBe("text");
    expect(adapter.postMessage).toHaveBeenCalledTimes(2);
  });

  test.each([
    [{ code: "RATE_LIMITED", retryAfter: 7 }, 7000],
    [{ code: "RATE_LIMITED", status: 400 }, undefined],
    [{ code: "AUTH_FAILED", status: 400 }, undefined],
    [{ code: "NETWORK_ERROR" }, undefined],
    [{ status: 503 }, undefined],
    [{ code: "NETWORK_ERROR", originalError: { status: 404 } }, "give-up"],
    [{ code: "PERMISSION_DENIED" }, "give-up"],
    [{ status: 400 }, "give-up"],
  ])("after the error %j, the hub's next step is %s", (fields, next) => {
    expect(explain(Object.assign(new Error("No"), fields), "acme").next).toBe(next);
  });
});

test("the adapter's state is kept in order, with its lifetimes", async () => {
  const store = fakeStore();
  const state = new AdapterState(store);
  expect([await state.get("a"), await state.getList("l")]).toEqual([null, []]);
  expect(await Promise.all([1, 2].map((n) => state.setIfNotExists("a", n, 50)))).toEqual([true, false]);
  for (const n of [1, 2, 3]) state.appendToList("l", n, { maxLength: 2 });
  expect([await state.getList("l"), await new AdapterState(store).get("a")]).toEqual([[2, 3], 1]);
  expect(store.keepMsOf("adapter a")).toBe(50);
  await state.delete("a");
  expect(await state.get("a")).toBe(null);

  const lock = await state.acquireLock("t", 60_000);
  await state.releaseLock({ ...lock, token: "another's" });
  expect([await state.acquireLock("t", 1), await state.extendLock(lock, 60_000)]).toEqual([null, true]);
  await state.releaseLock(lock);
  expect(await state.acquireLock("t", 1)).not.toBe(null);
});

const WORKING = "({ name: 'acme', async initialize() {}, postMessage() {}, handleWebhook: () => new Response('hi') })";

/** Like the published adapters, it can only be imported, not required. */
function writePackage(root, name, code) {
  const folder = join(root, "node_modules", name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ exports: { import: "./index.mjs" } }));
  writeFileSync(join(folder, "index.mjs"), code);
}

test("each broken adapter is named with its fix, and other sources carry on", async () => {
  const one = `export const createAcmeAdapter = () => ${WORKING};`;
  const two = `${one} export const createOtherAdapter = () => 1;`;
  const cases = {
    absent: [undefined, {}, /absent is not installed\. Run: npm install --prefix .* absent && switchboard restart/],
    unloadable: ['import "its-dependency";', {}, /could not be loaded: .*its-dependency.*reinstall/],
    empty: ["export const version = 1;", {}, /not a Chat SDK adapter\. Correct "package"/],
    several: [two, {}, /Set "factory" to one of: createAcmeAdapter, createOtherAdapter/],
    misnamed: [one, { factory: "create" }, /no function named create\. Set "factory" to one of: createAcmeAdapter/],
    wrong: [two, { factory: "createOtherAdapter" }, /does not make a Chat SDK adapter/],
    secretless: [one, { secretsEnv: { token: "UNSET" } }, /UNSET is not set\. Add UNSET=/],
    passwordless: [one.replace("'acme'", "'teams'"), { options: { appId: "1" } }, /needs appPassword.*"secretsEnv"/],
    throwing: [
      'export const createAcmeAdapter = ({ auth }) => { throw new Error("Bad token " + auth.token) };',
      { secretsEnv: { "auth.token": "TOKEN" } },
      /could not be set up: Bad token (?!undefined|hunter2).*"options"/,
    ],
    unstarting: [one.replace("initialize() {}", "initialize() { throw 'Offline' }"), {}, /could not start: Offline/],
    working: [two, { factory: "createAcmeAdapter" }, /^acme, at \/hooks\/working$/],
  };
  const sources = Object.entries(cases).map(([name, [, more]]) => [name, { type: "chat-sdk", package: name, ...more }]);
  const world = await createWorld({ sources: Object.fromEntries(sources) }, { TOKEN: "hunter2-hunter2" });
  for (const [name, [code]] of Object.entries(cases)) if (code) writePackage(world.home.root, name, code);
  await world.cli("restart");
  await expect
    .poll(async () => (await world.status()).sources.map(({ name, fault, detail }) => [name, fault ?? detail]))
    .toEqual(Object.entries(cases).map(([name, [, , expected]]) => [name, expect.stringMatching(expected)]));
  expect((await world.get("/hooks/working")).text).toBe("hi");
});

test.skipIf(process.platform === "win32")("source add installs a package only when told to", async () => {
  const world = await createWorld();
  const bin = world.project("bin");
  const args = join(bin, "args");
  writePackage(bin, "acme", `export const createAcmeAdapter = () => ${WORKING};`);
  writeFileSync(join(bin, "npm"), `#!/bin/sh\necho "$@" > ${args}\ncp -R ${bin}/node_modules "$3"\n`, { mode: 0o755 });
  const env = { PATH: bin + delimiter + process.env.PATH, CHAT_API_KEY: "acme-secret-key" };
  const add = (...flags) => world.run(["source", "add", "chat-sdk", "chat", ...flags], { env });

  expect((await add("--package", "acme")).stderr).toMatch(/with the hub's rights.*add --install/);
  expect((await add("--install", "--package=--global")).stderr).toContain("With --package, give whatsapp");
  expect(existsSync(args)).toBe(false);

  const flags = "--package acme --install --setting id=007 api.tls=false --secret-setting apiKey";
  const { stdout, stderr } = await add(...flags.split(" "));
  expect(stdout, stderr).toMatch(/hub's rights.*\/hooks\/chat.*"trustSenders": true/s);
  expect(readFileSync(args, "utf8")).toBe(`install --prefix ${world.home.root} --ignore-scripts --save-exact acme\n`);
  expect(JSON.parse(readFileSync(world.home.config, "utf8")).sources.chat).toEqual({
    type: "chat-sdk",
    package: "acme",
    options: { id: "007", api: { tls: false } },
    secretsEnv: { apiKey: "CHAT_API_KEY" },
  });
  expect(readFileSync(world.home.secrets, "utf8")).toBe("CHAT_API_KEY=acme-secret-key\n");
});

test.each(Object.entries(GUIDES))("source add installs the version of %s that is tested", (name, { version }) => {
  expect(readFileSync("scripts/install-adapters", "utf8")).toContain(`${name}@${version}`);
  expect(readFileSync("docs/chat-sdk.md", "utf8")).toContain(`\`${name}\` ${version}`);
});
