import { getDefaultAutoSelectFamilyAttemptTimeout } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import definition from "../../../src/sources/telegram/source.ts";
import { FakeTelegram, TOKEN } from "../../support/fake-telegram.ts";
import { withoutHub } from "../../support/hubless.ts";

const place = { kind: "person", id: "1", thread: "31" };
const full = "a".repeat(4096);

async function setUp(options) {
  const telegram = await FakeTelegram.start();
  onTestFinished(() => telegram.close());
  return { telegram, ...withoutHub(definition, { apiRoot: telegram.apiRoot }, { secret: TOKEN, ...options }) };
}

describe("polling", () => {
  test("pieces that come late join their message, and a button press waits for none of them", async () => {
    const { telegram, start, heard, texts } = await setUp();
    await start();
    const item = (id, caption) =>
      telegram.say(2, undefined, { media_group_id: "g", photo: [{ file_id: id }], caption });
    telegram.say(3, "short");
    const first = telegram.say(1, full);
    item("p1");
    telegram.press(1, "allow");
    await expect.poll(texts).toEqual(["allow"]);
    telegram.say(1, "the rest", { date: first.date });
    item("p2", "which?");
    await expect.poll(() => telegram.callsOf("getUpdates").length).toBeGreaterThanOrEqual(3);
    item("p3");
    await expect.poll(texts).toEqual(["allow", "short", `${full}the rest`, "which?"]);
    expect(heard[3].attachments.map(({ id }) => id)).toEqual(["p1", "p2", "p3"]);
  });

  test("a text that a full batch cuts is whole, and an edit of its first piece keeps the rest", async () => {
    const { telegram, start, texts } = await setUp();
    for (let i = 0; i < 99; i++) telegram.say(1, "filler");
    const first = telegram.say(1, full);
    telegram.say(1, "the rest", { date: first.date });
    await start();
    telegram.push({ edited_message: { ...first, text: "mended " } });
    await expect.poll(() => texts().slice(99)).toEqual([`${full}the rest`, "mended the rest"]);
  });

  test("a message arrives after Telegram has begun its numbering afresh", async () => {
    const { telegram, start, texts } = await setUp();
    telegram.say(1, "today");
    const stop = await start();
    await expect.poll(() => telegram.updates).toEqual([]);
    await stop();
    telegram.nextUpdateId = 3;
    telegram.say(1, "a week later");
    await start();
    expect(texts()).toEqual(["today", "a week later"]);
  });

  test("nothing of a stranger's long text is saved", async () => {
    const { telegram, start, saved, heard } = await setUp({ state: "dropped" });
    telegram.say(9, "the rest", { date: telegram.say(9, full).date });
    await start();
    expect([heard.length, saved.size]).toEqual([1, 0]);
  });

  test.each([
    ["reset", /cannot be reached/, undefined],
    [{ error_code: 502 }, /answered 502/, undefined],
    [{ error_code: 400, description: "Bad Request" }, /refused/, undefined],
    [{ error_code: 429, parameters: { retry_after: 7 } }, /rate limit/, 7000],
    [{ error_code: 401 }, /rejects the bot token/, 60_000],
    [{ error_code: 409, description: "terminated by other getUpdates request" }, /another program is polling/, 5000],
    [{ error_code: 409, description: "can't use getUpdates while webhook is active" }, /deleteWebhook/, 5000],
  ])("%j is explained, and the next run gets the message", async (fault, message, next) => {
    const { telegram, start, texts } = await setUp();
    telegram.faults.getUpdates = [fault];
    telegram.push({ message: { nonsense: true } });
    telegram.say(1, "still there?");
    const error = await start().catch((thrown) => thrown);
    expect([error.message, error.next]).toEqual([expect.stringMatching(message), next]);
    await start();
    expect(texts()).toEqual(["still there?"]);
  });
});

describe("sending", () => {
  const file = { path: import.meta.filename, name: "a.txt" };

  test.each([
    ["sendMessage", { text: "hi" }],
    ["sendDocument", { file }],
    ["sendPhoto", { file: { ...file, name: "a.png" } }],
  ])("%s is cancelled when the hub stops waiting", async (method, content) => {
    const { telegram, send } = await setUp();
    const waiting = new AbortController();
    telegram.faults[method] = ["hang"];
    const outcome = send({ place, ...content, signal: waiting.signal }).catch((error) => error);
    await expect.poll(() => telegram.hanging).toBe(1);
    waiting.abort();
    await expect.poll(() => telegram.hanging).toBe(0);
    expect([(await outcome).name, telegram.calls.length]).toEqual(["Error", 1]);
  });

  test.each([
    [400, "Bad Request: message thread not found", /topic has been deleted/, "give-up"],
    [400, "Bad Request: TOPIC_DELETED", /topic has been deleted/, "give-up"],
    [400, "Bad Request: TOPIC_CLOSED", /topic is closed/, "give-up"],
    [413, "Request Entity Too Large", /Too Large/, "give-up"],
    [400, "Bad Request: can't parse entities", /parse entities/, "as-plain"],
  ])("%d %s says what to do", async (error_code, description, message, next) => {
    const { telegram, send } = await setUp();
    telegram.faults.sendMessage = [{ error_code, description }];
    await expect(send({ place, text: "hi" })).rejects.toMatchObject({ message: expect.stringMatching(message), next });
  });

  test("a picture that is refused as a photo goes as a document", async () => {
    const { telegram, send } = await setUp();
    telegram.faults.sendPhoto = [{ error_code: 400, description: "Bad Request: PHOTO_INVALID_DIMENSIONS" }];
    await send({ place, file: { ...file, name: "a.png" } });
    expect(telegram.sent).toMatchObject([{ kind: "document" }]);
  });
});

test("a slow link gets seconds for its handshake", () => {
  expect(getDefaultAutoSelectFamilyAttemptTimeout()).toBeGreaterThanOrEqual(2500);
});
