import { expect, test } from "vitest";
import { ack, eventsOf, noticesOf, serveWorld, textsOf } from "../../support/world.ts";

const numbers = (n) => Array.from({ length: n }, (_, i) => `message ${i}`);

test("50 messages arrive in order, once each, 20 at a time with one notice", async () => {
  const world = await serveWorld();
  for (const text of numbers(50)) await world.post(text);
  const claude = await world.session();
  await expect.poll(() => claude.events.length).toBe(21);
  expect(claude.events[20].meta).toEqual({ notice: "waiting" });
  for (const total of [40, 50]) {
    await ack(claude, ...eventsOf(claude));
    await expect.poll(() => eventsOf(claude).length).toBe(total);
  }
  expect([textsOf(claude), noticesOf(claude).length, claude.violations]).toEqual([numbers(50), 1, []]);
});

test("a client that stops reading gets everything afterwards, in order", async () => {
  const world = await serveWorld({ delivery: { window: 0 } });
  const claude = await world.session();
  const resume = claude.stall();
  const texts = numbers(400).map((text) => text.padEnd(4000));
  for (const text of texts) await world.post(text);
  expect((await world.status()).events.queued).toBeGreaterThan(0);
  resume();
  await expect.poll(() => claude.events.length).toBe(400);
  expect(textsOf(claude)).toEqual(texts);
});

test("what a deaf session swallows stays unconfirmed, can be pulled, and reaches the next session", async () => {
  const world = await serveWorld();
  const deaf = await world.session("one", { deaf: true });
  const { id } = await world.post("anyone there?");
  await expect.poll(() => world.stateOf(id)).toBe("pushed");
  expect(await world.cli("status")).toMatch(/not confirmed[\s\S]*0 queued, 1 pushed, 0 seen, 0 parked, 0 done/);
  await world.end(deaf, "SIGHUP");

  const second = await world.session("two", { deaf: true });
  expect((await second.callTool("inbox")).text).toContain("anyone there?");
  expect(await world.stateOf(id)).toBe("seen");
  await world.end(second);
  const third = await world.session("two");
  expect((await third.nextEvent()).meta).toMatchObject({ event_id: id, attempt: "3" });
});

test("a session that is not listening gets no pushes, and can pull", async () => {
  const world = await serveWorld();
  const passive = await world.session("app", { args: ["--listen", "never"] });
  const { id } = await world.post("pull me");
  // A push would come before this answer, as both take the same socket and pipe.
  await passive.callTool("get_event", { event_id: "none" });
  expect([passive.events, await world.stateOf(id)]).toEqual([[], "queued"]);
  expect((await passive.callTool("inbox")).text).toContain(id);
  expect((await passive.callTool("reply", { chat_id: "http:dev", text: "pulled" })).isError).toBe(false);
  expect(await world.stateOf(id)).toBe("done");
});

test("a second session does not disturb the first, and takes over when it ends", async () => {
  const world = await serveWorld();
  const first = await world.session();
  await world.end(await world.session());
  await world.post("one");
  await first.nextEvent();
  await first.callTool("reply", { chat_id: "http:dev", text: "ok" });

  const second = await world.session();
  expect((await world.status()).sessions.map(({ name }) => name)).toEqual(["app", "app-2"]);
  await world.end(first);
  await world.post("two");
  expect((await second.nextEvent()).content).toBe("two");
});

test("when a chat's session has gone and only other projects run, the hub asks", async () => {
  const world = await serveWorld();
  const api = await world.session("api");
  await api.callTool("reply", { chat_id: "http:dev", text: "shall I deploy?" });
  await world.end(api);
  const web = await world.session("web");
  expect((await world.post("go ahead")).note).toContain("/use NAME");
  expect([(await world.status()).events.queued, web.events]).toEqual([1, []]);

  expect((await world.post("/sessions")).reply).toContain("web: listening");
  expect((await world.post("/use WEB")).reply).toBe("This chat now goes to web.");
  expect((await web.nextEvent()).content).toBe("go ahead");
  expect((await world.post("/clear")).reply).toContain("not possible from chat");
  expect((await world.post("/status")).reply).toContain("1 pushed but not confirmed");
});

test("only take or retry moves an event from a live session", async () => {
  const world = await serveWorld();
  const holder = await world.session("one");
  const { id } = await world.post("stuck");
  await holder.nextEvent();
  const other = await world.session("two");
  expect((await other.callTool("inbox")).text).toBe("No open events.");

  await world.cli("events", "retry", id);
  expect((await other.nextEvent()).meta.event_id).toBe(id);
  expect((await holder.callTool("inbox", { take: true })).text).toContain("stuck");
  expect(await world.json("events", "show", id)).toMatchObject({ state: "seen", session: "one" });
  expect(textsOf(holder)).toEqual(["stuck"]);

  await world.cli("events", "drop", id);
  expect(await world.json("events", "--state", "FILTERED")).toMatchObject([{ id }]);
  expect((await world.run(["events", "retry", id])).stderr).toContain("never returns");
});

test("send takes an argument or a pipe, and is settled by ack", async () => {
  const world = await serveWorld();
  const claude = await world.session();
  await world.cli("send", "deploy", "finished");
  await world.run(["send", "--to", "app"], { input: "line 1\nline 2\n" });
  const events = [await claude.nextEvent(), await claude.nextEvent()];
  expect(events).toMatchObject([
    { content: "deploy finished", meta: { next: "ack", via: "cli" } },
    { content: "line 1\nline 2\n" },
  ]);
  expect((await ack(claude, ...events)).text).toBe("Settled 2 events.");
  expect((await world.run(["send"])).stderr).toContain("empty");
});

test("tools are always loaded, and refuse bad arguments without effect", async () => {
  const world = await serveWorld();
  await world.sender("other");
  const claude = await world.session();
  const tools = await claude.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["reply", "ack", "inbox", "get_event"]);
  for (const tool of tools) expect(tool._meta).toEqual({ "anthropic/alwaysLoad": true });
  expect(claude.handshake.instructions.length).toBeLessThan(2048);

  const { id } = await world.post("hello");
  await claude.nextEvent();
  for (const [name, input, problem] of [
    ["reply", { chat_id: "http:dev" }, /text/],
    ["reply", { chat_id: "http:dev", text: " " }, /Give text/],
    ["reply", { chat_id: "http:stranger", text: "hi" }, /not a chat/],
    ["reply", { chat_id: "http:other", text: "hi", event_ids: [id] }, /came from chat http:dev/],
    ["reply", { chat_id: "http:dev", text: "hi", files: ["/etc/hostname"] }, /Nothing was sent/],
    ["ack", { event_ids: id }, /event_ids/],
    ["ack", { event_ids: ["nope"] }, /Unknown ids: nope/],
    ["get_event", { event_id: "nope" }, /no event/],
    ["constructor", {}, /no tool/],
  ]) {
    expect(await claude.callTool(name, input)).toEqual({ isError: true, text: expect.stringMatching(problem) });
  }
  expect(await world.status()).toMatchObject({ events: { pushed: 1 }, outbox: { pending: 0 } });
});
