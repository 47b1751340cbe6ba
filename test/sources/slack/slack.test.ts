import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BOT_USER, FakeSlack, SLACK_SECRETS } from "../../support/fake-slack.ts";
import { deferred } from "../../support/running-source.ts";
import { describeContract } from "../../support/source-contract.ts";
import { ack, createWorld, textsOf } from "../../support/world.ts";

describeContract(async () => (await FakeSlack.start()).driver);

test("source add checks both tokens before it saves anything", async () => {
  const slack = await FakeSlack.start();
  onTestFinished(() => slack.close());
  const world = await createWorld();
  await world.serve();
  const add = (env) => world.run(["source", "add", "slack", "--api-root", slack.driver.entry.apiRoot], { env });
  expect((await add({ ...SLACK_SECRETS, SLACK_APP_TOKEN: "xapp-wrong" })).stderr).toContain("Nothing was saved");
  expect((await add(SLACK_SECRETS)).stdout).toContain("@test-bot");
  await expect.poll(async () => (await world.status()).sources[0].detail).toBeDefined();
});

async function setUp(config) {
  const slack = await FakeSlack.start();
  onTestFinished(() => slack.close());
  const world = await createWorld({ ...config, sources: { slack: slack.driver.entry } }, SLACK_SECRETS);
  await world.serve();
  await world.call("allow", { source: "slack", id: "u1", role: "approver" });
  await world.call("allowGroup", { source: "slack", id: "C1", requireMention: true });
  await expect.poll(async () => (await world.status()).sources[0].detail).toBeDefined();
  return { slack, world, claude: await world.session() };
}

test("a mention in a thread is one event; the reply lands there and pings nobody; files, edits and commands work", async () => {
  const { slack, world, claude } = await setUp();
  const { ts } = slack.say("U1", "a topic", { channel: "C1" });
  const message = slack.say("U1", `<@${BOT_USER}> see <https://a.example|this>`, {
    channel: "C1",
    thread_ts: ts,
    subtype: "file_share",
    files: [{ id: "F1", mimetype: "image/png" }],
  });
  const { content, meta } = await claude.nextEvent();
  expect([content, meta.user, readFileSync(meta.image_path, "utf8")]).toEqual([
    "see this (https://a.example)",
    "u1",
    "file bytes",
  ]);

  writeFileSync(join(world.project("app"), "log.txt"), "the log");
  await claude.callTool("reply", {
    chat_id: meta.chat_id,
    text: "**ok** <!channel> [x](!here) <@U2>",
    files: ["log.txt"],
  });
  expect(slack.sentIn("C1")).toMatchObject([{ thread_ts: ts, text: "*ok* &lt;!channel&gt; x (!here) &lt;@U2&gt;" }]);
  expect([slack.callsOf("upload")[0].raw, slack.callsOf("files.completeUploadExternal")[0].thread_ts]).toEqual([
    expect.stringContaining("the log"),
    ts,
  ]);
  await expect.poll(() => slack.callsOf("reactions.add")).toMatchObject([{ name: "eyes" }]);

  const edited = {
    ...message,
    files: [{ id: "elsewhere", mimetype: "image/png" }],
    text: `<@${BOT_USER}> never mind`,
    edited: { ts: "2.0" },
  };
  slack.send("events_api", {
    event: { type: "message", subtype: "message_changed", ts: "2.0", channel: "C1", message: edited },
  });
  expect((await claude.nextEvent()).content).toMatch(/^never mind\n.*not kept by Slack/);
  slack.send("slash_commands", { user_id: "U1", channel_id: "DU1", trigger_id: "t1", text: "sessions" });
  await expect.poll(() => slack.sentIn("DU1")[0].text).toContain("app: listening");
  expect([claude.events.length, slack.connections]).toEqual([2, 1]);
});

test("a thread's root passes the gate, a notice wakes nobody, and a forward is never a command", async () => {
  const { slack, claude } = await setUp();
  const under = (ts, user) => {
    slack.messages.push({ ts, user, channel: "C1", text: "the build is red" });
    slack.say("U1", `<@${BOT_USER}> fix this`, { channel: "C1", thread_ts: ts });
    return claude.nextEvent();
  };
  const { meta } = await under("1.000001", "U1");
  expect(meta.thread_root_text).toBe("the build is red");
  expect((await claude.callTool("fetch_messages", { channel: meta.chat_id })).text).toContain("the build is red");
  expect((await under("1.000002", "U3")).meta.thread_root_text).toContain("withheld");

  slack.say("U1", "pinned a message", { subtype: "pinned_item" });
  slack.say("U1", "", { attachments: [{ is_share: true, author_name: "Ann", text: "/sessions" }] });
  const forward = await claude.nextEvent();
  expect(forward).toMatchObject({ content: "/sessions", meta: { forwarded_from: "Ann" } });
  expect((await claude.callTool("fetch_messages", { channel: forward.meta.chat_id })).text).toContain("pinned item");
  slack.say("U1", `<@${BOT_USER}> /sessions`, { channel: "C1" });
  await expect.poll(() => slack.sentIn("C1").at(-1)?.text).toContain("app: ");
});

test("a mention in a channel and the thread under it are one chat, and a command stays in the channel", async () => {
  const { slack, claude } = await setUp();
  const { ts } = slack.say("U1", `<@${BOT_USER}> why is it red?`, { channel: "C1" });
  const { meta } = await claude.nextEvent();
  await claude.callTool("reply", { chat_id: meta.chat_id, text: "a test fails" });
  slack.say("U1", "which one?", { channel: "C1", thread_ts: ts });
  expect(await claude.nextEvent()).toMatchObject({ content: "which one?", meta: { chat_id: meta.chat_id } });
  slack.say("U1", `<@${BOT_USER}> /sessions`, { channel: "C1" });
  await expect.poll(() => slack.sentIn("C1").map(({ thread_ts }) => thread_ts)).toEqual([ts, undefined]);
});

test("a mention goes to the session that /use picked for its channel", async () => {
  const { slack, world, claude } = await setUp();
  const other = await world.session("other");
  for (const [index, [name, session]] of [
    ["app", claude],
    ["other", other],
  ].entries()) {
    slack.say("U1", `<@${BOT_USER}> /use ${name}`, { channel: "C1" });
    await expect.poll(() => slack.sentIn("C1")[index]?.text).toContain(`goes to ${name}`);
    slack.say("U1", `<@${BOT_USER}> for ${name}`, { channel: "C1" });
    expect((await session.nextEvent()).content).toBe(`for ${name}`);
  }
});

test("a socket refresh loses nothing, in threads either", async () => {
  const { slack, claude } = await setUp();
  const reconnect = deferred();
  slack.before = (method) => method === "apps.connections.open" && reconnect.promise;
  const opened = slack.callsOf("apps.connections.open").length;
  slack.send("disconnect");
  await expect.poll(() => slack.callsOf("apps.connections.open").length).toBe(opened + 1);
  const { ts } = slack.say("U1", "in the gap");
  slack.say("U1", "and under it", { thread_ts: ts });
  reconnect.resolve();
  await expect.poll(() => textsOf(claude)).toEqual(["in the gap", "and under it"]);
  expect(slack.connections).toBe(2);
});

test("an envelope is acknowledged only once it is stored", async () => {
  const { slack, claude } = await setUp({ limits: { openEvents: 1 } });
  slack.say("U1", "fits");
  const first = await claude.nextEvent();
  await expect.poll(() => slack.unacked.size).toBe(0);
  slack.say("U1", "does not fit yet");
  await expect.poll(() => slack.connections).toBeGreaterThan(1);
  expect(slack.unacked.size).toBe(1);
  await ack(claude, first);
  expect((await claude.nextEvent()).content).toBe("does not fit yet");
});
