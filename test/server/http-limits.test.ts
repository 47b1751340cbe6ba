import { EventEmitter } from "node:events";
import { PassThrough } from "node:stream";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { keepBytes } from "../../src/hub/home/file-folder.ts";
import { readBody } from "../../src/server/body.ts";
import { ByteBudget } from "../../src/server/byte-budget.ts";
import { assignConnection, trackConnection, writeReply } from "../../src/server/connections.ts";
import { MIB, serve, signed } from "../support/listening-bench.ts";

const dataOf = ({ text }) => [...text.matchAll(/^data: (.*)$/gm)].map((match) => match[1]);

describe("a compressed body", () => {
  test("is read as the text that it holds, which is also what is signed", async () => {
    const { call, stored } = await serve();
    const same = (text) => text;
    const encodings = { gzip: gzipSync, GZIP: gzipSync, deflate: deflateSync, br: brotliCompressSync };
    for (const [name, compress] of Object.entries({ ...encodings, identity: same, "UTF-8": same })) {
      const text = `büild failed, sent as ${name}`;
      const headers = { "content-encoding": name, ...signed(text) };
      for (const path of ["/", "/hooks/ci"])
        expect(stored((await call(path, compress(text), headers)).id).content).toContain(text);
    }
    const large = "ab ".repeat(MIB);
    expect((await call("/hooks/ci", gzipSync(large), { "content-encoding": "gzip", ...signed(large) })).status).toBe(
      200,
    );
    expect((await call("/hooks/ci", gzipSync("a"), { "content-encoding": "gzip", ...signed("b") })).status).toBe(401);
  });

  test("is refused if it is damaged, of an unknown kind, or expands past the limit", async () => {
    const { call, hub } = await serve();
    for (const [path, body, encoding, status, error] of [
      ["/", "plain", "gzip", 400, /not valid gzip/],
      ["/", gzipSync("cut short").subarray(0, 15), "gzip", 400, /not valid gzip/],
      ["/", "x", "zstd", 415, /Use gzip/],
      ["/", gzipSync(gzipSync("x")), "gzip, gzip", 415, /Use gzip/],
      ["/", gzipSync(Buffer.alloc(MIB + 1, "x")), "gzip", 413, /messageBytes/],
      ["/hooks/ci", gzipSync(Buffer.alloc(25 * MIB + 1)), "gzip", 413, /uploadBytes/],
    ])
      expect(await call(path, body, { "content-encoding": encoding, ...signed("") })).toMatchObject({
        status,
        error: expect.stringMatching(error),
      });
    expect(hub.lifecycle.events.lastSeq).toBe(0);
  });
});

test("control characters are refused in ?to, and become a space in ?meta and the path", async () => {
  const { call, stored } = await serve();
  for (const control of ["\n", "\r\n", "\x1b", "\0", "\x85", "\u2028", "\u202e"]) {
    const text = encodeURIComponent(`a${control}b`);
    expect(await call(`/?to=${text}`, "x")).toMatchObject({ status: 400, error: expect.stringMatching(/control/) });
    expect(stored((await call(`/?meta.note=${text}`, "x")).id).meta.note).toBe("a b");
  }
  expect(stored((await call("/a%1Bb", "x")).id).meta.path).toBe("/a b");
  expect((await call(`/?to=${"n".repeat(201)}`, "x")).status).toBe(400);
  expect((await call("/?to=api%0D%0A", "x")).note).toContain('"api"');
});

describe("a flood", () => {
  test("of unfinished uploads loses its own connections, and deliveries still get in", async () => {
    const { call, open } = await serve();
    const head = `POST /hooks/ci HTTP/1.1\r\nHost: x\r\nX-Signature: ${"0".repeat(64)}\r\nContent-Length: ${25 * MIB}\r\n\r\n`;
    const uploads = await Promise.all([1, 2, 3, 4].map(async () => (await open(head)).read()));
    for (const { socket } of uploads) socket.write(Buffer.alloc(15 * MIB));
    await expect.poll(() => uploads.filter(({ text }) => text.startsWith("HTTP/1.1 503")).length).toBeGreaterThan(1);
    for (const body of ["small", "large ".repeat(MIB)])
      expect((await call("/hooks/ci", body, signed(body))).status).toBe(200);
  });

  test("of idle connections closes the oldest stranger's, and never a sender's", async () => {
    const { call, open, stream, reply } = await serve();
    const reader = (await stream()).read();
    await expect.poll(() => reader.text).toContain("connected");
    const idle = [];
    for (let i = 0; i < 1001; i++) idle.push((await open()).read().socket);
    await expect.poll(() => idle.flatMap(({ destroyed }, i) => (destroyed ? i : []))).toEqual([0]);
    expect((await call("/hooks/ci", "real", signed("real"))).status).toBe(200);
    await reply("still here");
    await expect.poll(() => dataOf(reader)).toEqual(["still here"]);
  });

  test("of streams is refused past 64 for one sender", async () => {
    const { call, stream } = await serve();
    const readers = await Promise.all(Array.from({ length: 64 }, async () => (await stream()).read()));
    await expect.poll(() => readers.every(({ text }) => text.includes("connected"))).toBe(true);
    expect(await call("/events")).toMatchObject({ status: 503, error: expect.stringContaining("64 streams") });
    expect((await call("/", "messages still work")).status).toBe(200);
  });
});

test("a body may be slow, but is refused once it falls silent", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const request = Object.assign(new PassThrough(), { headers: {} });
  const refused = vi.fn();
  readBody(request, MIB, "messageBytes").catch(refused);
  for (let i = 0; i < 3; i++) {
    request.emit("data", Buffer.from("x"));
    await vi.advanceTimersByTimeAsync(19_000);
  }
  expect(refused).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect(refused.mock.calls).toMatchObject([[{ status: 408 }]]);
});

test("a budget evicts whoever has held the most for the longest, and lets one request have its own limit", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [budget, evicted] = [new ByteBudget(100), []];
  const open = (name, bytes) => {
    const share = budget.open(150, () => evicted.push(name));
    share.add(bytes);
    vi.advanceTimersByTime(1000);
    return share;
  };
  open("small", 1);
  open("stalled", 40);
  open("finished", 50).release();
  const large = open("large", 90);
  expect(evicted).toEqual(["stalled"]);
  large.release();
  const huge = open("huge", 150);
  expect(evicted).toEqual(["stalled", "small"]);
  huge.add(1);
  expect(evicted).toEqual(["stalled", "small", "huge"]);
});

test("a sender's 1,001st connection is refused, until another closes", () => {
  const sockets = [];
  const connect = (sender) => {
    const socket = new EventEmitter();
    sockets.push(socket);
    trackConnection(socket);
    assignConnection(socket, sender);
  };
  onTestFinished(() => void sockets.map((socket) => socket.emit("close")));
  for (let i = 0; i < 1000; i++) connect("busy");
  expect(() => connect("busy")).toThrow("1000 connections open");
  connect("other");
  sockets[0].emit("close");
  connect("busy");
});

test("a write that its reader does not take is cut after 30 s, and a second more for every 16 KB", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [small, large, taken] = [1, 2, 3].map(() => new PassThrough().on("error", () => {}));
  const write = (response, bytes) => writeReply(response, "x".repeat(bytes), new AbortController().signal);
  small.cork();
  void write(small, 16);
  void write(large, 160_000);
  expect(await write(taken, 16)).toBe(true);
  const cutAfter = (ms) => vi.advanceTimersByTime(ms) && [small, large, taken].map(({ destroyed }) => destroyed);
  expect([30_000, 1, 10_000].map(cutAfter)).toEqual([
    [false, false, false],
    [true, false, false],
    [true, true, false],
  ]);
});

test("an event's state holds all of its replies, in order, however large", async () => {
  const { call, reply } = await serve();
  const { id } = await call("/", "question");
  expect((await call(`/events/${id}`)).replies).toEqual([]);
  const texts = ["a".repeat(MIB), 'b "quoted"', "c".repeat(MIB)];
  for (const text of texts) await reply(text, { answers: [id] });
  const { replies, state } = await call(`/events/${id}`);
  expect([state, replies.map(({ text }) => text)]).toEqual(["queued", texts]);
});

describe("a stream", () => {
  test("that opens loads no message before its turn, however many are unread", async () => {
    const { hub, stream, reply } = await serve();
    for (let i = 0; i < 3; i++) await reply("x".repeat(100));
    const reader = { signal: AbortSignal.abort(), begin: vi.fn(), pause: () => undefined };
    const loads = [vi.spyOn(hub.outbox, "after"), vi.spyOn(hub.outbox, "pending")];
    await hub.mailboxes.stream("http:dev", undefined, reader);
    expect([reader.begin.mock.calls, loads.flatMap(({ mock }) => mock.calls)]).toEqual([[[0]], []]);
    const real = (await stream()).read();
    await expect.poll(() => dataOf(real)).toHaveLength(3);
  });

  test("has an id to resume from before its first message", async () => {
    const { stream, reply, unread } = await serve();
    const first = (await stream()).read();
    await expect.poll(() => first.text).toMatch(/^id: \d+$/m);
    const [, id] = /^id: (\d+)$/m.exec(first.text);
    for (const text of ["one", "two"]) await reply(text);
    await expect.poll(unread).toBe(0);
    const resumed = (await stream(`X-Sender: dev\r\nLast-Event-ID: ${id}`)).read();
    await expect.poll(() => dataOf(resumed)).toEqual(["one", "two"]);
  });

  test("that broke leaves what was written to it unread, and one that was closed does not", async () => {
    const { hub, stream, reply, unread } = await serve();
    const texts = Array.from({ length: 10 }, (_, i) => `reply ${i}`);
    const stalled = await stream();
    for (const text of texts) await reply(text);
    await expect.poll(unread).toBe(0);
    stalled.socket.destroy();

    const second = (await stream()).read();
    await expect.poll(() => dataOf(second)).toEqual(texts);
    second.socket.end();
    await expect.poll(() => hub.mailboxes.hasReader("http:dev")).toBe(false);
    const third = (await stream()).read();
    await reply("new");
    await expect.poll(() => dataOf(third)).toEqual(["new"]);
  });

  test("that has stalled is cut once such streams hold too much, and its replies are kept", async () => {
    const { hub, stream, reply } = await serve();
    const cuts = vi.spyOn(hub.outbox, "mark");
    await Promise.all([1, 2, 3].map(() => stream()));
    await expect.poll(() => hub.mailboxes.hasReader("http:dev")).toBe(true);
    await reply("short");
    await reply("x".repeat(12 * MIB));
    await expect.poll(() => cuts.mock.calls.map(([, , state]) => state)).toContain("pending");
    const reader = (await stream()).read();
    await expect.poll(() => reader.text.length).toBeGreaterThan(12 * MIB);
    expect(dataOf(reader)[0]).toBe("short");
  });
});

test("a slow body is from whoever has its token when it ends, and never from the heir of the token's old name", async () => {
  const { bench, call, open } = await serve();
  const slow = (await open("POST / HTTP/1.1\r\nHost: localhost\r\nX-Sender: dev\r\nContent-Length: 2\r\n\r\na")).read();
  await call("/healthz");
  await bench.control("removeSender", { name: "dev" });
  await bench.control("addSender", { name: "ci", role: "member", token: "dev" });
  await bench.control("addSender", { name: "dev", role: "approver", token: "heir" });
  slow.socket.write("b");
  await expect.poll(() => slow.text).toMatch(/"id":"[^"]+"/);
  const [, id] = /"id":"([^"]+)"/.exec(slow.text);
  expect(bench.hub.lifecycle.events.find(id).chat).toBe("http:ci");
});

test("whoever gets a removed sender's name gets none of their events, files or late replies", async () => {
  const { bench, call, open, stream, reply } = await serve();
  await bench.join("app");
  const { id } = await call("/", "private");
  await reply("attached", { answers: [id] }, [await keepBytes(bench.home, "a.txt", Buffer.from("contents"))]);
  const [path] = (await call(`/events/${id}`)).replies[0].files;
  expect((await call(path)).text).toBe("contents");
  const slow = (await open("POST / HTTP/1.1\r\nHost: localhost\r\nX-Sender: dev\r\nContent-Length: 2\r\n\r\na")).read();
  await call("/healthz");

  await bench.control("removeSender", { name: "dev" });
  await bench.control("addSender", { name: "dev", role: "member", token: "heir" });
  const heir = { "x-sender": "heir" };
  for (const old of [path, `/events/${id}`]) expect((await call(old, undefined, heir)).status).toBe(404);
  slow.socket.write("b");
  await expect.poll(() => slow.text).toMatch(/^HTTP\/1.1 403/);

  const own = await call("/", "mine", heir);
  await reply("late, for the first holder", { answers: [id] });
  await reply("for the heir", { answers: [own.id] });
  const reader = (await stream("X-Sender: heir")).read();
  await expect.poll(() => dataOf(reader)).toEqual(["for the heir"]);
  expect((await call(`/events/${own.id}`, undefined, heir)).replies).toMatchObject([{ text: "for the heir" }]);
});

test("a removed sender's stream ends, even if the name is given out again in the same commit", async () => {
  const { bench, stream, reply } = await serve();
  const reader = (await stream()).read();
  await expect.poll(() => reader.text).toContain("connected as dev");
  await Promise.all([
    bench.control("removeSender", { name: "dev" }),
    bench.control("addSender", { name: "dev", role: "member", token: "heir" }),
  ]);
  await reply("for the heir");
  const heir = (await stream("X-Sender: heir")).read();
  await expect.poll(() => dataOf(heir)).toEqual(["for the heir"]);
  expect([dataOf(reader), reader.text.endsWith("0\r\n\r\n")]).toEqual([[], true]);
});
