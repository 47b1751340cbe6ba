import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BOT, serveTelegramWorld } from "../../support/fake-telegram.ts";
import { textsOf } from "../../support/world.ts";

const group = { id: -100, type: "supergroup" };
const replyingTo = (sent) => ({ reply_to_message: { message_id: sent.message_id, from: BOT, text: sent.shown } });

describe("inbound", () => {
  test("quotes, edits and forwards say what they are, and a forward is no verdict", async () => {
    const { world, telegram, shown } = await serveTelegramWorld();
    const claude = await world.session();
    const original = telegram.say(1, "deploy to prod");
    await claude.nextEvent();
    telegram.push({ edited_message: { ...original, text: "deploy to staging", edit_date: original.date + 1 } });
    expect(await claude.nextEvent()).toMatchObject({
      content: "deploy to staging",
      meta: { edited: "true", message_id: `${original.message_id}` },
    });
    telegram.say(1, "do this one", { reply_to_message: { ...original, text: "x".repeat(900) } });
    expect((await claude.nextEvent()).meta).toMatchObject({
      reply_to: `${original.message_id}`,
      reply_to_text: `${"x".repeat(500)}…`,
    });

    const { requestId } = claude.requestPermission();
    await expect.poll(() => shown(1)).toContain(requestId);
    telegram.say(1, `yes ${requestId}`, { forward_origin: { type: "hidden_user" } });
    expect([(await claude.nextEvent()).meta.forwarded, claude.verdicts]).toEqual(["true", []]);
  });

  test("an album is one event, a document waits to be asked for, and voice gets a transcript", async () => {
    const transcribe = [process.execPath, "-p", "'said ' + fs.readFileSync(process.argv[1])", "{file}"];
    const { world, telegram } = await serveTelegramWorld({ transcribe });
    const claude = await world.session();
    for (const id of ["p1", "p2", "p3", "doc", "voice"]) telegram.files.set(id, `bytes of ${id}`);
    for (const id of ["p1", "p2", "p3"]) {
      telegram.say(1, undefined, {
        media_group_id: "g",
        caption: id === "p2" ? "which?" : undefined,
        photo: [{ file_id: "thumb" }, { file_id: id }],
      });
    }
    const album = await claude.nextEvent();
    expect([album.content, ...album.meta.attachments.split("; ").map((path) => readFileSync(path, "utf8"))]).toEqual([
      "which?",
      "bytes of p1",
      "bytes of p2",
      "bytes of p3",
    ]);

    telegram.say(1, undefined, { document: { file_id: "doc", file_name: '../../a "b".txt' } });
    const { meta } = await claude.nextEvent();
    const { text: path } = await claude.callTool("download_attachment", { file_id: meta.attachment_file_id });
    expect([path.startsWith(world.home.files), readFileSync(path, "utf8")]).toEqual([true, "bytes of doc"]);

    telegram.say(1, undefined, { voice: { file_id: "voice" } });
    expect((await claude.nextEvent()).content).toBe("(Voice transcript) said bytes of voice");
    telegram.say(1, undefined, { photo: [{ file_id: "huge" }] });
    expect((await claude.nextEvent()).content).toContain("file is too big");
  });

  test("in a group, commands, notes, pastes, forwards and quoted photos each end where they should", async () => {
    const { world, telegram, shown } = await serveTelegramWorld();
    await world.call("allowGroup", { source: "tg", id: "-100", requireMention: false });
    const claude = await world.session();
    const say = (text, more) => telegram.say(1, text, { chat: group, ...more });
    say("@test_bot /help");
    say("/deploy@other_bot");
    say(undefined, { pinned_message: {} });
    say("the rest", { date: say("a".repeat(4096)).date });
    expect((await claude.nextEvent()).content).toBe(`${"a".repeat(4096)}the rest`);
    await expect.poll(() => shown(-100)).toContain("/status");

    say("news", { forward_origin: { type: "hidden_user", sender_user_name: "Bob" } });
    const { meta } = await claude.nextEvent();
    expect(meta.forwarded_from).toBe("Bob");
    expect((await claude.callTool("fetch_messages", { chat_id: meta.chat_id })).text).toMatch(
      /deploy@other_bot[\s\S]*pinned_message/,
    );

    telegram.files.set("p", "pixels");
    for (const id of [9, 1])
      say("fix this", { reply_to_message: { message_id: 900 + id, from: { id }, photo: [{ file_id: "p" }] } });
    expect((await claude.nextEvent()).meta.reply_to_file_id).toBeUndefined();
    const file_id = (await claude.nextEvent()).meta.reply_to_file_id;
    expect(readFileSync((await claude.callTool("download_attachment", { file_id })).text, "utf8")).toBe("pixels");
  });

  test("typing, prompts and replies stay in the topic, and the reaction comes only once Claude has the message", async () => {
    const { world, telegram } = await serveTelegramWorld();
    const claude = await world.session();
    telegram.say(1, "hi", { message_thread_id: 31, is_topic_message: true });
    const { meta } = await claude.nextEvent();
    await expect.poll(() => telegram.callsOf("sendChatAction")).not.toEqual([]);
    expect(telegram.callsOf("setMessageReaction")).toEqual([]);
    await claude.callTool("inbox");
    await expect.poll(() => telegram.callsOf("setMessageReaction")).toMatchObject([{ reaction: [{ emoji: "👀" }] }]);

    claude.requestPermission();
    await expect.poll(() => telegram.sent.length).toBe(1);
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "hello" });
    for (const call of [...telegram.callsOf("sendChatAction"), ...telegram.sent])
      expect(call.message_thread_id).toBe(31);
  });
});

test("three sessions behind one bot: topics, quotes and verdicts each reach the right one", async () => {
  const { world, telegram, shown } = await serveTelegramWorld();
  const [api, web, docs] = [await world.session("api"), await world.session("web"), await world.session("docs")];
  const topic = (id) => ({ message_thread_id: id, is_topic_message: true });
  telegram.say(1, "/use@test_bot docs", topic(7));
  telegram.say(1, "/use web", topic(8));
  await web.callTool("reply", { chat_id: "tg:1", text: "web is green" });
  await api.callTool("reply", { chat_id: "tg:1", text: "api is red" });
  const fromWeb = telegram.sent.find((message) => message.shown === "[web]\nweb is green");

  telegram.say(1, "for docs", topic(7));
  telegram.say(1, "for api");
  telegram.say(1, "quoting web", replyingTo(fromWeb));
  telegram.say(1, "for web", topic(8));
  await expect
    .poll(() => [api, web, docs].map(textsOf))
    .toEqual([["for api"], ["quoting web", "for web"], ["for docs"]]);

  const prompts = [api, web, docs].map((session) => session.requestPermission());
  await expect.poll(() => shown(1).match(/Session \w+ wants/g).length).toBe(3);
  for (const [i, word] of ["yes", "no", "y"].entries()) telegram.say(1, `${word} ${prompts[i].requestId}`);
  expect(await Promise.all(prompts.map(({ verdict }) => verdict))).toEqual(["allow", "deny", "allow"]);
  expect([[api, web, docs].flatMap(({ violations }) => violations), telegram.callsOf("getMe").length]).toEqual([[], 1]);
});

describe("changes at Telegram", () => {
  test("a new bot's message ids are not repeats of the old one's", async () => {
    const { world, telegram } = await serveTelegramWorld();
    telegram.say(1, "to the old bot", { message_id: 1 });
    await expect.poll(async () => (await world.status()).events.queued).toBe(1);
    telegram.bot = { ...BOT, id: 77 };
    await world.serveAgain();
    telegram.say(1, "to the new bot", { message_id: 1 });
    const claude = await world.session();
    await expect.poll(() => textsOf(claude)).toEqual(["to the old bot", "to the new bot"]);
  });

  test("a group keeps its access when it is renumbered, and closing it closes both ids", async () => {
    const { world, telegram } = await serveTelegramWorld();
    const claude = await world.session();
    await world.cli("access", "group", "add", "tg", "-100", "--no-mention");
    telegram.say(1, undefined, { chat: group, migrate_to_chat_id: -1009 });
    telegram.say(1, "after the move", { chat: { ...group, id: -1009 } });
    await claude.nextEvent();
    const replyToOld = async () => (await claude.callTool("reply", { chat_id: "tg:#-100", text: "hi" })).isError;
    telegram.faults.sendMessage = [
      { error_code: 400, description: "upgraded", parameters: { migrate_to_chat_id: -1009 } },
    ];
    expect([await replyToOld(), telegram.sentTo(-1009).length]).toEqual([false, 1]);
    await world.cli("access", "group", "remove", "tg", "-1009");
    expect(await replyToOld()).toBe(true);
  });

  test("an edit keeps an album's files, one that changes nothing is dropped, and a quoted prompt stays unread", async () => {
    const { world, telegram } = await serveTelegramWorld();
    const claude = await world.session();
    const [first] = ["a", "b"].map((id) =>
      telegram.say(1, undefined, { media_group_id: "g", document: { file_id: id } }),
    );
    await claude.nextEvent();
    for (let i = 0; i < 2; i++) telegram.push({ edited_message: { ...first, caption: "these two" } });
    expect((await claude.nextEvent()).meta.attachment_count).toBe("2");
    const { requestId } = claude.requestPermission();
    await expect.poll(() => telegram.sent.length).toBe(1);
    await expect.poll(async () => (await world.status()).outbox.pending).toBe(0);
    telegram.say(1, "what is this?", replyingTo(telegram.sent[0]));
    const { content, tag } = await claude.nextEvent();
    expect([content, tag.includes(requestId)]).toEqual(["what is this?", false]);
  });
});
