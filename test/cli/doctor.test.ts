import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findChannelFaults, managedFolder, readManagedSettings } from "../../src/cli/channel-availability.ts";
import { checkClaude, checkNode, checkServerEntry } from "../../src/cli/doctor/claude.ts";
import { createWorld, tempFolder } from "../support/world.ts";

/** Puts recording stand-ins for outside programs, and nothing else, on the world's PATH. */
function fakePrograms(world, programs) {
  const bin = join(world.root, "bin");
  mkdirSync(bin);
  for (const [name, output] of Object.entries(programs)) {
    const script = `#!/bin/sh\necho "${name} $*" >> "${world.root}/calls"\necho '${output}'\n`;
    writeFileSync(join(bin, name), script, { mode: 0o755 });
  }
  world.env.PATH = bin;
  return () => readFileSync(join(world.root, "calls"), "utf8");
}

function enablePlugin(world) {
  mkdirSync(world.env.CLAUDE_CONFIG_DIR);
  writeFileSync(join(world.env.CLAUDE_CONFIG_DIR, "settings.json"), '{"enabledPlugins":{"switchboard@acme":true}}');
}

async function problems(world, env) {
  const findings = JSON.parse((await world.run(["doctor", "--json"], { env })).stdout).filter(
    ({ level }) => level !== "ok",
  );
  for (const { fix } of findings) expect(fix).toMatch(/\w{3}/);
  return findings.map(({ check, detail }) => `${check}: ${detail}`);
}

test("doctor names each problem with its fix, and starts no hub", async () => {
  const world = await createWorld({ sources: { tg: { type: "telegram" } }, routes: [{ source: "gt", to: "x" }] });
  fakePrograms(world, { claude: "2.1.9 (Claude Code)" });
  chmodSync(world.home.secrets, 0o644);
  const found = (
    await problems(world, { DO_NOT_TRACK: "1", CLAUDE_CODE_USE_BEDROCK: "1", DISABLE_TELEMETRY: "0" })
  ).join("\n");
  for (const phrase of [
    "too old",
    "does not know Switchboard",
    "Permission rules",
    "BEDROCK",
    "DO_NOT_TRACK",
    "File modes",
    "Source tg",
    "unknown source",
    "nowhere to go",
  ])
    expect(found).toContain(phrase);
  expect([found.includes("TELEMETRY"), existsSync(world.home.database), (await world.run(["doctor"])).code]).toEqual([
    false,
    false,
    1,
  ]);
});

test("after init, doctor finds only a session that is not listening", async () => {
  const world = await createWorld();
  fakePrograms(world, { claude: "2.1.358 (Claude Code)" });
  chmodSync(world.home.secrets, 0o600);
  await world.startHub();
  await world.cli("init", "--bare", "--yes");
  await world.session("app", { args: ["--listen", "never"] });
  expect(await problems(world)).toEqual(["Session app: not listening: --listen never"]);
});

test("doctor says why an event waits", async () => {
  const world = await createWorld();
  await world.startHub();
  await world.cli("sender", "add", "dev", "--token", "dev");
  await world.post("hello");
  expect(await problems(world)).toContainEqual(
    expect.stringMatching(/^Waiting: 1 event: No Claude Code session is listening/),
  );
});

test("run names the plugin under exactly one flag", async () => {
  const world = await createWorld();
  const calls = fakePrograms(world, { claude: "" });
  enablePlugin(world);
  for (const args of [[], ["--allowlisted"], ["--", "--channels", "plugin:switchboard@acme"]])
    await world.cli("run", ...args);
  expect(calls().trim().split("\n")).toEqual(
    ["--dangerously-load-development-channels", "--channels", "--channels"].map(
      (flag) => `claude ${flag} plugin:switchboard@acme`,
    ),
  );
});

test("uninstall undoes init and service install, and --purge deletes only what is ours", async () => {
  const world = await createWorld();
  const calls = fakePrograms(world, { systemctl: "", launchctl: "" });
  const settings = join(world.env.CLAUDE_CONFIG_DIR, "settings.json");
  mkdirSync(world.env.CLAUDE_CONFIG_DIR);
  writeFileSync(settings, '{"permissions":{"allow":["Bash(ls:*)"]}}');
  writeFileSync(join(world.home.root, "notes.txt"), "mine");
  await world.cli("init", "--yes");
  const [, path] = /through (\S+)\. /.exec(await world.cli("service", "install"));
  expect(readFileSync(path, "utf8")).toContain(world.home.root);
  expect(calls()).toMatch(/enable --now|launchctl load/);

  await world.cli("uninstall");
  expect([JSON.parse(readFileSync(settings, "utf8")), existsSync(path), existsSync(world.home.database)]).toEqual([
    { permissions: { allow: ["Bash(ls:*)"] } },
    false,
    true,
  ]);
  await world.cli("uninstall", "--purge");
  expect(readdirSync(world.home.root)).toEqual(["notes.txt"]);
});

test.each([
  [{ errors: ["Marketplace acme failed to load: cache-miss"] }, [/failed to load: Marketplace acme/]],
  [{ id: "other@acme" }, [/not installed/]],
  [{}, []],
])("doctor asks Claude Code whether the plugin loads: %j", async (listed, expected) => {
  const world = await createWorld();
  const plugins = [{ id: "switchboard@acme", version: "0.1.0", scope: "user", enabled: true, ...listed }];
  fakePrograms(world, { claude: JSON.stringify(plugins), node: "v22.11.0" });
  enablePlugin(world);
  expect((await problems(world)).filter((problem) => problem.startsWith("Registration"))).toEqual(
    expected.map((pattern) => expect.stringMatching(pattern)),
  );
});

test("init does not install the plugin into a Claude Code that cannot load it", async () => {
  const world = await createWorld();
  const calls = fakePrograms(world, { claude: "2.1.110 (Claude Code)" });
  expect(await world.run(["init"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/needs Claude Code 2\.1\.118.*claude update\n.*--bare/),
  });
  expect(calls()).not.toContain("plugin");
});

test.each([
  ["2.1.80", false, "fail"],
  ["2.1.117", false, "warn"],
  ["2.1.117", true, "fail"],
  ["2.1.118", true, "warn"],
  ["2.1.335", true, "warn"],
  ["2.1.336", true, "ok"],
])("Claude Code %s, with the plugin %s, is %s", (version, asPlugin, level) => {
  expect(checkClaude(version, asPlugin).level).toBe(level);
});

test("on Windows on ARM, doctor asks for x64 Node", () => {
  expect(checkNode("22.11.0", "win32", "arm64")).toMatchObject({ level: "fail", fix: expect.stringContaining("x64") });
  expect([checkNode("22.11.0", "win32", "x64").level, checkNode("22.11.0", "darwin", "arm64").level]).toEqual([
    "ok",
    "ok",
  ]);
});

test.each([
  [{ command: "/opt/homebrew/Cellar/node/0.1.0/bin/node" }, "fail"],
  [{ command: "node", args: [String.raw`C:\gone\cli.js`, "mcp"] }, "fail"],
  [{ command: "cmd", args: ["/c", "switchboard", "mcp"] }, "ok"],
])("the server entry %j is %s", (entry, level) => {
  expect(checkServerEntry(entry).level).toBe(level);
});

test.each([
  [{}, false],
  [{ "managed-settings.json": { model: "opus" } }, true],
  [{ "managed-settings.json": { channelsEnabled: false } }, true],
  [{ "managed-settings.json": { channelsEnabled: true }, "managed-settings.d/10-model.json": {} }, false],
  [{ "managed-settings.json": {}, "managed-settings.d/10-on.json": { channelsEnabled: true } }, false],
  [{ "managed-settings.d/10-model.json": { model: "opus" } }, true],
])("with the managed settings %j, channels are blocked: %s", (files, blocked) => {
  const folder = tempFolder();
  mkdirSync(join(folder, "managed-settings.d"));
  for (const [name, settings] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(settings));
  expect(findChannelFaults(readManagedSettings(folder), {}).map(({ check }) => check)).toEqual(
    blocked ? ["Organisation"] : [],
  );
});

test("each platform has its own folder of managed settings", () => {
  expect(["linux", "darwin", "win32"].map(managedFolder)).toEqual([
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    String.raw`C:\Program Files\ClaudeCode`,
  ]);
});

test("with channels unavailable, run promises no warning, and it and doctor say what still works", async () => {
  const world = await createWorld();
  fakePrograms(world, { claude: "2.1.358 (Claude Code)" });
  const env = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" };
  const [run, ...doctors] = await Promise.all([
    world.run(["run"], { env }),
    world.run(["doctor"], { env }),
    world.run(["doctor"]),
  ]);
  expect(run.stderr).not.toContain("about to warn");
  for (const text of [run.stderr, ...doctors.map(({ stdout }) => stdout)])
    expect(text).toMatch(/switchboard project add.*inbox/);
});

test("on Windows, run starts claude.cmd through the command interpreter", async () => {
  const world = await createWorld();
  const calls = fakePrograms(world, { "claude.cmd": "", "cmd.exe": "" });
  const preload = join(world.root, "windows.cjs");
  writeFileSync(preload, 'Object.defineProperty(process, "platform", { value: "win32" });');
  const env = { NODE_OPTIONS: `--require ${preload}`, PATHEXT: ".exe;.cmd", comspec: join(world.env.PATH, "cmd.exe") };
  // The shim's first line would otherwise make it count as a shell script.
  writeFileSync(join(world.env.PATH, "claude.cmd"), "@ECHO off\r\n");
  expect((await world.run(["run"], { env })).code).toBe(0);
  expect(calls()).toMatch(/^cmd\.exe .*\/c .*claude\.cmd.*server:switchboard/);
});
