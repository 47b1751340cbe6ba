import { afterAll, beforeAll, expect, test } from "vitest";
import definition from "../../../src/sources/slack/source.ts";
import { BOT_USER, FakeSlack } from "../../support/fake-slack.ts";
import { RunningSource } from "../../support/running-source.ts";

let slack;
let hub;
beforeAll(async () => {
  slack = await FakeSlack.start();
  hub = await new RunningSource(definition, slack.driver, [
    { kind: "person", id: "U1" },
    { kind: "group", id: "C1" },
  ]).start();
});
afterAll(() => hub.stop().then(() => slack.close()));

const read = (fields) => hub.received(slack.post({ user: "U1", channel: "C1", text: "", ...fields }).ts);
const BOT = `<@${BOT_USER}>`;
const plain = (text) => ({ type: "plain_text", text });
const mrkdwn = (text) => ({ type: "mrkdwn", text });
const word = (text) => ({ type: "text", text });
const section = (...elements) => ({ type: "rich_text_section", elements });
const rich = (...elements) => ({ type: "rich_text", elements });
const photo = { id: "F1", name: "a.png", mimetype: "image/png", size: 3 };

test.each([
  ["<https://x.test/ENG-42|ENG-42>", "ENG-42 (https://x.test/ENG-42)"],
  ["<https://evil-x.test|x.test>", "x.test (https://evil-x.test)"],
  ["<https://x.test/?a=1&amp;b=2>", "https://x.test/?a=1&b=2"],
  ["<https://x.test|https://x.test>", "https://x.test"],
  ["<http://README.md|README.md> <mailto:a@x.test|a@x.test> <tel:555|555>", "README.md a@x.test 555"],
  ["ask <@U2> or <@U3|old>", "ask @u2 or @u3"],
  ["<#C2|ops> <#C3|> <#C4>", "#ops #C3 #C4"],
  ["<!here> <!channel|channel> <!subteam^S1|@oncall> <!subteam^S2>", "@here @channel @oncall @S2"],
  ["<!date^1700000000^{date}|14 Nov>", "14 Nov"],
  ["&lt;@U2&gt; &amp;lt;", "<@U2> &lt;"],
  [`${BOT} /stop`, "/stop"],
  [` ${BOT}: /stop app`, "/stop app"],
  [`<@${BOT_USER}|bot>\u00a0/stop`, "/stop"],
  [`/stop ${BOT}`, "/stop"],
  [`${BOT}:wave: hi`, ":wave: hi"],
  [`is ${BOT} up?`, "is @ubot1 up?"],
  [BOT, "@ubot1"],
])("the text %s reads as %s", async (text, expected) => {
  expect(await read({ text })).toMatchObject({ text: expected, mentioned: text.includes(BOT_USER) });
});

test.each([undefined, "bot_message", "file_share", "me_message", "reply_broadcast", "thread_broadcast"])(
  "the subtype %s is its sender's words",
  async (subtype) => expect(await read({ subtype, text: "hi" })).toMatchObject({ text: "hi", historyOnly: false }),
);

const ROOM_CHANGES = ["archive", "unarchive", "join", "leave", "name", "purpose", "topic"];
test.each([
  ...ROOM_CHANGES.flatMap((change) => [`channel_${change}`, `group_${change}`]),
  ...["channel_convert_to_private", "channel_convert_to_public", "channel_posting_permissions", "bot_add"],
  ...["assistant_app_thread", "ekm_access_denied", "huddle_thread", "pinned_item", "unpinned_item", "reminder_add"],
  "tombstone",
])("the notice %s is described, and wakes nobody", async (subtype) => {
  expect(await read({ subtype, text: "/stop" })).toMatchObject({
    text: `(${subtype.replaceAll("_", " ")}: /stop)`,
    historyOnly: true,
  });
});

test.each([
  [{ type: "section", text: mrkdwn("*Down* <https://x.test/1|1>") }, "*Down* 1 (https://x.test/1)"],
  [{ type: "section", fields: [mrkdwn("a"), plain("<b>")] }, "a\n<b>"],
  [{ type: "section", text: plain("a"), accessory: { type: "datepicker" } }, "a\n(datepicker)"],
  [{ type: "header", text: plain("Alert") }, "Alert"],
  [{ type: "alert", text: mrkdwn("Disk full"), level: "error" }, "Disk full"],
  [{ type: "markdown", text: "a <b> &amp;" }, "a <b> &amp;"],
  [{ type: "divider" }, "---"],
  [{ type: "context", elements: [mrkdwn("by <@U2>")] }, "by @u2"],
  [{ type: "context_actions", elements: [{ type: "feedback_buttons" }] }, "(feedback buttons)"],
  [
    { type: "actions", elements: [{ type: "button", text: plain("Open"), url: "https://x.test" }] },
    "(button: Open https://x.test)",
  ],
  [{ type: "actions", elements: [{ type: "static_select", options: [{ text: plain("eu") }] }] }, "eu"],
  [{ type: "input", label: plain("Why?"), element: { type: "plain_text_input" } }, "Why?\n(plain text input)"],
  [{ type: "image", alt_text: "CPU", image_url: "https://x.test/a.png" }, "(image: CPU https://x.test/a.png)"],
  [{ type: "video", title: plain("Demo"), video_url: "https://x.test/v" }, "(video: Demo https://x.test/v)"],
  [{ type: "file", source: "remote", external_id: "1" }, "(file)"],
  [{ type: "card", title: mrkdwn("a"), subtitle: mrkdwn("b"), body: mrkdwn("c") }, "a\nb\nc"],
  [{ type: "carousel", elements: [{ type: "card", title: mrkdwn("a") }] }, "a"],
  [{ type: "plan", title: "Plan", tasks: [{ type: "task_card", title: "a", status: "error" }] }, "Plan\na\nerror"],
  [
    {
      type: "task_card",
      title: "a",
      output: rich(section(word("b"))),
      sources: [{ type: "url", url: "x:1", text: "c" }],
    },
    "a\nb\nc (x:1)",
  ],
  [{ type: "table", rows: [[{ type: "raw_text", text: "a" }, rich(section(word("b")))]] }, "a | b"],
  [
    rich({ type: "rich_text_list", style: "ordered", elements: [section(word("a")), section(word("b"))] }),
    "1. a\n2. b",
  ],
  [rich({ type: "rich_text_quote", elements: [word("a\nb")] }), "> a\n> b"],
  [rich({ type: "rich_text_preformatted", elements: [word("a<b>")] }), "```\na<b>\n```"],
  ...[
    [{ type: "link", url: "https://x.test/a", text: "a" }, "a (https://x.test/a)"],
    [{ type: "user", user_id: "U2" }, "@u2"],
    [{ type: "usergroup", usergroup_id: "S1" }, "@S1"],
    [{ type: "team", team_id: "T1" }, "@T1"],
    [{ type: "channel", channel_id: "C2" }, "#C2"],
    [{ type: "broadcast", range: "here" }, "@here"],
    [{ type: "emoji", name: "tada" }, ":tada:"],
    [{ type: "color", value: "#fff" }, "#fff"],
    [{ type: "date", timestamp: 0 }, "1970-01-01T00:00:00.000Z"],
  ].map(([element, text]) => [rich(section(word("see "), element)), `see ${text}`]),
  [{ type: "not_yet_invented" }, "(not yet invented)"],
])("an app's block %j is read", async (block, text) => {
  expect((await read({ bot_id: "B2", blocks: [block] })).text).toBe(text);
});

const share = { is_share: true, author_name: "Ann", channel_name: "ops", text: "yes abcde", footer: "Posted in #ops" };
test.each([
  ["a person's text, once", { text: "*a*", blocks: [rich(section(word("a")))] }, { text: "*a*" }],
  ["an app's text, once", { bot_id: "B2", text: "*a*", blocks: [rich(section(word("a")))] }, { text: "*a*" }],
  ["an app's summary and blocks", { bot_id: "B2", text: "a", blocks: [rich(section(word("b")))] }, { text: "a\nb" }],
  [
    "an app with no member id",
    { user: undefined, subtype: "bot_message", bot_id: "B2", username: "CI", text: "red" },
    { text: "red", sender: { id: "B2", name: "CI", isBot: true } },
  ],
  [
    "an app's card",
    {
      attachments: [
        {
          ...{ author_name: "CI", pretext: "a", title: "b", title_link: "x:1", text: "c", fallback: "unused" },
          ...{ fields: [{ title: "d", value: "e" }], image_url: "x:2", footer: "f" },
          actions: [{ type: "button", text: "Retry" }],
        },
      ],
    },
    { text: "CI\na\nb (x:1)\nc\nd: e\n(button: Retry)\n(image: x:2)\nf", forwarded: false },
  ],
  ["a card with only a fallback", { attachments: [{ fallback: "a" }] }, { text: "a" }],
  ["a mention in a card", { attachments: [{ text: `a ${BOT}` }] }, { mentioned: true }],
  ["a link without its preview", { text: "<x:1>", attachments: [{ from_url: "x:1", text: "page" }] }, { text: "x:1" }],
  ["a forward", { attachments: [share] }, { text: "yes abcde", forwarded: true, forwardedFrom: "Ann in #ops" }],
  [
    "a forward with a comment",
    { text: `${BOT} fix this`, attachments: [share] },
    { text: "fix this\n\n(forwarded from Ann in #ops)\n> yes abcde", forwarded: true, mentioned: true },
  ],
  ["a mention in a forward", { attachments: [{ ...share, text: BOT }] }, { mentioned: false }],
  [
    "a forward of blocks",
    {
      attachments: [{ is_msg_unfurl: true, author_id: "U2", message_blocks: [{ message: { blocks: [plain("a")] } }] }],
    },
    { text: "a", forwarded: true, forwardedFrom: "@u2" },
  ],
  ["a forwarded file", { attachments: [{ is_share: true, files: [photo] }] }, { attachments: [{ kind: "photo" }] }],
  ["an empty forward", { attachments: [{ is_share: true, from_url: "x:1" }] }, { text: "(a forwarded message: x:1)" }],
  ["a voice clip", { files: [{ id: "F1", subtype: "slack_audio" }] }, { attachments: [{ kind: "voice" }] }],
  ["a file with no name", { files: [{ id: "F1", name: null, title: "t" }] }, { attachments: [{ name: "t" }] }],
  ["a deleted file", { files: [{ id: "F1", mode: "tombstone" }] }, { text: "(a file that Slack no longer shows)" }],
  [
    "a file kept elsewhere",
    { files: [{ id: "F1", mode: "external", name: "Plan", url_private: "x:1" }] },
    { text: "(a file kept outside Slack: Plan x:1)", attachments: [] },
  ],
  [
    "a comment on a file",
    { subtype: "file_comment", user: undefined, comment: { user: "U1" }, text: "a" },
    { text: "(file comment: a)", sender: { id: "U1" }, historyOnly: false },
  ],
  ...["document_mention", "file_mention", "not_yet_invented"].map((subtype) => [
    subtype,
    { subtype, text: "a" },
    { text: `(${subtype.replaceAll("_", " ")}: a)`, historyOnly: false },
  ]),
  ["fields of the wrong shape", { text: "a", files: 1, blocks: [null], attachments: [1], edited: 1 }, { text: "a" }],
  ["nothing at all", { text: undefined }, { text: "(a message with nothing that can be read)" }],
])("it reads %s", async (_name, fields, expected) => expect(await read(fields)).toMatchObject(expected));

test("a thread's root is fetched once, with its author, text and files", async () => {
  const root = { ts: "1.000001", channel: "C1", user: "U2", text: "<@U3> broke it", files: [photo] };
  slack.messages.push(root);
  for (const text of ["fix this", "please"])
    expect((await read({ text, thread_ts: root.ts })).threadRoot).toMatchObject({
      id: root.ts,
      senderId: "U2",
      text: "@u3 broke it",
      attachments: [{ id: "F1", kind: "photo" }],
    });
  expect(slack.callsOf("conversations.replies").filter(({ ts }) => ts === root.ts)).toHaveLength(1);
});

test("a failed look-up holds nothing back and is not remembered; a closed channel causes none", async () => {
  slack.before = (method) => (/users|replies/.test(method) ? 500 : undefined);
  expect(await read({ text: "<@U7>", thread_ts: "2.0" })).toMatchObject({ text: "@U7", threadRoot: { id: "2.0" } });
  slack.before = () => {};
  expect((await read({ text: "<@U7>" })).text).toBe("@u7");
  const calls = slack.calls.length;
  await read({ channel: "C9", text: "<@U8>", thread_ts: "2.0" });
  expect(slack.calls.slice(calls)).toEqual([]);
});

test("only a change by the sender is an edit, and our own messages never come back", async () => {
  const before = { ts: "5.0", user: "U1", text: "<x:1>" };
  const app = { ts: "6.0", user: "U4", bot_id: "B2", text: "Build", blocks: [plain("running")] };
  const edited = { ...before, text: "new", edited: { ts: "7.0" } };
  const count = hub.offered.length;
  for (const event of [
    {
      subtype: "message_changed",
      previous_message: before,
      message: { ...before, attachments: [{ from_url: "x:1" }] },
    },
    { subtype: "message_changed", previous_message: edited, message: { ...edited, latest_reply: "8.0" } },
    { subtype: "message_replied", message: edited },
    { subtype: "message_deleted", previous_message: before },
    { user: BOT_USER, text: "ours" },
    { subtype: "bot_message", bot_id: "B1", text: "ours" },
    { subtype: "message_changed", previous_message: before, message: edited },
    { subtype: "message_changed", previous_message: app, message: { ...app, blocks: [plain("failed")] } },
  ])
    slack.send("events_api", { event: { type: "message", channel: "C1", ts: "9.0", ...event } });
  await hub.received("6.0", "9.0");
  expect(hub.offered.slice(count).map(({ text }) => text)).toEqual(["new", "Build\nfailed"]);
  await expect.poll(() => slack.unacked.size).toBe(0);
});

test("an app can be admitted by its bot id", () => {
  expect(hub.source.personId("B012AB3CD")).toBe("B012AB3CD");
  expect(() => hub.source.personId("Bob")).toThrow("not a Slack member id");
});
