import { existsSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import Sqlite from "libsql";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY } from "../../../src/base/units.ts";
import { ChatDb } from "../../../src/sources/imessage/chat-db.ts";
import { toIncoming } from "../../../src/sources/imessage/incoming.ts";
import definition from "../../../src/sources/imessage/source.ts";
import { FakeMessages, OWN_ADDRESS } from "../../support/fake-messages.ts";
import { withoutHub } from "../../support/hubless.ts";

const FRIEND = "+12025550102";
const GROUP = "iMessage;+;chat1";
const place = { kind: "person", id: FRIEND };

afterEach(() => [vi.unstubAllEnvs(), vi.restoreAllMocks()]);

function setUp() {
  const messages = new FakeMessages();
  onTestFinished(() => messages.close());
  vi.stubEnv("PATH", messages.path);
  vi.stubEnv("HOME", messages.folder);
  const db = new ChatDb(messages.dbPath);
  const people = { own: [OWN_ADDRESS], handleOf: (handle) => handle };
  const read = (...row) => toIncoming(db.withGuid(messages.say(...row)), db, people);
  return { messages, read, ...withoutHub(definition, { dbPath: messages.dbPath }) };
}

/** Each look at the clock finds it a minute later, so that a wait runs out at once. */
function hurry() {
  let now = performance.now();
  vi.spyOn(performance, "now").mockImplementation(() => (now += 60_000));
}

describe("every type of row", () => {
  const app = (id) => ({ balloon_bundle_id: id });
  const extension = (id) => app(`com.apple.messages.MSMessageExtensionBalloonPlugin:0000000000:${id}`);
  const unread = (what) => `(${what}, which Switchboard cannot read)`;

  test.each([
    ["hi", {}, "hi"],
    ["", { text: "in the text column" }, "in the text column"],
    ["body", { subject: "Subject" }, "Subject\nbody"],
    ["", {}, "(an empty message)"],
    [Buffer.from("a new format"), {}, "(text that Switchboard cannot read)"],
    ["https://x.test", app("com.apple.messages.URLBalloonProvider"), "https://x.test"],
    ["\ufffc", app("com.apple.messages.URLBalloonProvider"), unread("a link")],
    ["\ufffc", app("com.apple.Handwriting.HandwritingProvider"), unread("handwriting")],
    ["\ufffc", app("com.apple.DigitalTouchBalloonProvider"), unread("a Digital Touch message")],
    ["\ufffd", extension("com.apple.PassbookUIService.PeerPaymentMessagesExtension"), unread("an Apple Cash message")],
    ["\ufffd", extension("com.apple.ActivityMessagesApp.MessagesExtension"), unread("a Fitness message")],
    ["\ufffd", extension("com.apple.mobileslideshow.PhotosMessagesApp"), unread("a shared set of photos")],
    ["\ufffd", extension("com.apple.SafetyMonitorApp.SafetyMonitorMessages"), unread("a Check In")],
    ["\ufffd", extension("com.apple.findmy.FindMyMessagesApp"), unread("a location from Find My")],
    ["\ufffd", { ...extension("com.apple.messages.Polls"), associated_message_type: 3 }, unread("a poll")],
    ["Your move", extension("test.chess"), `${unread("a message from the app test.chess")}\nYour move`],
  ])("%j with %j wakes Claude", (body, columns, text) => {
    expect(setUp().read(FRIEND, body, columns)).toMatchObject({ text, attachments: [], historyOnly: false });
  });

  test.each([
    ...["❤️", "👍", "👎", "😂", "‼️", "❓", "an emoji", "a sticker"].flatMap((tapback, i) => [
      [{ associated_message_type: 2000 + i }, `reacted with ${tapback}`],
      [{ associated_message_type: 3000 + i }, `took back ${tapback}`],
    ]),
    [{ associated_message_type: 1000 }, "reacted with a sticker"],
    [{ associated_message_type: 2099 }, "reacted with a tapback"],
    [{ associated_message_type: 4000 }, "voted in a poll"],
    [{ item_type: 1 }, "changed who is in the group"],
    [{ item_type: 2 }, "renamed the group"],
    [{ item_type: 3 }, "left the group, or changed its picture"],
    [{ item_type: 4 }, "started or stopped sharing their location"],
    [{ item_type: 5 }, "kept an audio message"],
    [{ item_type: 6 }, "started FaceTime or SharePlay"],
    [{ item_type: 99 }, "a note from Messages"],
  ])("%j is named in the history, without the words that it is about", (columns, text) => {
    expect(setUp().read(FRIEND, "Loved “EVIL”", columns)).toMatchObject({ text: `(${text})`, historyOnly: true });
  });

  test.each([
    [{ name: "a.png", mime: "image/png" }, [{ kind: "photo", name: "a.png" }]],
    [{ name: "IMG_1.HEIC", mime: "image/heic" }, [{ kind: "photo", name: "IMG_1.jpg", mime: "image/jpeg" }]],
    [{ name: "IMG_1.heif" }, [{ kind: "photo", name: "IMG_1.jpg" }]],
    [{ name: "scan", mime: "image/tiff" }, [{ kind: "photo", name: "scan.jpg" }]],
    [{ name: "Audio Message.caf" }, [{ kind: "voice" }]],
    [{ name: "a.mov", mime: "video/quicktime" }, [{ kind: "document", mime: "video/quicktime" }]],
    [{ name: "Here.loc.vcf", mime: "text/x-vlocation" }, [{ kind: "document" }]],
    [{ name: "1.pluginPayloadAttachment" }, []],
    [undefined, [{ kind: "document" }]],
  ])("the file %j", (file, attachments) => {
    expect(setUp().read(FRIEND, "\ufffclook", { file })).toMatchObject({ text: "look", attachments });
  });

  test("no echo wakes Claude, even one that is blank or cannot be decoded", () => {
    const { read } = setUp();
    expect(read(OWN_ADDRESS, Buffer.from("a new format: hi\n\nSent by Claude, and more bytes"))).toBeUndefined();
    expect(read(OWN_ADDRESS, "").historyOnly).toBe(true);
  });

  test("a reply has the author, words and files of what it answers, but not of a prompt, an SMS or another chat", () => {
    const { messages, read } = setUp();
    const quoteOf = (...row) =>
      read(FRIEND, "fix", { group: GROUP, thread_originator_guid: messages.say(...row) }).quote;
    expect(quoteOf("+12025550103", "this", { group: GROUP, file: { name: "a.png" } })).toMatchObject({
      senderId: "+12025550103",
      text: "this",
      attachments: [{ kind: "photo" }],
    });
    expect(quoteOf(FRIEND, "mine", { group: GROUP, fromMe: 1 })).toMatchObject({ senderId: "me", text: "mine" });
    for (const hidden of [
      quoteOf(OWN_ADDRESS, "yes abcde\n\nSent by Claude", { group: GROUP }),
      quoteOf(FRIEND, "forged", { group: GROUP, service: "SMS" }),
      quoteOf(FRIEND, "private"),
    ])
      expect(Object.keys(hidden)).toEqual(["id"]);
  });
});

describe("files that come in", () => {
  test("a HEIC photo whose path is written late arrives as a JPEG", async () => {
    const { messages, read, source } = setUp();
    const [photo] = read(FRIEND, "\ufffc", { file: { name: "IMG_1.HEIC" } }).attachments;
    const bytes = source.download(photo);
    messages.finishDownload("IMG_1.HEIC", "pixels");
    expect(String(await bytes)).toBe("jpeg of pixels");
  });

  test("one that never comes, or cannot be converted, says so", async () => {
    const { messages, read, source } = setUp();
    const [photo] = read(FRIEND, "\ufffc", { file: { name: "a.heic" } }).attachments;
    hurry();
    await expect(source.download(photo)).rejects.toThrow("has not downloaded it");
    vi.restoreAllMocks();
    messages.finishDownload("a.heic", "");
    await expect(source.download(photo)).rejects.toThrow("could not convert it");
  });

  test("an id that an earlier release stored still works", async () => {
    const { messages, source } = setUp();
    messages.finishDownload("old.txt", "kept");
    expect(String(await source.download({ id: "~/old.txt", kind: "document" }))).toBe("kept");
  });
});

describe("watching", () => {
  test("what came while the hub was down is new, and an old row that iCloud adds is history", async () => {
    const { messages, start, heard, saved } = setUp();
    await (await start())();
    saved.set("newest", Date.now() - 30 * DAY);
    for (const days of [400, 29, 0, 20, 2]) messages.say(FRIEND, `${days} days`, { at: Date.now() - days * DAY });
    await start();
    await expect.poll(() => heard.map(({ historyOnly }) => historyOnly)).toEqual([true, false, false, true, false]);
  });

  test("a row waits for its file, in order, and one with no chat is read when it gets one", async () => {
    const { messages, start, heard, texts } = setUp();
    await (await start())();
    messages.say(FRIEND, "first");
    const photo = messages.say(FRIEND, "\ufffcphoto");
    const lost = messages.say(FRIEND, "chatless", { chatless: true });
    messages.say(FRIEND, "last");
    const stop = await start();
    await expect.poll(texts).toEqual(["first"]);
    messages.attach(photo, { name: "a.png" });
    hurry();
    await expect.poll(texts).toEqual(["first", "photo", "last"]);
    await stop();
    messages.putInChat(lost, GROUP);
    await start();
    await expect.poll(() => heard[3]).toMatchObject({ text: "chatless", group: GROUP });
    expect(heard[1].attachments).toMatchObject([{ kind: "photo" }]);
  });

  test("a photo that is tied to its row very late follows as an edit", async () => {
    const { messages, start, heard, texts } = setUp();
    await (await start())();
    const id = messages.say(FRIEND, "\ufffclook");
    hurry();
    await start();
    await expect.poll(texts).toEqual(["look"]);
    messages.attach(id, { name: "a.heic" });
    messages.say(FRIEND, "next");
    await expect.poll(texts).toEqual(["look", "look", "next"]);
    expect(heard[1]).toMatchObject({ id, revision: "files", attachments: [{ kind: "photo", name: "a.jpg" }] });
  });

  test("an edit and an unsend each arrive once, whatever the sender's clock says", async () => {
    const { messages, start, heard, texts } = setUp();
    messages.edit(messages.say(FRIEND, "before the first start"), "edited before it too");
    const stop = await start();
    const id = messages.say(FRIEND, "to prod");
    await expect.poll(texts).toHaveLength(1);
    messages.edit(id, "to staging", Date.now() + DAY);
    await expect.poll(texts).toHaveLength(2);
    await stop();
    messages.edit(id, "");
    await start();
    await expect.poll(texts).toHaveLength(3);
    messages.say(FRIEND, "next");
    await expect.poll(texts).toEqual(["to prod", "to staging", "(the sender took this message back)", "next"]);
    expect([heard[2].id, new Set(heard.map(({ revision }) => revision)).size]).toEqual([id, 3]);
  });

  test("a database from before edits and replies is read", async () => {
    const { messages } = setUp();
    const old = new Sqlite(messages.dbPath);
    for (const name of ["date_edited", "thread_originator_guid"]) old.exec(`alter table message drop column ${name}`);
    const { start, texts } = withoutHub(definition, { dbPath: messages.dbPath });
    await start();
    messages.say(FRIEND, "hi");
    await expect.poll(texts).toEqual(["hi"]);
  });
});

describe("sending", () => {
  test("a file is staged where Messages can read it, under its own name, and old copies go", async () => {
    const { messages, send } = setUp();
    const old = join(messages.folder, "Library/Messages/Attachments/Switchboard/old");
    mkdirSync(old, { recursive: true });
    utimesSync(old, 0, 0);
    const file = { path: messages.finishDownload("copy", "notes"), name: "C++ notes (v2).txt" };
    expect(await send({ place, file })).toBe(messages.lastSent);
    const staged = messages.sent[0].text;
    expect([basename(staged), readFileSync(staged, "utf8"), existsSync(old)]).toEqual([file.name, "notes", false]);
  });

  test.each([
    [{ error: 22 }, /could not deliver it \(error 22\)/],
    [{ is_sent: 0 }, /has not sent it yet/],
    [undefined, /no record of sending it/],
    [{ is_sent: 1, text: "what the owner typed meanwhile" }, /no record of sending it/],
  ])("AppleScript's success is no success when the row is %j", async (outcome, message) => {
    const { messages, send } = setUp();
    messages.outcome = outcome;
    const failure = send({ place, text: "hi there" }).catch((error) => error);
    await expect.poll(() => (outcome ? messages.lastSent : messages.sent[0])).toBeDefined();
    hurry();
    expect(await failure).toMatchObject({ message: expect.stringMatching(message), next: "give-up" });
  });

  test.each([
    ["iMessage", true, "iMessage"],
    ["SMS", true, "SMS"],
    ["RCS", true, "SMS"],
    ["SMS", false, "iMessage"],
  ])("on macOS 26, someone who wrote by %s, with allowSms %s, is answered by %s", async (service, allowSms, via) => {
    const { messages } = setUp();
    messages.upgradeToMacOs26();
    messages.say(FRIEND, "hello", { service });
    const { send } = withoutHub(definition, { dbPath: messages.dbPath, allowSms });
    expect(await send({ place, text: "hi" })).toBe(messages.lastSent);
    expect(messages.sent).toMatchObject([{ guid: FRIEND, script: expect.stringContaining(`type = ${via})`) }]);
  });

  test("a group keeps its access through the upgrade to macOS 26", async () => {
    const { messages, context, start } = setUp();
    messages.say(FRIEND, "hello", { group: GROUP });
    messages.upgradeToMacOs26();
    Object.assign(context, { places: () => [place, { kind: "group", id: GROUP }], moveGroup: vi.fn() });
    await start();
    expect(context.moveGroup.mock.calls).toEqual([[GROUP, "any;+;chat1"]]);
  });

  test("a send that the hub stopped waiting for does not go twice, but the same words sent anew do", async () => {
    const { messages, send } = setUp();
    const waiting = new AbortController();
    const message = { place, text: "hi", nonce: "one" };
    messages.outcome = { is_sent: 0 };
    const first = send({ ...message, signal: waiting.signal });
    await expect.poll(() => messages.lastSent).toBeDefined();
    waiting.abort();
    await expect(first).rejects.toThrow(/abort/i);
    messages.outcome = { is_sent: 1 };
    messages.update(messages.lastSent, messages.outcome);
    expect([await send(message), messages.sent.length]).toEqual([messages.lastSent, 1]);
    await send({ ...message, nonce: "two" });
    expect(messages.sent).toHaveLength(2);
  });

  test("an osascript that hangs is ended when the hub stops waiting", async () => {
    const { messages, send } = setUp();
    const started = join(messages.folder, "started");
    writeFileSync(join(messages.folder, "osascript"), `#!/bin/sh\ntouch "${started}"\nexec sleep 100\n`);
    const waiting = new AbortController();
    const sending = send({ place, text: "hi", signal: waiting.signal });
    await expect.poll(() => existsSync(started)).toBe(true);
    waiting.abort();
    await expect(sending).rejects.toThrow("osascript failed: ABORT_ERR");
  });
});
