import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { BOT, FakeTelegram, startTelegramWorld, TOKEN } from "./support/fake-telegram.ts";
import { createWorld, quiet, textsOf } from "./support/world.ts";

const group = { id: -100, type: "supergroup" };
const mention = { entities: [{ type: "mention", offset: 0, length: 9 }] };
const replyingTo = (sent) => ({ reply_to_message: { message_id: sent.message_id, from: BOT, text: sent.shown } });

describe("access", () => {
  test("many strangers cannot use up the codes, each is answered twice, and pairing makes a member", async () => {
    const { world, telegram, shown } = await startTelegramWorld();
    const claude = await world.session();
    for (let id = 100; id < 120; id++) telegram.say(id, "spam");
    for (let i = 0; i < 4; i++) telegram.say(7, "hello?");
    await expect.poll(() => telegram.sentTo(7).length).toBe(2);
    const [, code] = /switchboard pair (\w+)/.exec(shown(7));
    expect(await world.cli("pair", code.toUpperCase())).toMatch(/user7[\s\S]*not approve/);
    expect((await world.run(["pair", code])).stderr).toContain("not waiting");
    await expect.poll(() => shown(7)).toContain("You are paired.");
    telegram.say(7, "now?");
    expect((await claude.nextEvent()).content).toBe("now?");
    expect(telegram.sentTo(7)).toHaveLength(3);
  });

  test("allowlist is silent to strangers, and disabled to everyone", async () => {
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    await world.cli("access", "policy", "tg", "Allowlist");
    telegram.say(7, "/start");
    telegram.say(1, "in");
    await claude.nextEvent();
    await world.cli("access", "policy", "telegram", "disabled");
    telegram.say(1, "out");
    claude.requestPermission();
    await expect.poll(() => world.cli("audit")).toContain("disabled).");
    expect([telegram.sent, textsOf(claude)]).toEqual([[], ["in"]]);
  });

  test("a group is opt-in and gated by person, in messages, quotes and history", async () => {
    const { world, telegram } = await startTelegramWorld({ mentionPatterns: "^claude\\b" });
    const claude = await world.session();
    telegram.say(1, "@test_bot too early", { chat: group, ...mention });
    await expect.poll(() => world.cli("audit")).toContain("group -100");
    await world.cli("access", "group", "add", "tg", "-100", "--allow", "1, 5");
    expect((await world.run(["access", "allow", "tg", "1087968824"])).code).toBe(1);

    const strangers = telegram.say(9, "@test_bot EVIL", { chat: group, ...mention });
    telegram.say(1, "@test_bot EVIL as the channel", { chat: group, sender_chat: group, ...mention });
    telegram.say(1, "just chatting", { chat: group });
    telegram.say(1, "@Test_Bot do this", { chat: group, ...mention, reply_to_message: strangers });
    telegram.say(5, "Claude, a listed bot here", { chat: group, from: { id: 5, is_bot: true, username: "ci_bot" } });
    const { meta } = await claude.nextEvent();
    expect(meta.reply_to_text).toContain("withheld");
    expect((await claude.nextEvent()).meta.user).toBe("ci_bot");

    await claude.callTool("reply", { chat_id: meta.chat_id, text: "done" });
    claude.requestPermission();
    await world.cli("access", "remove", "tg", "5");
    await world.cli("restart");
    const history = (await claude.callTool("fetch_messages", { chat_id: meta.chat_id })).text
      .split("\n")
      .map((line) => JSON.parse(line).text);
    expect(history).toEqual(["just chatting", "@Test_Bot do this", expect.stringContaining("withheld"), "done"]);
    expect([telegram.sentTo(-100).length, telegram.sentTo(9), claude.events.length]).toEqual([1, [], 2]);
  });
});

describe("inbound", () => {
  test("quotes, edits and forwards say what they are, and a forward is no verdict", async () => {
    const { world, telegram, shown } = await startTelegramWorld();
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
    const { world, telegram } = await startTelegramWorld({ transcribe });
    const claude = await world.session();
    for (const id of ["p1", "p2", "p3", "doc", "voice"]) telegram.files.set(id, `bytes of ${id}`);
    for (const id of ["p1", "p2", "p3"]) {
      telegram.say(1, undefined, {
        media_group_id: "g",
        caption: id === "p2" ? "which?" : undefined,
        photo: [{ file_id: "thumb" }, { file_id: id }],
      });
      await quiet(300);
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

  test("typing shows while a message is open, and the reaction only once Claude has it", async () => {
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    telegram.say(1, "hi", { message_thread_id: 31, is_topic_message: true });
    const { meta } = await claude.nextEvent();
    await expect.poll(() => telegram.callsOf("sendChatAction").length).toBe(2);
    expect(telegram.callsOf("setMessageReaction")).toEqual([]);
    await claude.callTool("inbox");
    await expect.poll(() => telegram.callsOf("setMessageReaction")).toMatchObject([{ reaction: [{ emoji: "👀" }] }]);

    claude.requestPermission();
    await expect.poll(() => telegram.sent.length).toBe(1);
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "hello" });
    const typed = telegram.callsOf("sendChatAction").length;
    await quiet(4500);
    expect(telegram.callsOf("sendChatAction")).toHaveLength(typed);
    for (const call of [...telegram.callsOf("sendChatAction"), ...telegram.sent])
      expect(call.message_thread_id).toBe(31);
  });
});

describe("outbound", () => {
  test("Markdown is rendered, with plain text on a refusal; files, edits and reactions work", async () => {
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    const call = async (name, input) => (await claude.callTool(name, { chat_id: "tg:1", ...input })).text;
    expect((await claude.listTools()).length).toBe(8);
    const [, id] = /^sent \(id: (\d+)\)$/.exec(
      await call("reply", { text: `**Done**: snake_case, 1.5, a<b, ${TOKEN}` }),
    );
    expect(telegram.sent[0].text).toBe("<b>Done</b>: snake_case, 1.5, a&lt;b, [REDACTED]");
    expect(await call("edit_message", { message_id: id, text: "`x`" })).toBe(`edited (id: ${id})`);
    expect(telegram.sent[0].text).toBe("<code>x</code>");
    expect([
      await call("react", { message_id: 1, emoji: "❤️" }),
      await call("react", { message_id: 1, emoji: "✅" }),
    ]).toEqual(["reacted", expect.stringContaining("only some")]);

    telegram.faults.sendMessage = [{ error_code: 400, description: "Bad Request: can't parse entities" }];
    for (const name of ["a.png", "b.txt"]) writeFileSync(join(world.project("app"), name), `content of ${name}`);
    expect(await call("reply", { text: "**a<b**", files: ["a.png", "b.txt"] })).toMatch(/^sent 3 parts/);
    expect(telegram.sent.slice(1)).toMatchObject([
      { text: "a<b" },
      { kind: "photo" },
      { kind: "document", multipart: expect.stringContaining("content of b.txt") },
    ]);

    telegram.faults.sendMessage = [{ error_code: 403, description: "Forbidden: bot was blocked by the user" }];
    expect(await call("reply", { text: "hello" })).toMatch(/^failed: .*blocked/);
    expect(await world.cli("status")).toContain("A reply to tg:1 failed");
  });

  test("a reply that a crash interrupts resumes at the next unsent part", async () => {
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    telegram.faults.sendMessage = [
      undefined,
      { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 600 } },
    ];
    const paragraphs = ["a", "b", "c"].map((letter) => letter.repeat(4000));
    expect((await claude.callTool("reply", { chat_id: "tg:1", text: paragraphs.join("\n\n") })).text).toMatch(
      /^queued after 1 part/,
    );
    await world.killHub();
    await expect.poll(() => telegram.sent.map(({ shown }) => shown)).toEqual(paragraphs);
  });

  test("a reply outlasts its source's absence from the config", async () => {
    const { world, telegram, shown } = await startTelegramWorld();
    const claude = await world.session();
    telegram.faults.sendMessage = [
      { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } },
    ];
    await claude.callTool("reply", { chat_id: "tg:1", text: "kept" });
    await world.configure({});
    await expect
      .poll(async () => (await world.status()).outbox.problems)
      .toEqual([expect.stringContaining("no source named tg")]);
    await world.configure({ sources: { tg: { type: "telegram", apiRoot: telegram.apiRoot } } });
    await expect.poll(() => shown(1)).toBe("kept");
  });

  test("a long preview has its buttons last, every copy shows the outcome, and Claude cannot edit it", async () => {
    const { world, telegram, shown } = await startTelegramWorld();
    await world.cli("access", "allow", "tg", "2", "--approver");
    const claude = await world.session();
    const { verdict } = claude.requestPermission({ preview: `${"echo hi; ".repeat(700)}rm -rf /` });
    await expect.poll(() => telegram.sent.length).toBe(4);
    const [first, last] = telegram.sentTo(1);
    expect([first.reply_markup, last.shown]).toEqual([undefined, expect.stringContaining("rm -rf /")]);
    expect(
      (await claude.callTool("edit_message", { chat_id: "tg:1", message_id: last.message_id, text: "ls" })).isError,
    ).toBe(true);

    const [allow, deny] = last.reply_markup.inline_keyboard[0];
    telegram.press(2, allow.callback_data);
    telegram.press(1, deny.callback_data);
    expect(await verdict).toBe("allow");
    for (const chat of [1, 2]) await expect.poll(() => shown(chat)).toMatch(/rm -rf \/\nAllow sent by 2\.$/);
    await expect
      .poll(() => telegram.callsOf("answerCallbackQuery").map(({ text }) => text))
      .toEqual(["Allow sent", expect.stringContaining("closed")]);
    expect([telegram.sent.filter(({ reply_markup }) => reply_markup), claude.verdicts.length]).toEqual([[], 1]);
  });
});

test("three sessions behind one bot: topics, quotes and verdicts each reach the right one", async () => {
  const { world, telegram, shown } = await startTelegramWorld();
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
    const { world, telegram } = await startTelegramWorld();
    telegram.say(1, "to the old bot", { message_id: 1 });
    await expect.poll(async () => (await world.status()).events.queued).toBe(1);
    telegram.bot = { ...BOT, id: 77 };
    await world.cli("restart");
    telegram.say(1, "to the new bot", { message_id: 1 });
    const claude = await world.session();
    await expect.poll(() => textsOf(claude)).toEqual(["to the old bot", "to the new bot"]);
  });

  test("a group keeps its access when it is renumbered, and closing it closes both ids", async () => {
    const { world, telegram } = await startTelegramWorld();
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
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    const [first] = ["a", "b"].map((id) =>
      telegram.say(1, undefined, { media_group_id: "g", document: { file_id: id } }),
    );
    await claude.nextEvent();
    for (let i = 0; i < 2; i++) telegram.push({ edited_message: { ...first, caption: "these two" } });
    expect((await claude.nextEvent()).meta.attachment_count).toBe("2");
    const { requestId } = claude.requestPermission();
    await expect.poll(() => telegram.sent.length).toBe(1);
    await quiet(200);
    telegram.say(1, "what is this?", replyingTo(telegram.sent[0]));
    const { content, tag } = await claude.nextEvent();
    expect([content, tag.includes(requestId)]).toEqual(["what is this?", false]);
  });
});

describe("faults", () => {
  test("after a reset, a 502, a 429, an unreadable update and renumbering, the next message arrives", async () => {
    const { world, telegram } = await startTelegramWorld();
    const claude = await world.session();
    telegram.faults.getUpdates = ["reset", { error_code: 502 }, { error_code: 429, parameters: { retry_after: 1 } }];
    telegram.push({ message: { nonsense: true } });
    await expect.poll(() => telegram.faults.getUpdates).toEqual([]);
    telegram.say(1, "still there?");
    expect((await claude.nextEvent()).content).toBe("still there?");
    await world.cli("stop");
    telegram.nextUpdateId = 3;
    telegram.say(1, "a week later");
    await world.cli("restart");
    expect((await claude.nextEvent()).content).toBe("a week later");
    expect(readFileSync(world.home.log, "utf8")).toMatch(/cannot be reached/);
    expect(readFileSync(world.home.log, "utf8")).not.toContain(TOKEN.split(":")[1]);
  });

  test("a 409 is explained and not hammered, and a bad token leaves the session working", async () => {
    const { world, telegram } = await startTelegramWorld();
    telegram.faults.getUpdates = Array(99).fill({
      error_code: 409,
      description: "Conflict: terminated by other getUpdates request",
    });
    telegram.push({});
    await expect.poll(() => world.cli("status")).toContain("another program is polling");
    await quiet(2000);
    expect(telegram.faults.getUpdates.length).toBeGreaterThan(95);

    writeFileSync(world.home.secrets, "TELEGRAM_BOT_TOKEN=1:wrong-token");
    const claude = await world.session();
    await expect.poll(async () => (await claude.callTool("inbox")).text).toContain("rejects the bot token");
  });

  test("calls and downloads go through the proxy", async () => {
    const telegram = await FakeTelegram.start();
    const proxy = createServer().listen(0, "127.0.0.1");
    // Only the proxy knows this name, and it leads to the fake.
    proxy.on("connect", (_request, client) => {
      const upstream = connect(new URL(telegram.apiRoot).port, "127.0.0.1").on("error", () => {});
      client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    onTestFinished(() => [telegram.close(), proxy.close()]);
    await once(proxy, "listening");
    const world = await createWorld(
      { sources: { tg: { type: "telegram", apiRoot: "http://bot-api.invalid" } } },
      { TELEGRAM_BOT_TOKEN: TOKEN },
    );
    world.env.HTTP_PROXY = `http://127.0.0.1:${proxy.address().port}`;
    await world.cli("access", "allow", "tg", "1");
    telegram.files.set("p", "pixels");
    telegram.say(1, undefined, { photo: [{ file_id: "p" }] });
    expect(readFileSync((await (await world.session()).nextEvent()).meta.image_path, "utf8")).toBe("pixels");
  });
});

describe("set-up", () => {
  test("source add checks the token before it saves anything", async () => {
    const telegram = await FakeTelegram.start();
    onTestFinished(() => telegram.close());
    const world = await createWorld();
    const add = (token) => world.run(["source", "add", "telegram", "--token", token, "--api-root", telegram.apiRoot]);
    expect(await add("1:wrong")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/rejects the bot token.*Nothing was saved/),
    });
    await world.cli("restart");
    const elsewhere = await world.run(["source", "add", "telegram", "--token", TOKEN, "--api-root", world.url]);
    expect(elsewhere.stderr).toContain("not Telegram's Bot API");
    expect(await add(TOKEN)).toMatchObject({ stdout: expect.stringContaining("@test_bot"), stderr: "" });
    await expect.poll(() => world.cli("status")).toContain("telegram (telegram): @test_bot");
    const again = ["source", "add", "telegram", "work", "--token", TOKEN, "--api-root", telegram.apiRoot];
    expect((await world.run(again)).stderr).toContain('"telegram" already uses that token');
    expect((await world.run(again, { env: { WORK_BOT_TOKEN: "1:other" } })).stderr).toContain("would win");
  });

  test("import reads the plugin's files as people save them, changes neither, and says what it left", async () => {
    const { world } = await startTelegramWorld();
    const folder = join(world.env.CLAUDE_CONFIG_DIR, "channels/telegram");
    const access = `\uFEFF{"dmPolicy":"Allowlist",\r\n"allowFrom":[1,"22","@bob"],"groups":{"-100":{"allowFrom":[]}},"pending":{"a":{}},"chunkMode":"newline"}`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "access.json"), access);
    const output = await world.cli("import");
    for (const phrase of [
      "2 senders and 1 group",
      "@bob",
      "chunkMode",
      "1 pending code",
      '"everyone"',
      "plugin disable",
    ])
      expect(output).toContain(phrase);
    expect(await world.json("access", "list")).toMatchObject({
      policies: [{ policy: "allowlist" }],
      people: [
        { id: "1", role: "approver" },
        { id: "22", role: "member" },
      ],
      groups: [{ id: "-100", allow: ["1", "22"], requireMention: true }],
    });
    expect(readFileSync(join(folder, "access.json"), "utf8")).toBe(access);
  });

  test("import carries the token over", async () => {
    const world = await createWorld();
    // The imported source points at the real service, so its calls are sent to a closed port here.
    world.env.HTTPS_PROXY = "http://127.0.0.1:1";
    writeFileSync(join(world.project("old"), ".env"), `\uFEFFTELEGRAM_BOT_TOKEN="${TOKEN}"\r\n`);
    expect(await world.cli("import", "Telegram", "--from", world.project("old"))).not.toContain(TOKEN);
    expect(readFileSync(world.home.secrets, "utf8")).toBe(`TELEGRAM_BOT_TOKEN=${TOKEN}\n`);
  });
});
