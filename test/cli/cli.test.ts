import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SHARED_COMMANDS } from "../support/commands.ts";
import { describeWith, works } from "../support/needs.ts";
import { CLI, createWorld, serveWorld } from "../support/world.ts";

function claudeFiles(world, state, settings) {
  const paths = [".claude.json", "settings.json"].map((name) => join(world.env.CLAUDE_CONFIG_DIR, name));
  mkdirSync(world.env.CLAUDE_CONFIG_DIR);
  writeFileSync(paths[0], state);
  writeFileSync(paths[1], settings);
  return () => paths.map((path) => readFileSync(path, "utf8"));
}

test("init keeps all else in the files that it edits, and a second run changes nothing", async () => {
  const world = await createWorld();
  const read = claudeFiles(
    world,
    '{\n\t"big": 12345678901234567890,\n\t"mcpServers": {"other": {"command": "x"}}\n}',
    '\uFEFF{"permissions":{"allow":["Bash(ls:*)"]},"model":"opus"}',
  );
  expect(await world.cli("init", "--bare")).toContain("Not added");
  expect(read()[1]).not.toContain("switchboard");
  await world.cli("init", "--bare", "--yes");
  const [state, settings] = read();
  expect(state).toContain("12345678901234567890");
  expect(JSON.parse(settings)).toMatchObject({
    model: "opus",
    permissions: {
      allow: expect.arrayContaining(["Bash(ls:*)", "mcp__switchboard__reply"]),
      ask: expect.arrayContaining(["Bash(switchboard sender:*)"]),
      deny: expect.arrayContaining([`Read(/${world.home.secrets})`]),
    },
  });
  await world.cli("init", "--bare", "--yes");
  expect(read()).toEqual([state, settings]);

  const { other, switchboard } = JSON.parse(state).mcpServers;
  expect(other).toEqual({ command: "x" });
  const claude = await world.session("app", {
    command: switchboard.command,
    commandArgs: switchboard.args,
    env: { PATH: "" },
  });
  expect((await claude.callTool("inbox")).text).toBe("No open events.");
});

test("init changes nothing when one of Claude Code's files is broken", async () => {
  const world = await createWorld();
  const read = claudeFiles(world, "{}", '{"permissions": ');
  expect(await world.run(["init", "--yes"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("settings.json, line 1"),
  });
  expect(read()).toEqual(["{}", '{"permissions": ']);
});

describeWith("curl", works("curl", "--version"), "the lines that init prints", () => {
  test("work when pasted", async () => {
    const world = await createWorld();
    const line = /curl -d .*/.exec(await world.cli("init", "--bare"))[0];
    expect(JSON.parse(execSync(line, { env: world.env, stdio: "pipe" }))).toMatchObject({ state: "queued" });
  });
});

test("run explains the warning, and passes on the flag, name, arguments and exit code", async () => {
  const world = await createWorld();
  writeFileSync(join(world.root, "claude"), '#!/bin/sh\nprintf "%s|" "$SWITCHBOARD_SESSION" "$@"\nexit 7\n');
  chmodSync(join(world.root, "claude"), 0o755);
  expect(
    await world.run(["run", "--name", "api", "--", "--model", "opus", "fix it; now"], { env: { PATH: world.root } }),
  ).toEqual({
    code: 7,
    stdout: "api|--model|opus|fix it; now|--dangerously-load-development-channels|server:switchboard|",
    stderr: expect.stringContaining("about to warn you"),
  });
  expect((await world.run(["run"], { env: { PATH: "/nowhere" } })).stderr).toMatch(
    /^switchboard: .*not on your PATH.*\n$/,
  );
});

test.each([
  [["run", "--continue"], /go after --/],
  [["runs", "show"], /No runs yet/],
  [["source", "list"], /`switchboard status` lists/],
  [["source", "add", "githb"], /"githb" is not a type of source: give one of: (?!.*\b(web|module)\b).*github/],
  [["source", "add", "Web"], /switchboard console/],
])("the slip %s names its fix", async (args, fix) => {
  expect(await (await createWorld()).run(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(fix) });
});

test("uninstall reports only what it removed", async () => {
  const world = await createWorld();
  const uninstall = async () => (await world.run(["uninstall"], { env: { PATH: "/nowhere" } })).stdout;
  expect(await uninstall()).not.toContain("Removed");
  await world.cli("init", "--bare", "--yes");
  expect(await uninstall()).toMatch(/Removed our permission rules.\nRemoved the server entry./);
});

test("senders: tokens are random and stored hashed, clashes are refused, and a role can change", async () => {
  const world = await serveWorld();
  const added = await world.json("sender", "add", "ci");
  expect(added).toEqual({ name: "ci", token: expect.stringMatching(/^\S{32,}$/) });
  expect((await world.run(["sender", "add", "ci"])).stderr).toContain("sender remove ci");
  expect((await world.run(["sender", "add", "copy", "--token", "dev"])).stderr).toContain('"dev" has that token');
  expect((await world.run(["sender", "add", "anonymous", "--approver"])).code).toBe(1);
  expect(await world.json("sender", "list")).toEqual([
    { name: "ci", role: "member" },
    { name: "dev", role: "approver" },
  ]);
  expect(await world.cli("sender", "add", "ci", "--approver")).toContain("prompts. The token stays the same.");
  await world.cli("sender", "add", "dev", "--no-approver");
  expect((await world.call("listSenders")).map(({ role }) => role)).toEqual(["approver", "member"]);
  expect((await world.post("/status", { as: added.token })).reply).toContain("You are an approver");
  const written = [world.home.database, `${world.home.database}-wal`, world.home.log].map((path) => readFileSync(path));
  expect(Buffer.concat(written).includes(added.token)).toBe(false);
});

test("the commands that other tests run in a shared process also work in their own, and then end", async () => {
  const world = await createWorld();
  const expected = {
    restart: /is running/,
    access: /\w/,
    approvals: /Remembered approvals/,
    audit: /\w/,
    away: /Away/,
    events: /No events/,
    runs: /No runs/,
    "sender list": /No senders/,
    status: /0 queued/,
    stop: /has stopped/,
  };
  expect(
    Object.keys(expected)
      .map((line) => line.split(" ")[0])
      .sort(),
  ).toEqual(SHARED_COMMANDS);
  for (const [line, pattern] of Object.entries(expected))
    expect(await world.run(line.split(" ")), line).toMatchObject({ code: 0, stdout: expect.stringMatching(pattern) });
});

test("two config folders keep separate state", async () => {
  const world = await createWorld();
  const homeOf = async (folder) =>
    JSON.parse(
      (await world.run(["status", "--json"], { env: { SWITCHBOARD_HOME: "", CLAUDE_CONFIG_DIR: folder } })).stdout,
    ).hub.home;
  expect([await homeOf(join(world.root, "a")), await homeOf("")]).toEqual([
    join(world.root, "a/channels/switchboard"),
    join(world.env.HOME, ".claude/channels/switchboard"),
  ]);
});

test("a message cannot drive the terminal through events", async () => {
  const world = await serveWorld();
  const { id } = await world.post("\u001b]0;owned\u0007hi");
  for (const args of [[], ["show", id]])
    expect(await world.cli("events", ...args)).toContain("\\u{1b}]0;owned\\u{7}hi");
});

test("demo runs the whole loop from a pipe, with no Claude Code, and ends with the pipe", async () => {
  const world = await createWorld();
  const child = spawn(process.execPath, [CLI, "demo"], { env: world.env, cwd: world.root });
  const closed = once(child, "close");
  onTestFinished(() => child.kill() && closed);
  let shown = "";
  child.stdout.on("data", (text) => (shown += text));
  // A verdict needs no `send` before it.
  child.stdin.write("send hello\nask rm -rf build\nreply hi there\nno worry\n");
  for (const pattern of [
    /stand-in session.*<channel source="switchboard" [^>]*>hello<\/channel>/s,
    /\[the sender reads\].*rm -rf build/s,
    /\[the sender reads\] hi there/,
    />no worry<\/channel>/,
  ])
    await expect.poll(() => shown, { timeout: 40_000 }).toMatch(pattern);
  child.stdin.end();
  expect(await closed).toEqual([0, null]);
});
