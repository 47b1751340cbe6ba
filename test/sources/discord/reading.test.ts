import { MessageType } from "@discordjs/core";
import { afterAll, beforeAll, expect, test } from "vitest";
import definition from "../../../src/sources/discord/source.ts";
import { BOT_ID, FakeDiscord } from "../../support/fake-discord.ts";
import { RunningSource } from "../../support/running-source.ts";

let discord;
let hub;
beforeAll(async () => {
  discord = await FakeDiscord.start();
  discord.channels.set("50", { id: "50", type: 0, guild_id: "5", name: "ops" });
  discord.roles = [
    { id: "70", name: "test-bot", tags: { bot_id: BOT_ID } },
    { id: "71", name: "other-bot", tags: { bot_id: "901" } },
  ];
  hub = await new RunningSource(definition, discord.driver, [{ kind: "group", id: "50" }]).start();
});
afterAll(() => hub.stop().then(() => discord.close()));

const say = (fields) => discord.say("1", "", { guild_id: "5", channel_id: "50", ...fields });
const read = (fields) => hub.received(say(fields).id);
const photo = () => ({ id: "7", filename: "a.png", content_type: "image/png", url: `http://${discord.origin}/cdn/a` });
const bytesOf = async (attachment) => Buffer.from(await hub.source.download(attachment)).toString();
const app = { id: "2", bot: true };
const alert = { type: "rich", title: "Disk full", description: "db1" };
const forward = (message, channel_id = "50") => ({
  message_reference: { type: 1, channel_id, guild_id: "5", message_id: "3" },
  message_snapshots: [{ message }],
});

const TYPES = Object.entries(MessageType).filter(([, type]) => typeof type === "number");
test.each(TYPES)("the type %s is either its sender's words or a described notice", async (name, type) => {
  const { text, historyOnly } = await read({ type, content: "/stop" });
  if (["Default", "Reply", "ChatInputCommand", "ContextMenuCommand"].includes(name))
    expect([text, historyOnly]).toEqual(["/stop", false]);
  else expect([text.replaceAll(" ", ""), historyOnly]).toEqual([`(${name.toLowerCase()}:/stop)`, true]);
});

test.each([
  [`<@${BOT_ID}> /stop`, { mentions: [{ id: BOT_ID }] }, "/stop", true],
  [`<@!${BOT_ID}>, /stop app`, { mentions: [{ id: BOT_ID }] }, "/stop app", true],
  [`/stop <@${BOT_ID}>`, { mentions: [{ id: BOT_ID }] }, "/stop", true],
  ["<@&70> /stop", { mention_roles: ["70"] }, "/stop", true],
  ["hi <@&70>", { mention_roles: ["70"] }, "hi @test-bot", true],
  ["<@&71> /stop", { mention_roles: ["71"] }, "@other-bot /stop", false],
  ["@everyone hi", { mention_everyone: true }, "@everyone hi", false],
  ["ask <@2> or <@3> in <#50>", { mentions: [{ id: "2", username: "ann" }] }, "ask @ann or @3 in #ops", false],
  ["<:ok:1> <a:go:2> </a b:3> <t:0:R>", {}, ":ok: :go: /a b 1970-01-01T00:00:00.000Z", false],
  ["`<@2>` ```\n<t:0>\n```", {}, "`<@2>` ```\n<t:0>\n```", false],
  ["[a](https://x.test/a)", {}, "[a](https://x.test/a)", false],
])("the text %j is read as it shows", async (content, more, text, mentioned) => {
  expect(await read({ content, ...more })).toMatchObject({ text, mentioned });
});

test.each([
  [{ type: 10, content: "Down" }, "Down"],
  [{ type: 1, components: [{ type: 2, label: "Open", url: "x:1" }] }, "(button: Open x:1)"],
  [{ type: 3, placeholder: "Region", options: [{ label: "eu" }, { label: "us" }] }, "(select menu: Region eu, us)"],
  [{ type: 5 }, "(user select)"],
  [{ type: 6 }, "(role select)"],
  [{ type: 7 }, "(mentionable select)"],
  [{ type: 8 }, "(channel select)"],
  [
    { type: 9, components: [{ type: 10, content: "a" }], accessory: { type: 11, media: { url: "x:1" } } },
    "a\n(thumbnail: x:1)",
  ],
  [{ type: 12, items: [{ media: { url: "x:1" }, description: "CPU" }] }, "(media: CPU x:1)"],
  [{ type: 13, name: "a.log", file: { url: "x:1" } }, "(file: a.log x:1)"],
  [{ type: 17, components: [{ type: 10, content: "a" }, { type: 14 }] }, "a\n---"],
  [{ type: 25, groups: [{ components: [{ type: 26, label: "Mute" }] }] }, "(menu action item: Mute)"],
  [{ type: 999 }, "(component)"],
])("an app's component %j is read", async (component, text) => {
  expect((await read({ author: app, components: [component] })).text).toBe(text);
});

test.each([
  [
    "an app's embed",
    {
      author: app,
      content: "see x:1",
      embeds: [
        {
          ...{ ...alert, url: "x:1", author: { name: "CI" }, fields: [{ name: "a", value: "b" }] },
          ...{ image: { url: "x:2" }, footer: { text: "c" } },
        },
      ],
    },
    { text: "see x:1\nCI\nDisk full (x:1)\ndb1\na: b\n(image: x:2)\nc" },
  ],
  ...["link", "article", "image", "video", "audio", "gifv", "rich"].map((type) => [
    `a link without its ${type} preview`,
    { content: "x:1", embeds: [{ type, url: "x:1", title: "page" }] },
    { text: "x:1" },
  ]),
  ["a sticker", { sticker_items: [{ name: "Wave" }] }, { text: "(sticker: Wave)" }],
  ["a sticker in the old field", { stickers: [{ name: "Wave" }] }, { text: "(sticker: Wave)" }],
  [
    "a poll",
    { poll: { question: { text: "Ship?" }, answers: [{ poll_media: { text: "Yes", emoji: { name: "🚀" } } }] } },
    { text: "(poll: Ship?)\n- 🚀 Yes" },
  ],
  [
    "an activity",
    { activity: { type: 1 }, application: { name: "Go" } },
    { text: "(an invitation to an activity: Go)" },
  ],
  ["a theme", { shared_client_theme: { colors: [] } }, { text: "(a colour theme)" }],
  ["a call", { type: 3, call: { participants: [] } }, { text: "(call)" }],
  [
    "a subscription",
    { type: 25, role_subscription_data: { tier_name: "Gold" } },
    { text: "(role subscription purchase: Gold)" },
  ],
  ["a voice message", { flags: 8192, attachments: [{ id: "7" }] }, { text: "", attachments: [{ kind: "voice" }] }],
  ["a file's description", { attachments: [{ id: "7", filename: "a", description: "b" }] }, { text: "(a: b)" }],
  ["a forward", forward({ content: "yes abcde" }), { text: "yes abcde", forwarded: true, forwardedFrom: "#ops" }],
  ["a forwarded embed", forward({ embeds: [alert] }, "99"), { text: "Disk full\ndb1", forwardedFrom: "channel 99" }],
  ["a mention in a forward", forward({ content: "a", mentions: [{ id: BOT_ID }] }), { mentioned: false }],
  [
    "a reply to an embed",
    { type: 19, content: "why?", referenced_message: { id: "3", author: app, content: "", embeds: [alert] } },
    { quote: { id: "3", senderId: "2", text: "Disk full\ndb1" }, mentioned: false },
  ],
  ["a reply to us", { type: 19, referenced_message: { id: "3", author: { id: BOT_ID } } }, { mentioned: true }],
  [
    "a reply to a deleted message",
    { type: 19, referenced_message: null, message_reference: { message_id: "3" } },
    { quote: { id: "3" } },
  ],
  ["a type not yet invented", { type: 999, content: "a" }, { text: "(a message of type 999: a)", historyOnly: false }],
  ["fields of the wrong shape", { content: "a", embeds: 1, poll: 1, attachments: [null], flags: null }, { text: "a" }],
  ["nothing at all", {}, { text: "(a message with nothing that can be read)" }],
])("it reads %s", async (_name, fields, expected) => expect(await read(fields)).toMatchObject(expected));

test("a forwarded file and a quoted file can be downloaded", async () => {
  const forwarded = await read(forward({ attachments: [photo()] }));
  const { quote } = await read({ type: 19, referenced_message: say({ attachments: [photo()] }) });
  expect([await bytesOf(forwarded.attachments[0]), await bytesOf(quote.attachments[0])]).toEqual([
    "bytes of a",
    "bytes of a",
  ]);
});

test.each([
  ["a channel", "61", "50"],
  ["a forum", "62", "62"],
])("in %s, a thread's root comes with its author, its files and its latest text", async (_name, id, channel_id) => {
  const root = { id, channel_id, author: { id: "2" }, content: "it broke", attachments: [photo()] };
  discord.messages.push(root);
  discord.channels.set(id, { id, type: 11, parent_id: "50" });
  const { threadRoot } = await read({ channel_id: id, content: "fix this" });
  expect([threadRoot, await bytesOf(threadRoot.attachments[0])]).toMatchObject([
    { id, senderId: "2", text: "it broke" },
    "bytes of a",
  ]);
  discord.dispatch("MESSAGE_UPDATE", Object.assign(root, { content: "it broke twice" }));
  expect((await read({ channel_id: id, content: "now" })).threadRoot.text).toBe("it broke twice");
});

test("an app's answer arrives once it is filled in", async () => {
  const thinking = say({ author: app, type: 20, flags: 128 });
  expect((await hub.received(thinking.id)).historyOnly).toBe(true);
  discord.dispatch("MESSAGE_UPDATE", { ...thinking, flags: 0, content: "done", edited_timestamp: null });
  expect(await hub.received(thinking.id, "filled in")).toMatchObject({ text: "done", historyOnly: false });
});

test("the roles that the gateway announces need no request", async () => {
  discord.dispatch("GUILD_CREATE", { id: "6", roles: [{ id: "72", tags: { bot_id: BOT_ID } }] });
  expect((await read({ guild_id: "6", content: "<@&72> hi", mention_roles: ["72"] })).mentioned).toBe(true);
});
