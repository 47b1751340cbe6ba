import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launchdAgent, systemdUnit } from "../src/cli/service.ts";
import { createWorld } from "./support/world.ts";

/** Puts recording stand-ins for outside programs, and nothing else, on the world's PATH. */
function fakePrograms(world, programs) {
  const bin = join(world.root, "bin");
  mkdirSync(bin);
  for (const [name, output] of Object.entries(programs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >> "${world.root}/calls"\necho "${output}"\n`, {
      mode: 0o755,
    });
  }
  world.env.PATH = bin;
  return () => readFileSync(join(world.root, "calls"), "utf8");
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
  await world.cli("init", "--bare", "--yes");
  await world.session("app", { args: ["--listen", "never"] });
  expect(await problems(world)).toEqual(["Session app: not listening: --listen never"]);
});

test("run names the plugin under exactly one flag", async () => {
  const world = await createWorld();
  const calls = fakePrograms(world, { claude: "" });
  mkdirSync(world.env.CLAUDE_CONFIG_DIR);
  writeFileSync(join(world.env.CLAUDE_CONFIG_DIR, "settings.json"), '{"enabledPlugins":{"switchboard@acme":true}}');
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

test("odd paths stay text in service files", () => {
  expect(systemdUnit(['/a b/$x"%h'], { H: "50% $y" })).toContain('ExecStart="/a b/$$x\\"%%h"\nEnvironment="H=50%% $y"');
  expect(launchdAgent(["/a&<b"], {})).toContain("<string>/a&amp;&lt;b</string>");
});
