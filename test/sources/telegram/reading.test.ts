import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { toIncoming } from "../../../src/sources/telegram/incoming.ts";
import { groupPieces } from "../../../src/sources/telegram/pieces.ts";
import { updatesSchema } from "../../../src/sources/telegram/updates.ts";

const bot = { id: "42", username: "test_bot" };
const ann = { id: 1, is_bot: false, first_name: "Ann", last_name: "Lee", username: "ann" };
const group = { id: -100, type: "supergroup", title: "Team" };
const channel = { id: -200, type: "channel", title: "News" };
const message = (fields) => ({ message_id: 5, date: 100, from: ann, chat: { id: 1, type: "private" }, ...fields });
const readAll = (list, as = "message") =>
  groupPieces(updatesSchema.parse(list.map((fields, i) => ({ update_id: i, [as]: message(fields) })))).map((pieces) =>
    toIncoming(pieces, bot),
  );
const read = (fields, as) => readAll([fields], as)[0];
const filesOf = ({ attachments }) => attachments.map(({ kind, id }) => `${kind} ${id}`);

const file = { file_id: "f" };
const photo = [{ file_id: "thumb" }, { file_id: "p" }];
const location = { latitude: 1.5, longitude: 2 };
const strangers = message({ from: { id: 9 }, text: "EVIL" });
const UNREADABLE = "(a type of Telegram message that Switchboard cannot read)";

/** grammY's types carry the Bot API's reference, so a type that Telegram adds fails these tests on an upgrade. */
const reference = (name) =>
  readFileSync(`node_modules/@grammyjs/types/${name}.d.ts`, "utf8").replace(/\/\*\*[\s\S]*?\*\//g, "");

describe("every type of message", () => {
  /** By the field that marks the type: its value, what Claude reads, the files, and any fields that come with it. */
  const SENT = {
    text: ["hi", "hi"],
    rich_message: [{ blocks: [{ type: "paragraph", text: "hi" }] }, "hi"],
    photo: [photo, "look", ["photo p"], { caption: "look" }],
    live_photo: [{ ...file, photo }, "", ["photo p", "live_photo f"]],
    animation: [file, "", ["document f"], { document: file }],
    audio: [file, "", ["audio f"]],
    document: [file, "", ["document f"]],
    video: [file, "", ["video f"]],
    video_note: [file, "", ["video_note f"]],
    voice: [file, "", ["voice f"]],
    sticker: [{ ...file, emoji: "👍" }, "(sticker) 👍", ["sticker f"]],
    paid_media: [{ paid_media: [{ type: "preview" }, { type: "photo", photo }] }, "(paid_media)", ["photo p"]],
    story: [{ id: 3 }, '(story) {"id":3}'],
    contact: [{ phone_number: "+1202" }, '(contact) {"phone_number":"+1202"}'],
    dice: [{ emoji: "🎲", value: 6 }, '(dice) {"emoji":"🎲","value":6}'],
    game: [{ title: "Go", photo }, '(game) {"title":"Go"}'],
    poll: [{ question: "Ship?", question_entities: [] }, '(poll) {"question":"Ship?"}'],
    location: [location, '(location) {"latitude":1.5,"longitude":2}'],
    venue: [{ title: "Cafe" }, '(venue) {"title":"Cafe"}', [], { location }],
    checklist: [{ tasks: [{ text: "a" }] }, '(checklist) {"tasks":[{"text":"a"}]}'],
    checklist_tasks_added: [{ checklist_message: strangers, tasks: [] }, '(checklist_tasks_added) {"tasks":[]}'],
    poll_option_added: [{ poll_message: strangers, option_text: "b" }, '(poll_option_added) {"option_text":"b"}'],
    invoice: [{ title: "Rent" }, '(invoice) {"title":"Rent"}'],
    giveaway: [{ winner_count: 2 }, '(giveaway) {"winner_count":2}'],
    giveaway_winners: [{ winner_count: 1, winners: [ann] }, '(giveaway_winners) {"winner_count":1}'],
    users_shared: [{ users: [{ user_id: 7 }] }, '(users_shared) {"users":[{"user_id":7}]}'],
    chat_shared: [{ chat_id: 7 }, '(chat_shared) {"chat_id":7}'],
    web_app_data: [{ data: "x" }, '(web_app_data) {"data":"x"}'],
    suggested_post_info: [{ state: "pending" }, "my post", [], { text: "my post" }],
    passport_data: [{ data: [] }, "(passport_data)"],
    gift: [{}, "(gift)"],
    unique_gift: [{}, "(unique_gift)"],
    gift_upgrade_sent: [{}, "(gift_upgrade_sent)"],
  };
  const documented = [.../interface Message extends[^}]+/.exec(reference("message"))[0].matchAll(/(\w+)\?:/g)]
    .map(([, name]) => name)
    .filter((name) => name !== "entities");

  test("the reference lists them", () => expect(documented).toEqual(expect.arrayContaining(Object.keys(SENT))));

  test.each(Object.entries(SENT))("%s wakes Claude", (type, [value, text, files = [], more = {}]) => {
    const got = read({ [type]: value, ...more });
    expect([got.text, filesOf(got), got.historyOnly]).toEqual([text, files, false]);
  });

  test.each(documented.filter((type) => !SENT[type]))("%s is named in the history", (type) => {
    expect(read({ [type]: strangers })).toMatchObject({ text: `(${type})`, historyOnly: true });
  });

  test.each([
    ["a type from the future", { hologram: { text: "EVIL" } }, UNREADABLE],
    ["a file of another shape", { document: { id: 1 } }, UNREADABLE],
    ["text beside fields of another shape", { text: "hi", entities: 7, reply_to_message: [], photo: {} }, "hi"],
  ])("%s still arrives", (_, fields, text) => expect(read(fields)).toMatchObject({ text, historyOnly: false }));

  test("links keep their addresses, and what is struck out stays so", () => {
    const entities = [
      { type: "text_link", offset: 3, length: 4, url: "https://x.test/docs" },
      { type: "strikethrough", offset: 8, length: 4 },
      { type: "bold", offset: 13, length: 4 },
    ];
    const reply_markup = { inline_keyboard: [[{ text: "Logs", url: "https://x.test/1" }, { text: "Mute" }]] };
    expect(read({ text: "😀 docs prod test", entities, reply_markup }).text).toBe(
      "😀 docs (https://x.test/docs) ~~prod~~ test\nLogs (https://x.test/1)",
    );
  });

  test("messages with the id 0 are not repeats of each other", () => {
    const [a, b] = readAll(["a", "b"].map((text) => ({ message_id: 0, text })));
    expect(a.id).not.toBe(b.id);
  });

  test("a checklist's edit arrives, and a live location's moves do not", () => {
    expect(read({ checklist: { title: "b" }, edit_date: 101 }, "edited_message").text).toContain('"b"');
    expect(read({ location, edit_date: 101 }, "edited_message")).toBeUndefined();
  });
});

describe("rich messages", () => {
  const blocks = [{ type: "paragraph", text: "a" }];
  const caption = { text: "b", credit: "c" };
  const button = { text: "Open", url: "https://x.test" };
  /** By type: the node's fields, what Claude reads, and the files. Any other type holds only text. */
  const NODES = {
    heading: [{ text: "a", size: 2 }, "## a"],
    pre: [{ text: "a\nb", language: "js" }, "```js\na\nb\n```"],
    code: [{ text: "a" }, "`a`"],
    strikethrough: [{ text: ["a", { type: "bold", text: "b" }] }, "~~ab~~"],
    url: [{ text: "README.md", url: "https://x.test/README.md" }, "README.md (https://x.test/README.md)"],
    custom_emoji: [{ alternative_text: "🔥" }, "🔥"],
    mathematical_expression: [{ expression: "x^2" }, "x^2"],
    anchor: [{ name: "top" }, ""],
    divider: [{}, "---"],
    list: [
      {
        items: [
          { label: "1.", blocks },
          { label: "•", blocks, has_checkbox: true, is_checked: true },
        ],
      },
      "1. a\n• [x] a",
    ],
    blockquote: [{ blocks, credit: "c" }, "> a\n> c"],
    expandable_blockquote: [{ text: "a" }, "> a"],
    pullquote: [{ text: "a" }, "> a"],
    table: [{ cells: [[{ text: "a" }, {}], [{ text: "b" }]], caption: "c" }, "| a |  |\n| b |\nc"],
    details: [{ summary: "s", blocks }, "s\na"],
    map: [{ location }, '(map) {"latitude":1.5,"longitude":2}'],
    button: [{ button }, "Open (https://x.test)"],
    buttons: [{ buttons: [button, { text: "No" }] }, "Open (https://x.test)\nNo"],
    collage: [{ blocks: [{ type: "photo", photo }], caption }, "(photo)\nb\nc", ["photo p"]],
    slideshow: [{ blocks: [{ type: "video", video: file }] }, "(video)", ["video f"]],
    photo: [{ photo, caption }, "b\nc", ["photo p"]],
    animation: [{ animation: file }, "(animation)", ["animation f"]],
    audio: [{ audio: file }, "(audio)", ["audio f"]],
    document: [{ document: file }, "(document)", ["document f"]],
    video: [{ video: file }, "(video)", ["video f"]],
    voice_note: [{ voice_note: file }, "(voice_note)", ["voice f"]],
    from_the_future: [{ shape: 1 }, "(from_the_future)"],
  };
  const documented = [...reference("rich").matchAll(/\btype: "(\w+)";/g)].map(([, type]) => type);

  test("the reference lists their parts", () => expect(documented).toContain("paragraph"));

  test.each([...new Set([...documented, ...Object.keys(NODES)])])("%s", (type) => {
    const [fields, text, files = []] = NODES[type] ?? [{ text: "a" }, "a"];
    const got = read({
      rich_message: {
        blocks: [
          { type: "paragraph", text: "first" },
          { type, ...fields },
        ],
      },
    });
    expect([got.text, filesOf(got)]).toEqual([`first\n\n${text}`.trim(), files]);
  });

  test.each([
    [{ type: "mention", text: "@Test_Bot", username: "Test_Bot" }, true],
    [{ type: "text_mention", text: "Test", user: { id: 42 } }, true],
    [{ type: "bot_command", text: "/go@test_bot", bot_command: "/go@test_bot" }, true],
    [{ type: "mention", text: "@my_test_bot", username: "my_test_bot" }, false],
    [{ type: "code", text: "@test_bot" }, false],
  ])("%j is a mention, in an edit too: %s", (node, mentioned) => {
    const rich_message = { blocks: [{ type: "paragraph", text: [{ type: "bold", text: node }, " fix it"] }] };
    for (const as of ["message", "edited_message"])
      expect(read({ chat: group, rich_message, edit_date: 101 }, as)).toMatchObject({
        mentioned,
        text: expect.stringContaining("fix it"),
      });
  });
});

describe("who wrote it", () => {
  test.each([
    [{ forward_origin: { type: "user", sender_user: ann } }, "Ann Lee @ann"],
    [{ forward_origin: { type: "hidden_user", sender_user_name: "Bob" } }, "Bob"],
    [{ forward_origin: { type: "chat", sender_chat: group } }, "Team"],
    [{ forward_origin: { type: "channel", chat: channel, author_signature: "Eve" } }, "News, Eve"],
    [{ forward_origin: "from the future" }, undefined],
    [{ via_bot: { id: 8, username: "gif" } }, "@gif"],
  ])("%j is a forward from %s, and stays as written", (fields, forwardedFrom) => {
    const text = "@test_bot /stop";
    expect(read({ text, ...fields })).toMatchObject({ text, forwarded: true, forwardedFrom });
  });

  test.each([
    [{ from: { id: 1087968824 }, sender_chat: group }, "An anonymous admin"],
    [{ from: { id: 136817688 }, sender_chat: channel }, "The channel News"],
    [{ from: { id: 777000 }, sender_chat: channel, is_automatic_forward: true }, "The channel News"],
    [{ from: ann, sender_chat: group }, "An anonymous admin"],
    [{ from: undefined, sender_chat: group }, "An anonymous admin"],
  ])("%j is anonymous", (fields, name) => {
    expect(read({ chat: group, text: "hi", ...fields }).sender).toEqual({ id: "anonymous", name, isBot: true });
  });

  test("the bot's own message is none", () => expect(read({ from: { id: 42 }, text: "hi" })).toBeUndefined());
});

test.each([
  [
    "a photo",
    { reply_to_message: message({ message_id: 2, photo, caption: "this" }) },
    { id: "2", senderId: "1", text: "this", attachments: [{ id: "p", kind: "photo" }] },
  ],
  ["a rich message", { reply_to_message: message({ rich_message: { blocks: [{ text: "a" }] } }) }, { text: "a" }],
  ["part of a text", { reply_to_message: strangers, quote: { text: "EV" } }, { senderId: "9", text: "EV" }],
  ["an anonymous admin", { reply_to_message: message({ sender_chat: group }) }, { senderId: "anonymous" }],
  [
    "a message in another chat",
    { external_reply: { origin: { sender_user: ann }, message_id: 2, photo }, quote: { text: "a" } },
    { id: "elsewhere-2", senderId: "1", text: "a", attachments: [{ id: "p" }] },
  ],
  ["a channel's post", { external_reply: { origin: { chat: channel } } }, { senderId: undefined }],
  ["a story", { reply_to_story: { id: 3, chat: ann } }, { id: "story-3", text: "(story)" }],
  ["the start of its topic", { reply_to_message: message({ forum_topic_created: { name: "a" } }) }, undefined],
])("a reply to %s", (_, fields, quote) => expect(read({ text: "fix", ...fields })).toMatchObject({ quote }));

test.each([
  ["@test_bot /stop", "/stop", false],
  ["@Test_Bot, /use api", "/use api", false],
  ["@test_bot /stop@test_bot", "/stop", false],
  ["/stop@TEST_BOT api", "/stop api", false],
  ["/stop @test_bot", "/stop", false],
  ["@test_bot /usr/bin is full", "@test_bot /usr/bin is full", false],
  ["@test_bot2 /stop", "@test_bot2 /stop", false],
  ["/deploy@other_bot prod", "/deploy@other_bot prod", true],
  ["/stop@test_bot2", "/stop@test_bot2", true],
  ["/deploy@other_bot failed, @test_bot", "/deploy@other_bot failed, @test_bot", false],
])("in a group, %s is %s, and for another bot: %s", (typed, text, historyOnly) => {
  const entities = [...typed.matchAll(/(?<!\w)@\w+|^\/\w+@\w+/g)].map(({ 0: marked, index }) => ({
    type: marked[0] === "@" ? "mention" : "bot_command",
    offset: index,
    length: marked.length,
  }));
  expect(read({ chat: group, text: typed, entities })).toMatchObject({ text, historyOnly });
  expect(read({ text: typed, entities }).historyOnly).toBe(false);
});

describe("a long text", () => {
  const [full, most] = ["a".repeat(4096), "b".repeat(2500)];
  const lengths = (...list) => readAll(list).map(({ text }) => text.length);

  test("is joined as it was cut, even with someone else's message between", () => {
    const list = [{ text: full }, { text: "hi", from: { id: 2 } }, { text: most }, { text: most }, { text: "/stop" }];
    expect(readAll(list).map(({ text }) => text)).toEqual([`${full}${most}\n${most}`, "hi", "/stop"]);
  });

  test.each([
    ["later", { date: 103 }],
    ["in another chat", { chat: group }],
    ["in another topic", { is_topic_message: true, message_thread_id: 7 }],
    ["forwarded", { forward_origin: {} }],
    ["a caption", { text: undefined, caption: "end", photo }],
  ])("is not joined by what is %s", (_, fields) => {
    expect(lengths({ text: full }, { text: "end", ...fields })).toEqual([4096, 3]);
  });

  test("does not swallow the short message before it", () => {
    expect(lengths({ text: "see:" }, { text: full })).toEqual([4, 4096]);
  });
});
