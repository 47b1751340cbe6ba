import { basename } from "node:path";
import { expect, test } from "vitest";
import { keepBytes } from "../../../src/hub/home/file-folder.ts";
import { serveConsole, startConsole } from "../../support/console.ts";
import { bash } from "../../support/hosted-world.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";

const REFUSED = { failed: true, text: expect.stringContaining("is now someone else's") };

async function passOn(site, role = "member") {
  await site.bench.control("remove", { source: "web", id: "ann" });
  await site.admit("ann", role);
  return site.signIn("ann");
}
const chatOf = async (browser, session) =>
  (await browser.call("chat", { session, limit: 20 })).body.map(({ text }) => text);

test("whoever gets a removed person's name gets none of their messages, files, runs, changes or conversation", async () => {
  const { bench, model, idle } = await startWorkspaceBench();
  const { hub } = bench;
  await bench.configure(["sources", "web"], { type: "web" });
  const site = await serveConsole(bench);
  await site.admit("ann");
  await site.admit("ann2");
  const first = await site.signIn("ann");
  model.script.push(bash("echo hush > secret.txt"), "The secret is written.");
  await first.say({ text: "write my secret", session: "app" });
  await bench.until(async () => (await bench.control("listRuns", { limit: 1 }))[0]?.change).toBeDefined();
  await idle();
  const [{ id: run, change }] = await bench.control("listRuns", { limit: 1 });
  const file = await keepBytes(hub.home, "notes.txt", Buffer.from("hush"));
  await hub.db.write((tx) => {
    for (const chat of ["web:ann", "web:ann2"])
      hub.history.save(tx, chat, "f", "ann", { text: "secret", attachments: [file] });
    hub.changes.table.change(tx, change, { proposal: { chats: ["web:ann/app", "web:ann2"] } });
  });
  const statuses = async ({ call, headers }) => [
    (await fetch(`${site.url}/console/files/${basename(file.path)}`, { headers })).status,
    (await call("showRun", { id: run })).status,
    (await call("carryOn", { id: run })).status,
    (await call("showChange", { id: change })).status,
  ];
  expect(await statuses(first)).toEqual([200, 200, 200, 200]);

  const heir = await passOn(site);
  expect(await statuses(heir)).toEqual([403, 403, 403, 403]);
  expect((await heir.call("actOnChange", { id: change, action: "discard" })).status).toBe(403);
  expect([await chatOf(heir), await chatOf(heir, "app")]).toEqual([[], []]);
  expect([(await heir.call("listRuns", { limit: 9 })).body, (await heir.call("listChanges")).body]).toEqual([[], []]);
  expect(hub.changes.find(change).proposal.chats).toEqual(["web:ann2"]);
  expect(await chatOf(await site.signIn("ann2"))).toEqual(["secret"]);
  expect((await (await site.signIn()).call("showRun", { id: run })).body.subject).toBe("write my secret");

  model.script.push("Welcome.");
  await heir.say({ text: "hello", session: "app" });
  await bench.until(() => chatOf(heir, "app")).toContain("Welcome.");
  expect(model.requests.at(-1)).not.toMatch(/my secret|hush/);
  expect((await heir.call("listRuns", { limit: 9 })).body.map(({ subject }) => subject)).toEqual(["hello"]);
});

test("a terminal's late reply does not reach the name's next holder, and their own are answered", async () => {
  const site = await startConsole();
  const { bench, hub } = site;
  const claude = await bench.join("app");
  await site.admit("ann");
  const { id } = (await (await site.signIn("ann")).say({ text: "my secret" })).body;
  await bench.settle();
  const heir = await passOn(site);

  const reply = (text, more) => bench.tool(claude, "reply", { chat_id: "web:ann", text, ...more });
  for (const more of [{}, { event_ids: [] }, { event_ids: [id] }])
    expect(await reply("late", more)).toMatchObject(REFUSED);
  await hub.db.write((tx) => hub.outbox.notify(tx, "web:ann", "a late notice", { answers: [id] }));
  const own = (await heir.say({ text: "hello" })).body;
  await bench.settle();
  await reply("Welcome.", { event_ids: [own.id] });
  await reply("And more.");
  expect(await chatOf(heir)).toEqual(["hello", "Welcome.", "And more."]);
});

test("nor does one reach the next holder of a sender's name", async () => {
  const { bench } = await startConsole();
  const claude = await bench.join("app");
  await bench.add("my secret", { chat: "http:dev" });
  await bench.settle();
  await bench.control("removeSender", { name: "dev" });
  await bench.control("addSender", { name: "dev" });
  expect(await bench.tool(claude, "reply", { chat_id: "http:dev", text: "late" })).toMatchObject(REFUSED);
  expect(bench.told("http:dev")).toEqual([]);
});

test("an approver does not inherit a terminal's run that the name's earlier holder only joined", async () => {
  const site = await startConsole();
  const { bench, hub } = site;
  await site.admit("ann", "approver");
  const ids = [await bench.add("a webhook"), await bench.add("my secret", { chat: "web:ann/app" })];
  const { session } = await bench.join("app");
  const { id } = await hub.db.write((tx) => hub.runs.begin(tx, session, hub.lifecycle.events.findAll(ids)));
  expect((await (await site.signIn("ann")).call("showRun", { id })).status).toBe(200);
  expect((await (await passOn(site, "approver")).call("showRun", { id })).status).toBe(403);
});

test("what a restored backup holds under a free name is not inherited, and the owner keeps their chat", async () => {
  const site = await startConsole();
  const { bench, hub } = site;
  await hub.db.write((tx) => {
    for (const id of ["ann", "owner"]) hub.history.save(tx, `web:${id}`, "1", id, { text: "secret" });
  });
  await site.admit("ann");
  await bench.control("remove", { source: "web", id: "owner" });
  await site.admit("owner", "approver");
  expect([await chatOf(await site.signIn("ann")), await chatOf(await site.signIn())]).toEqual([[], ["secret"]]);
});

test("a change of role keeps a person's chat and drafts, and the name's next holder has drafts of their own", async () => {
  const site = await startConsole();
  const draftsOf = ({ headers }) => headers["x-console-key"].split(".")[1];
  await site.admit("ann");
  const first = await site.signIn("ann");
  await first.say({ text: "mine" });
  await site.bench.pass(1000);
  await site.admit("ann", "approver");
  expect(await chatOf(first)).toContain("mine");
  expect(draftsOf(await site.signIn("ann"))).toBe(draftsOf(first));
  expect(draftsOf(await passOn(site))).not.toBe(draftsOf(first));
});

test("a message whose sender is removed while it is being taken in is dropped", async () => {
  const site = await startConsole();
  await site.admit("ann");
  const running = site.hub.sources.get("web");
  await running.loaded;
  const saying = running.source.say({ account: "ann", text: "secret", files: [new File(["hush"], "a.txt")] });
  await site.bench.control("remove", { source: "web", id: "ann" });
  expect([await saying, site.hub.history.latest("web:ann", 9)]).toEqual([{ state: "dropped" }, []]);
});
