import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { inspect } from "../../src/cli/check/inspect.ts";
import { CLI, createWorld, serveWorld } from "../support/world.ts";

const FAULTY = resolve("test/support/faulty-server.mjs");

function failed(findings) {
  const failures = findings.filter(({ level }) => level === "fail");
  for (const { fix } of failures) expect(fix).toMatch(/\w/);
  return failures.map(({ check }) => check);
}

const failuresOf = async (args, watchMs) =>
  failed(await inspect({ command: process.execPath, args, env: { PORT: "0" } }, watchMs));

async function runCheck(world, ...args) {
  const { code, stdout } = await world.run(["check", "--json", ...args]);
  return [code, failed(JSON.parse(stdout))];
}

test("our own server, the examples and a sound server with no library pass", async () => {
  const world = await createWorld();
  await world.serve();
  const others = [resolve("examples/webhook.mjs"), resolve("examples/bridge.mjs"), FAULTY];
  expect(
    await Promise.all([
      runCheck(world, "--watch", "1", "--", process.execPath, CLI, "mcp"),
      ...others.map((path) => failuresOf([path], 1000)),
    ]),
  ).toEqual([[0, []], [], [], []]);
});

// Each server ends once it has shown its fault, so that nothing depends on how long it is watched.
test.each(
  Object.entries({
    capability: "capabilities",
    "relay-false": "capabilities",
    discover: "server/discover",
    silent: "server/discover",
    stdout: "stdout",
    instructions: "instructions",
    schema: "tool reply",
    early: "early events",
    content: "events",
    "meta-key": "meta keys",
    "meta-value": "meta values",
    unasked: "verdicts",
    automatic: "verdicts",
  }),
)("the fault %s fails the check of %s, and no other", async (fault, check) => {
  expect(await failuresOf([FAULTY, fault, "then ends"], 50_000)).toEqual([check, "stays up"]);
});

test("a server that does not end when it should is caught", async () => {
  expect(await Promise.all(["stdin", "signal"].map((fault) => failuresOf([FAULTY, fault], 0)))).toEqual([
    ["exit on stdin close"],
    ["exit on SIGHUP"],
  ]);
});

test.each([
  [["no-such-program"], "Check its spelling"],
  [[process.execPath, "missing.mjs"], "Run it by itself"],
])("a server that does not start (%s) fails the command, with its own remedy", async (command, fix) => {
  const { code, stdout } = await (await createWorld()).run(["check", "--json", "--", ...command]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject([{ check: "handshake", level: "fail", fix: expect.stringContaining(fix) }]);
});

test("--interactive shows events, calls tools and raises prompts", async () => {
  const world = await serveWorld();
  await world.post("hello");
  const args = [CLI, "check", "--interactive", "--", process.execPath, CLI, "mcp"];
  const child = spawn(process.execPath, args, { env: world.env, cwd: world.root });
  onTestFinished(() => child.stdin.end());
  let shown = "";
  child.stdout.on("data", (text) => (shown += text));
  child.stdin.write("tools\nask ls\n");
  await expect.poll(() => shown).toMatch(/\[Claude would read\] <channel .*>hello/);
  child.stdin.end("call inbox\ncall ack nope\n");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(shown).toMatch(/get_event: .*\[prompt\] \w{5}.*\[result\] 1 open event.*must be a JSON object/s);
});
