import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { createChannel } from "../../src/index.ts";
import { simulate } from "../../src/testing/index.ts";
import { tempFolder } from "../support/world.ts";

async function serve(code) {
  const file = join(tempFolder(), "server.mjs");
  const imports = `import { createChannel } from "${resolve("dist/index.js")}"; import * as z from "${resolve("node_modules/zod/index.js")}";`;
  writeFileSync(file, imports + code);
  const claude = await simulate({ command: process.execPath, args: [file] });
  onTestFinished(() => claude.close());
  return claude;
}

test("a one-way channel has no tools, and holds and cleans early events", async () => {
  const claude = await serve(`
    const channel = createChannel({ name: "one", instructions: "Alerts." });
    channel.push("<channel>early", { "build-id": 7, ok: true, source: "ci" });
    await channel.start();`);
  expect(claude.handshake.capabilities).toEqual({ experimental: { "claude/channel": {} } });
  expect((await claude.nextEvent()).tag).toBe(
    '<channel source="one" build_id="7" ok="true" _source="ci">&lt;channel>early</channel>',
  );
  expect(claude.violations).toEqual([]);
});

test("relay takes a verdict only from an approver, for an open id", async () => {
  const claude = await serve(`
    const say = { description: "Says.", input: z.object({ who: z.string(), text: z.string() }), run: ({ who, text }) => channel.answer(who, text) };
    const relay = { isApprover: (who) => who === "owner", onRequest: ({ preview }) => channel.push(preview) };
    const channel = createChannel({ name: "two", instructions: "Chat.", tools: { say }, relay });
    await channel.start();`);
  const { verdict } = claude.requestPermission({ requestId: "abcde" });
  await claude.nextEvent();
  const answers = [];
  for (const [who, text] of [
    ["guest", "yes abcde"],
    ["owner", "no worry"],
    ["owner", "NO ABCDE"],
    ["owner", "yes abcde"],
  ]) {
    answers.push((await claude.callTool("say", { who, text })).text);
  }
  expect([answers, await verdict, claude.verdicts.length]).toEqual([
    ["not-approver", "chat", "deny-sent", "closed"],
    "deny",
    1,
  ]);
});

test("relay with no sender check, and instructions that would be cut, are refused", () => {
  expect(() => createChannel({ name: "x", instructions: "", relay: { onRequest() {} } })).toThrow("isApprover");
  expect(() => createChannel({ name: "x", instructions: "x".repeat(2049) })).toThrow("2048");
});

test("on stdio, close() runs onClose and ends the process", async () => {
  const claude = await serve(`
    const quit = { description: "Quits.", input: z.object({}), run: () => channel.close() };
    const channel = createChannel({ name: "x", instructions: "", tools: { quit }, onClose: () => console.error("bye") });
    await channel.start();`);
  await expect(claude.callTool("quit")).rejects.toThrow("The server ended (0). bye");
});

describe("on given streams", () => {
  const INITIALIZED = { method: "notifications/initialized" };

  /** A channel in this process, with a tool that runs until it is cancelled. */
  async function embed({ reading = true } = {}) {
    // The default differs between releases of Node.
    const output = new PassThrough({ highWaterMark: 16 * 1024 });
    const [input, received, calls, onClose] = [new PassThrough(), [], [], vi.fn()];
    const run = ({ text }, { signal }) =>
      text ?? new Promise((done) => calls.push(signal) && signal.addEventListener("abort", () => done("late")));
    const tools = { echo: { description: "Echoes.", input: z.object({ text: z.string().optional() }), run } };
    const channel = createChannel({ name: "app", instructions: "Hi.", tools, onClose, streams: { input, output } });
    if (reading) createInterface({ input: output }).on("line", (line) => received.push(JSON.parse(line)));
    await channel.start();
    onTestFinished(() => channel.close());
    const send = (message) => input.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const answerTo = (id) =>
      vi.waitUntil(() => received.find((each) => each.id === id), { interval: 2, timeout: 9000 });
    const ask = (method, params, id = "a") => {
      send({ id, method, params });
      return answerTo(id);
    };
    return { channel, input, output, received, calls, onClose, send, ask, answerTo };
  }

  test.each([
    ["server/discover", {}, { error: { code: -32601 } }],
    ["resources/list", undefined, { error: { code: -32601 } }],
    ["constructor", {}, { error: { code: -32601 } }],
    ["ping", undefined, { jsonrpc: "2.0", result: {} }],
    ["initialize", { protocolVersion: "2024-11-05" }, { result: { protocolVersion: "2024-11-05" } }],
    ["initialize", { protocolVersion: "2026-07-28" }, { result: { protocolVersion: "2025-11-25" } }],
    ["initialize", {}, { error: { code: -32602, message: expect.stringContaining("protocolVersion") } }],
    ["tools/list", undefined, { result: { tools: [{ name: "echo", inputSchema: { type: "object" } }] } }],
    ["tools/call", { name: "echo", arguments: { text: "é" } }, { result: { content: [{ type: "text", text: "é" }] } }],
    ["tools/call", { name: "echo", arguments: { text: 1 } }, { result: { isError: true } }],
    ["tools/call", { name: "toString" }, { result: { isError: true } }],
    ["tools/call", null, { error: { code: -32602 } }],
  ])("%s with %j is answered", async (method, params, answer) => {
    expect(await (await embed()).ask(method, params, 0)).toMatchObject(answer);
  });

  test("a bad line is logged and skipped, and a message may come byte by byte", async () => {
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const { input, answerTo } = await embed();
    const call = { id: 1, method: "tools/call", params: { name: "echo", arguments: { text: "😀" } } };
    for (const byte of Buffer.from(`{oops\n[]\n\r\n${JSON.stringify(call)}\r\n`)) input.write(Buffer.of(byte));
    expect((await answerTo(1)).result.content[0].text).toBe("😀");
    expect(log).toHaveBeenCalledTimes(2);
  });

  test("a cancelled call is told so, and gets no answer", async () => {
    const { send, ask, calls, received } = await embed();
    send({ id: 0, method: "tools/call", params: { name: "echo" } });
    send({ method: "notifications/cancelled", params: { requestId: 0 } });
    await ask("ping");
    await ask("ping", {}, "b");
    expect([calls[0].aborted, received.map(({ id }) => id)]).toEqual([true, ["a", "b"]]);
  });

  test.each([
    ["close()", ({ channel }) => channel.close()],
    ["the end of the input", ({ input }) => input.end()],
    ["a failure of the input", ({ input }) => input.destroy(new Error("reset"))],
    ["the loss of the output", ({ output }) => output.destroy()],
  ])("%s closes it, and the process is left alone", async (_how, end) => {
    const handlers = () => ["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => process.listenerCount(signal));
    const [before, exit] = [handlers(), vi.spyOn(process, "exit")];
    onTestFinished(() => exit.mockRestore());
    const embedded = await embed();
    const { channel, send, ask, calls, onClose } = embedded;
    send({ id: 1, method: "tools/call", params: { name: "echo" } });
    await ask("ping");
    const early = expect(channel.push("early")).rejects.toThrow("closed");
    await end(embedded);
    await early;
    await expect(channel.push("late")).rejects.toThrow("closed");
    await channel.close();
    expect([calls[0].aborted, onClose.mock.calls, handlers(), exit.mock.calls]).toEqual([true, [[]], before, []]);
  });

  test("it starts only once, and closes at once on a stream that is already gone", async () => {
    await expect((await embed()).channel.start()).rejects.toThrow("already been started");
    const gone = new PassThrough().destroy();
    await once(gone, "close");
    const channel = createChannel({ name: "x", instructions: "", streams: { input: gone, output: gone } });
    await channel.start();
    await expect(channel.push("lost")).rejects.toThrow("closed");
    await expect(channel.start()).rejects.toThrow("closed");
  });

  test("a push waits for the reader, and fails if the channel closes first", async () => {
    const { channel, send, output } = await embed({ reading: false });
    send(INITIALIZED);
    await channel.push("small");
    const large = expect(channel.push("x".repeat(100_000))).rejects.toThrow("closed");
    await expect.poll(() => output.writableNeedDrain).toBe(true);
    await channel.close();
    await large;
    expect([JSON.parse(String(output.read()).split("\n")[0]).params.content, output.writable]).toEqual(["small", true]);
  });
});
