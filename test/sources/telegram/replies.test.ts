import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serveTelegramWorld, startTelegramWorld, TOKEN } from "../../support/fake-telegram.ts";

test("Markdown is rendered, with plain text on a refusal; files, edits and reactions work", async () => {
  const { world, telegram } = await serveTelegramWorld();
  const claude = await world.session();
  const call = async (name, input) => (await claude.callTool(name, { chat_id: "tg:1", ...input })).text;
  expect((await claude.listTools()).length).toBe(8);
  const [, id] = /^sent \(id: (\d+)\)$/.exec(await call("reply", { text: `**Done**: snake_case, 1.5, a<b, ${TOKEN}` }));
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
  const { world, telegram, shown } = await serveTelegramWorld();
  const claude = await world.session();
  const limited = { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } };
  telegram.faults.sendMessage = Array(60).fill(limited);
  await claude.callTool("reply", { chat_id: "tg:1", text: "kept" });
  await world.configure({});
  await expect
    .poll(async () => (await world.status()).outbox.problems)
    .toEqual([expect.stringContaining("no source named tg")]);
  telegram.faults.sendMessage = [];
  await world.configure({ sources: { tg: { type: "telegram", apiRoot: telegram.apiRoot } } });
  await expect.poll(() => shown(1)).toBe("kept");
});

test("a long preview has its buttons last, every copy shows the outcome, and Claude cannot edit it", async () => {
  const { world, telegram, shown } = await serveTelegramWorld();
  await world.call("allow", { source: "tg", id: "2", role: "approver" });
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
