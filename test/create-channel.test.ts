import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createChannel } from "../src/index.ts";
import { simulate } from "../src/testing/index.ts";
import { tempFolder } from "./support/world.ts";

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
