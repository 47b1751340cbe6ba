import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import definition from "../../../src/sources/discord/source.ts";
import { BOT_ID, DISCORD_TOKEN, FakeDiscord } from "../../support/fake-discord.ts";
import { RunningSource } from "../../support/running-source.ts";
import { describeContract } from "../../support/source-contract.ts";
import { createWorld, textsOf } from "../../support/world.ts";

describeContract(async () => (await FakeDiscord.start()).driver);

test("source add gives the link that invites the bot, and the hub connects", async () => {
  const discord = await FakeDiscord.start();
  onTestFinished(() => discord.close());
  const world = await createWorld();
  await world.serve();
  expect(
    await world.cli("source", "add", "discord", "--token", DISCORD_TOKEN, "--api-root", discord.driver.entry.apiRoot),
  ).toContain(`client_id=${BOT_ID}`);
  await expect.poll(async () => (await world.status()).sources[0].detail).toBeDefined();
});

async function setUp() {
  const discord = await FakeDiscord.start();
  onTestFinished(() => discord.close());
  const { entry, secrets } = discord.driver;
  const world = await createWorld({ delivery: { window: 0 }, sources: { discord: entry } }, secrets);
  await world.serve();
  await world.call("allow", { source: "discord", id: "1", role: "approver" });
  await expect.poll(async () => (await world.status()).sources[0].detail).toBeDefined();
  return { discord, world };
}

test("a thread has its channel's access; only a real mention counts; files, edits and reactions work; nobody is pinged", async () => {
  const { discord, world } = await setUp();
  const claude = await world.session();
  await world.call("allowGroup", { source: "discord", id: "50", requireMention: true });
  discord.channels.set("51", { id: "51", type: 11, parent_id: "50" });
  const inThread = { guild_id: "5", channel_id: "51" };
  const attachments = [
    { id: "7", filename: "a.png", content_type: "image/png", url: `http://${discord.origin}/cdn/a.png` },
  ];
  discord.say("1", "@everyone lunch?", { ...inThread, mention_everyone: true });
  const message = discord.say("1", `<@${BOT_ID}> look`, { ...inThread, mentions: [{ id: BOT_ID }], attachments });
  const { content, meta } = await claude.nextEvent();
  expect([content, readFileSync(meta.image_path, "utf8")]).toEqual(["look", "bytes of a.png"]);
  discord.dispatch("MESSAGE_UPDATE", message);
  discord.dispatch("MESSAGE_UPDATE", { ...message, content: "look again", edited_timestamp: new Date().toJSON() });
  expect(await claude.nextEvent()).toMatchObject({ content: "look again", meta: { edited: "true" } });

  writeFileSync(join(world.project("app"), "log.txt"), "the log");
  await claude.callTool("react", { chat_id: meta.chat_id, message_id: meta.message_id, emoji: "🎉" });
  await claude.callTool("reply", { chat_id: meta.chat_id, text: "@everyone done", files: ["log.txt"] });
  expect(discord.sentIn("51").map(({ allowed_mentions }) => allowed_mentions)).toEqual([{ parse: [] }, { parse: [] }]);
  expect(discord.calls.map(({ route, raw }) => route + raw).join()).toMatch(/reactions\/🎉[\s\S]*the log/);
  expect((await claude.callTool("fetch_messages", { channel: meta.chat_id })).text).toContain("lunch?");

  await claude.callTool("reply", { chat_id: meta.chat_id, text: "| a | b |\n|---|---|\n| 1 | 2 |" });
  expect(discord.sentIn("51").at(-1).content).toMatch(/^```/);
});

test("Claude can fetch a quoted file that the hub never received, and reads an app's late answer", async () => {
  const { discord, world } = await setUp();
  const claude = await world.session();
  const attachments = [{ id: "7", filename: "a.txt", url: `http://${discord.origin}/cdn/a.txt` }];
  const quoted = { id: "3", channel_id: "10", author: { id: "1" }, embeds: [{ title: "Disk full" }], attachments };
  discord.messages.push(quoted);
  discord.say("1", "why?", { type: 19, referenced_message: quoted });
  const { meta } = await claude.nextEvent();
  expect(meta.reply_to_text).toBe("Disk full");
  const { text } = await claude.callTool("download_attachment", { file_id: meta.reply_to_file_id });
  expect(readFileSync(/\/\S+a\.txt/.exec(text)[0], "utf8")).toBe("bytes of a.txt");

  const thinking = discord.say("1", "", { type: 20, flags: 128 });
  discord.dispatch("MESSAGE_UPDATE", { ...thinking, flags: 0, content: "done" });
  expect((await claude.nextEvent()).content).toBe("done");
});

test("a dropped socket resumes, and after downtime 250 messages are read back in order", async () => {
  const { discord, world } = await setUp();
  const claude = await world.session();
  discord.disconnect(4000);
  discord.say("1", "while away");
  await claude.nextEvent();
  expect([discord.identifies, discord.resumes]).toEqual([1, 1]);

  await world.cli("stop");
  const texts = Array.from({ length: 250 }, (_, i) => discord.say("1", `missed ${i}`).content);
  await world.serve();
  await expect.poll(() => textsOf(claude)).toEqual(["while away", ...texts]);
});

test.each([
  ["a fatal close code is explained and never retried", { refuseWith: 4014 }, /Message Content/, "give-up", 1],
  ["the last of the daily logins are not spent", { identifiesLeft: 20 }, /daily logins/, 3_601_000, 0],
])("%s", async (_name, state, message, next, identifies) => {
  const discord = Object.assign(await FakeDiscord.start(), state);
  onTestFinished(() => discord.close());
  const starting = new RunningSource(definition, discord.driver, []).start();
  await expect(starting).rejects.toMatchObject({ message: expect.stringMatching(message), next });
  expect(discord.identifies).toBe(identifies);
});
