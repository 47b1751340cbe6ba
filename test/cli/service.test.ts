import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { VERSION } from "../../src/base/version.ts";
import { lastingNodePath } from "../../src/cli/programs.ts";
import { recordEnvironment } from "../../src/cli/service/environment.ts";
import { launchd } from "../../src/cli/service/launchd.ts";
import { systemd } from "../../src/cli/service/systemd.ts";
import { taskScheduler } from "../../src/cli/service/task-scheduler.ts";
import { install, removeService, startService } from "../../src/cli/service.ts";
import { CLI, createWorld, tempFolder } from "../support/world.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const TASK = "/TN Switchboard hub for ann";
const BOOTOUT = `launchctl bootout gui/${process.getuid()}/switchboard-channel.hub`;
const LAUNCH = { node: "/a b/node", args: ['/a&<b/$x"%h'], env: { H: "50% $y" }, log: "/state/logs/hub.log" };

test.each([
  [
    "linux",
    ".config/systemd/user/switchboard.service",
    ["daemon-reload", "stop U", "enable --now U", "stop U", "disable U"].map(
      (words) => `systemctl --user ${words.replace("U", "switchboard.service")}`,
    ),
  ],
  [
    "darwin",
    "Library/LaunchAgents/switchboard-channel.hub.plist",
    [BOOTOUT, `launchctl bootstrap gui/${process.getuid()} FILE`, BOOTOUT],
  ],
  [
    "win32",
    "AppData/Local/Switchboard/task.xml",
    [`/Create ${TASK} /XML FILE /F`, `/End ${TASK}`, `/Run ${TASK}`, `/End ${TASK}`, `/Delete ${TASK} /F`].map(
      (words) => `schtasks ${words}`,
    ),
  ],
])("on %s the service is written to %s with no secret, started, and removed", async (platform, file, commands) => {
  const root = tempFolder();
  const [path, calls] = [join(root, file), join(root, "calls")];
  for (const name of ["systemctl", "launchctl", "schtasks"])
    writeFileSync(join(root, name), `#!/bin/sh\necho "${name} $*" >> "${calls}"\n`, { mode: 0o755 });
  const env = {
    HOME: root,
    PATH: root,
    CLAUDE_CONFIG_DIR: join(root, "work-account"),
    SWITCHBOARD_HOME: join(root, "state"),
    XDG_CONFIG_HOME: "",
    LOCALAPPDATA: "",
    USERNAME: "ann",
    ANTHROPIC_API_KEY: "hunter2",
    TELEGRAM_BOT_TOKEN: "hunter2",
    HTTPS_PROXY: "http://ann:hunter2@proxy.test:3128",
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const printed = vi.spyOn(console, "log").mockImplementation(() => {});

  await install(platform);
  const folder = join(path, "..");
  const written = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join();
  for (const value of [env.CLAUDE_CONFIG_DIR, env.SWITCHBOARD_HOME]) expect(written).toContain(value);
  expect(written + printed.mock.calls).not.toContain("hunter2");
  expect(String(printed.mock.calls)).toMatch(/`claude` is not on your PATH.*HTTPS_PROXY.*ANTHROPIC_API_KEY/s);

  expect([removeService(platform), removeService(platform), readdirSync(folder)]).toEqual([true, false, []]);
  expect(readFileSync(calls, "utf8").replaceAll(path, "FILE").trim().split("\n")).toEqual(commands);

  await install(platform);
  writeFileSync(calls, "");
  expect(startService({ root: env.SWITCHBOARD_HOME.slice(0, -1) }, platform), "another home").toBe(false);
  expect(startService({ root: env.SWITCHBOARD_HOME }, platform)).toBe(true);
  expect(readFileSync(calls, "utf8").replaceAll(path, "FILE").trim().split("\n")).toEqual(
    platform === "darwin" ? commands.slice(0, 2) : commands.slice(1, 3),
  );
});

test("restart says to install the service again when that starts another release", async () => {
  const world = await createWorld();
  const [older, bin] = [join(world.root, "older"), join(world.root, "bin")];
  cpSync(dirname(CLI), join(older, "dist"), { recursive: true });
  symlinkSync(resolve("node_modules"), join(older, "node_modules"));
  writeFileSync(join(older, "package.json"), '{ "type": "module" }');
  for (const name of readdirSync(join(older, "dist")).filter((each) => each.endsWith(".js"))) {
    const path = join(older, "dist", name);
    writeFileSync(path, readFileSync(path, "utf8").replaceAll(`"${VERSION}"`, '"0.0.1"'));
  }
  mkdirSync(bin);
  const serviceRuns = (command) => {
    for (const name of ["systemctl", "launchctl"])
      writeFileSync(join(bin, name), `#!/bin/sh\ncase "$*" in *--now*|bootstrap*) ${command};; esac\n`, {
        mode: 0o755,
      });
  };
  const env = { PATH: `${bin}:${world.env.PATH}` };
  serviceRuns("true");
  expect((await world.run(["service", "install"], { env })).code).toBe(0);

  serviceRuns(`"${process.execPath}" "${join(older, "dist/cli.js")}" sender list`);
  const { code, stderr } = await world.run(["restart"], { env });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/another release.*switchboard service install/)]);
});

test("the recorded PATH finds claude and git after a shell's own link is gone", () => {
  const root = tempFolder();
  const [installed, shell] = [join(root, "node-versions/v22/bin"), join(root, "fnm_multishells_4242")];
  mkdirSync(installed, { recursive: true });
  for (const name of ["claude", "git"]) writeFileSync(join(installed, name), "");
  symlinkSync(installed, shell);
  const recorded = recordEnvironment({ PATH: `${shell}:.::node_modules/.bin` }, "/opt/node/bin/node", "darwin");
  expect(recorded).toEqual({ env: { PATH: `${shell}:${installed}:/opt/node/bin` }, notes: [] });
});

test("on Windows, claude.cmd and git.exe are found, and Windows paths are kept", () => {
  const npm = tempFolder();
  for (const name of ["claude.cmd", "git.exe"]) writeFileSync(join(npm, name), "");
  const settings = {
    CLAUDE_CODE_GIT_BASH_PATH: String.raw`C:\Program Files\Git\bin\bash.exe`,
    HTTPS_PROXY: "http://proxy.test:3128",
  };
  const shell = { ...settings, PATH: String.raw`C:\WINDOWS;"C:\My Tools";.;${npm};` };
  expect(recordEnvironment(shell, String.raw`C:\nodejs\node.exe`, "win32")).toEqual({
    env: { ...settings, PATH: String.raw`C:\WINDOWS;C:\My Tools;${npm};C:\nodejs` },
    notes: [],
  });
});

test.each([
  ["/opt/homebrew/Cellar/node/23.1.0_1/bin/node", "/opt/homebrew/opt/node/bin/node"],
  ["/usr/local/Cellar/node@22/22.11.0/bin/node", "/usr/local/opt/node@22/bin/node"],
  ["/snap/node/9123/bin/node", "/snap/node/current/bin/node"],
  ["/Users/ann/.nvm/versions/node/v22.11.0/bin/node", "/Users/ann/.nvm/versions/node/v22.11.0/bin/node"],
])("Node at %s is recorded as %s", (path, lasting) => {
  expect(lastingNodePath(path)).toBe(lasting);
});

test("odd paths stay text in a systemd unit and a launchd agent", () => {
  expect(systemd().definition(LAUNCH)).toContain('ExecStart="/a b/node" "/a&<b/$$x\\"%%h"\nEnvironment="H=50%% $y"');
  expect(launchd().definition(LAUNCH)).toContain('<string>/a&amp;&lt;b/$x"%h</string>');
});

test("Claude's commands are not throttled, and one that runs out of memory does not stop the hub", () => {
  expect(systemd().definition(LAUNCH)).toContain("\nOOMPolicy=continue\nKillMode=mixed\n");
  expect(launchd().definition(LAUNCH)).toContain("<key>ProcessType</key><string>Interactive</string>");
});

test("launchd keeps an error log, and sees a crash as a failure but not a hub that is already running", () => {
  const agent = launchd().definition({ ...LAUNCH, node: process.execPath, args: [] });
  expect(agent).toContain("<key>StandardErrorPath</key><string>/state/logs/hub.log</string>");
  const [node, ...args] = /<array><string>(.*)<\/string><\/array>/
    .exec(agent)[1]
    .replaceAll("&gt;", ">")
    .split("</string><string>");
  const hub = join(tempFolder(), "hub.mjs");
  writeFileSync(hub, "process.exit(Number(process.argv[2]));");
  expect(["3", "1"].map((code) => spawnSync(node, [...args, hub, code]).status)).toEqual([0, 1]);
});

test("the Windows task belongs to its user, and has no window and no time limit", () => {
  vi.stubEnv("USERDOMAIN", "R&D");
  vi.stubEnv("USERNAME", "ann");
  const { definition, script } = taskScheduler();
  const xml = definition({ ...LAUNCH, node: String.raw`C:\Program Files\nodejs\node.exe` }).toString("utf16le");
  for (const part of [
    "\uFEFF<?xml",
    String.raw`<LogonTrigger><UserId>R&amp;D\ann</UserId>`,
    String.raw`<Arguments>--headless "C:\Program Files\nodejs\node.exe" "${script.path}"</Arguments>`,
    "<ExecutionTimeLimit>PT0S<",
  ])
    expect(xml).toContain(part);
});

test.each([0, 3])("the Windows task's script restarts a hub that fails, and ends when it exits with %i", (code) => {
  const root = tempFolder();
  const [hub, script, log] = ["hub.cjs", "start-hub.mjs", "hub.log"].map((name) => join(root, name));
  writeFileSync(
    hub,
    `const isFirst = !require("fs").statSync(${JSON.stringify(log)}).size;
    console.error(process.env.H);
    process.exit(isFirst ? 1 : ${code});`,
  );
  writeFileSync(script, taskScheduler().script.text({ ...LAUNCH, args: [hub], log }));
  expect(spawnSync(process.execPath, [script], { timeout: 30_000 }).status).toBe(0);
  expect(readFileSync(log, "utf8")).toBe("50% $y\n50% $y\n");
});
