import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import discordSource from "../../src/sources/discord/source.ts";
import { HEAD_START_MS } from "../../src/sources/receiver.ts";
import slackSource from "../../src/sources/slack/source.ts";
import { BOT_ID, FakeDiscord } from "../support/fake-discord.ts";
import { FakeSlack } from "../support/fake-slack.ts";
import { deferred, RunningSource } from "../support/running-source.ts";

/** Each has the channels 1 and 2. `say` returns the message's id, and `thread` opens one under a message. */
const PLATFORMS = {
  Slack: {
    Fake: FakeSlack,
    definition: slackSource,
    room: (n) => `C${n}`,
    say: (fake, n, text, thread_ts) => fake.say("U1", text, { channel: `C${n}`, thread_ts }).ts,
    thread: (_fake, _n, id) => id,
    edit: (fake, id, text) =>
      Object.assign(
        fake.messages.find(({ ts }) => ts === id),
        { text, edited: { ts: (Date.now() / 1000).toFixed(6) } },
      ),
    readsRoom: (n, method, { channel }) => method === "conversations.history" && channel === `C${n}`,
    passing: ["accesslimited", "org_login_required", "team_added_to_org", 403],
    closed: "not_in_channel",
    isSend: (method) => method === "chat.postMessage",
  },
  Discord: {
    Fake: FakeDiscord,
    definition: discordSource,
    room: (n) => `5${n}`,
    say: (fake, n, text, thread) => fake.say("1", text, { guild_id: "5", channel_id: thread ?? `5${n}` }).id,
    thread(fake, n, id, more) {
      fake.channels.set(`5${n}`, { type: 0, guild_id: "5" }).set(id, { id, type: 11, parent_id: `5${n}`, ...more });
      return id;
    },
    edit: (fake, id, content) =>
      Object.assign(
        fake.messages.find((message) => message.id === id),
        { content, edited_timestamp: new Date().toJSON() },
      ),
    readsRoom: (n, route) => route === `GET /channels/5${n}/messages`,
    passing: [{ page: 403 }, { page: 401 }, { code: 40333, message: "internal network error" }],
    closed: { code: 50001, message: "Missing Access" },
    isSend: (route) => /^POST .*messages$/.test(route),
  },
};

const clockMoves = () => expect.poll(() => Date.now(), { interval: 1 }).toBeGreaterThan(Date.now() + 2);

/** The source has run once and is stopped. */
async function setUp({ Fake, definition, room, say, thread }) {
  const fake = await Fake.start();
  const rooms = [1, 2].map((n) => ({ kind: "group", id: room(n) }));
  const hub = new RunningSource(definition, fake.driver, rooms);
  onTestFinished(() => hub.stop().then(() => fake.close()));
  const old = say(fake, 1, "before the first start");
  await clockMoves();
  await hub.start();
  await hub.stop();
  return { fake, hub, old, say: (...args) => say(fake, ...args), thread: (...args) => thread(fake, ...args) };
}

const numbered = (n) => Array.from({ length: n }, (_, i) => `message ${i}`);

describe.each(Object.entries(PLATFORMS))("%s", (_name, platform) => {
  test("missed messages come before a live one in the same chat", async () => {
    const { fake, hub, say } = await setUp(platform);
    // However slow the machine is, the live message does not tire of waiting.
    const { setTimeout } = globalThis;
    const timers = vi.spyOn(globalThis, "setTimeout");
    timers.mockImplementation((run, ms, ...args) => setTimeout(run, ms === HEAD_START_MS ? 30 * ms : ms, ...args));
    onTestFinished(() => timers.mockRestore());
    for (const text of numbered(120)) say(2, text);
    const { promise, resolve } = deferred();
    fake.before = (...call) => platform.readsRoom(1, ...call) && promise;
    Object.assign(fake, { pageSize: 50 });
    await hub.start();
    await hub.received(say(2, "live"));
    resolve();
    expect(hub.texts).toEqual([...numbered(120), "live"]);
  });

  test("a live message passes a history that hangs, and a restart then still finds what was missed", async () => {
    const { fake, hub, old, say, thread } = await setUp(platform);
    const topic = thread(1, old);
    say(1, "missed");
    say(1, "missed in a thread", topic);
    fake.before = (...call) => platform.readsRoom(1, ...call) && deferred().promise;
    await hub.start();
    fake.unacked?.clear();
    say(1, "live");
    await hub.received(say(1, "live in a thread", topic));
    expect(hub.texts).toEqual(["live", "live in a thread"]);
    await expect.poll(() => fake.unacked?.size ?? 0).toBe(0);
    await hub.stop();
    fake.before = () => {};
    await hub.start();
    await expect.poll(() => hub.texts).toEqual(expect.arrayContaining(["missed", "missed in a thread"]));
  });

  test("the first reply under an older message is found, with its root", async () => {
    const { hub, old, say, thread } = await setUp(platform);
    const id = say(1, "first reply", thread(1, old));
    say(1, "later");
    await hub.start();
    expect(await hub.received(id)).toMatchObject({ thread: old, threadRoot: { text: "before the first start" } });
    expect(hub.texts).toEqual(["later", "first reply"]);
  });

  test("an edit that was made meanwhile comes once, and one of a missed message comes as that message", async () => {
    const { fake, hub, old, say, thread } = await setUp(platform);
    const topic = thread(1, old);
    const edit = (id, text) => clockMoves().then(() => platform.edit(fake, id, text));
    /** What the hub is offered by the time that a new message in the thread has come. */
    const restart = async () => {
      await clockMoves();
      const [from, last] = [hub.offered.length, say(1, "last", topic)];
      await hub.start();
      await hub.received(last);
      await hub.stop();
      return hub.offered.slice(from, -1).map(({ text, revision }) => (revision ? `edit: ${text}` : text));
    };
    const [first, second, reply] = [say(1, "to prod"), say(1, "at 5"), say(1, "in a thread", topic)];
    await edit(first, "to production");
    expect(await restart()).toEqual(["to production", "at 5", "in a thread"]);

    const missed = say(1, "/stpo");
    await edit(second, "at 6");
    await edit(first, "to staging");
    await edit(reply, "in this thread");
    await edit(missed, "/stop");
    expect(await restart()).toEqual(["edit: at 6", "edit: to staging", "/stop", "edit: in this thread"]);
    expect(await restart()).toEqual([]);
  });

  test.each(platform.passing)("the refusal %j ends neither the source nor a reply", async (refusal) => {
    const { fake, hub } = await setUp(platform);
    fake.before = () => refusal;
    const message = { place: hub.places[0], text: "hi", signal: new AbortController().signal };
    for (const call of [() => hub.start(), () => hub.source.send(message)])
      expect(await call().catch((error) => error)).toSatisfy(
        (error) => error instanceof Error && error.next !== "give-up",
      );
    fake.before = () => {};
    expect(await hub.source.send(message)).toBeDefined();
  });

  test("a channel that is closed to the bot is no fault", async () => {
    const { fake, hub, say } = await setUp(platform);
    const id = say(2, "two");
    fake.before = (...call) => platform.readsRoom(1, ...call) && platform.closed;
    await hub.start();
    await hub.received(id);
    await hub.received(say(2, "live"));
    expect(hub.fault).toBeUndefined();
  });

  test.each([500, platform.passing[0]])(
    "a channel that fails with %j is reported and tried again, and holds up no other",
    async (refusal) => {
      const { fake, hub, say } = await setUp(platform);
      const [first] = [say(1, "one"), say(2, "two")];
      fake.before = (...call) => platform.readsRoom(1, ...call) && refusal;
      await hub.start();
      await expect.poll(() => hub.fault).toContain("have not been read yet");
      expect(hub.texts).toEqual(["two"]);
      fake.before = () => {};
      await hub.received(first);
      await expect.poll(() => hub.fault).toBeUndefined();
    },
  );

  test("what the hub could not store is offered again after a restart, and what it stored is not", async () => {
    const { hub, say } = await setUp(platform);
    const ids = numbered(5).map((text) => say(1, text));
    hub.beforeAccept = ({ id }) => {
      if (id === ids[3]) throw new Error("The queue is full.");
    };
    await hub.start();
    await expect.poll(() => hub.fault).toContain("The queue is full.");
    await hub.stop();
    hub.beforeAccept = () => {};
    await hub.start();
    await hub.received(ids[4]);
    expect(hub.offered.map(({ text }) => text)).toEqual(numbered(5));
  });

  test("cursors stored by the first release are obeyed", async () => {
    const { hub, old, say, thread } = await setUp(platform);
    const place = hub.places[0];
    const topic = thread(1, old);
    const [read, readInThread] = [say(1, "read"), say(1, "read", topic)];
    const marks = [
      { place, id: read },
      { place: { ...place, thread: topic }, id: readInThread },
    ];
    hub.saved.set("cursors", JSON.stringify({ latest: say(2, "read"), marks }));
    const ids = [say(1, "a"), say(2, "b"), say(1, "c", topic)];
    await hub.start();
    await hub.received(ids[2]);
    expect(hub.texts).toEqual(["a", "b", "c"]);
  });

  test("a send that the hub has given up on is cancelled", async () => {
    const { fake, hub } = await setUp(platform);
    const timeout = new AbortController();
    fake.before = (call) => {
      if (!platform.isSend(call)) return;
      timeout.abort();
      return deferred().promise;
    };
    const message = { place: hub.places[0], text: "hi", nonce: "1", signal: timeout.signal };
    await expect(hub.source.send(message)).rejects.toThrow();
    await expect.poll(() => fake.cancelled.filter(platform.isSend)).toHaveLength(1);
  });
});

test("Slack: 120 threads are read through rate limits with no call made twice, and quiet ones then need none", async () => {
  const { fake, hub, say } = await setUp(PLATFORMS.Slack);
  const ids = numbered(120).map((text) => say(1, text, say(1, "root")));
  const answered = [];
  let calls = 0;
  fake.pageSize = 100;
  fake.before = (method, { channel, ts, cursor }) => {
    if (!method.startsWith("conversations.") || channel !== "C1") return;
    if ([2, 60].includes(++calls)) return 429;
    answered.push([ts, cursor].join());
  };
  await hub.start();
  await hub.received(ids.at(-1));
  expect([hub.offered.length, answered.length, new Set(answered).size]).toEqual([240, 122, 122]);
  expect([fake.connections, hub.fault]).toEqual([2, undefined]);

  await hub.stop();
  const last = say(1, "one more", fake.messages[1].ts);
  await hub.start();
  await hub.received(last);
  expect([hub.offered.length, answered.length]).toEqual([241, 125]);
});

test("Slack: a reply that was also sent to the channel comes once, after the replies before it", async () => {
  const { fake, hub, say } = await setUp(PLATFORMS.Slack);
  say(1, "first", "1.000001");
  const { ts } = fake.say("U1", "second", { channel: "C1", thread_ts: "1.000001", subtype: "thread_broadcast" });
  await hub.start();
  await hub.received(ts);
  expect(hub.offered.map(({ text }) => text)).toEqual(["first", "second"]);
});

test("Slack: a cancelled upload is never shared", async () => {
  const { fake, hub } = await setUp(PLATFORMS.Slack);
  const timeout = new AbortController();
  fake.before = (method) => method === "upload" && timeout.abort();
  const file = { path: fileURLToPath(import.meta.url), name: "a.txt" };
  await expect(hub.source.send({ place: hub.places[0], text: "", file, signal: timeout.signal })).rejects.toThrow();
  expect([fake.callsOf("upload").length, fake.callsOf("files.completeUploadExternal")]).toEqual([1, []]);
});

test("Discord: a thread that was archived meanwhile is read through a rate limit, and the bot's role counts there", async () => {
  const { fake, hub, old, thread } = await setUp(PLATFORMS.Discord);
  const channel_id = thread(1, old, { archived: true, guild_id: "5" });
  const { id } = fake.say("1", "<@&70> hi", { channel_id, mention_roles: ["70"] });
  const limits = [429];
  fake.roles = [{ id: "70", tags: { bot_id: BOT_ID } }];
  fake.before = (route) => route === `GET /channels/${channel_id}/messages` && limits.pop();
  await hub.start();
  expect([await hub.received(id), limits]).toMatchObject([{ text: "hi", mentioned: true, thread: old }, []]);
});
