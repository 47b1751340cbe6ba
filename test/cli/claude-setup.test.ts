import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix, win32 } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { addRules, removeRules } from "../../src/cli/claude-files.ts";
import { everOfferedRules, offeredRules } from "../../src/link/permission-rules.ts";
import { tempFolder } from "../support/world.ts";

afterEach(() => vi.unstubAllEnvs());

const WINDOWS_HOME = String.raw`C:\Users\Ann Lee\.claude\channels\switchboard`;

function homeAt(root, platform) {
  const { join } = platform === "win32" ? win32 : posix;
  return { root, files: join(root, "files"), secrets: join(root, ".env"), database: join(root, "switchboard.db") };
}

test.each([
  ["darwin", "/Users/ann/.claude/channels/switchboard", "//Users/ann/.claude/channels/switchboard"],
  ["win32", WINDOWS_HOME, "//c/Users/Ann Lee/.claude/channels/switchboard"],
  ["linux", "/srv/[old] state", String.raw`//srv/\[old\] state`],
])("on %s, the rules for %s open its attachments and close its secrets", (platform, root, inRule) => {
  const { allow, deny } = offeredRules(homeAt(root, platform), true, platform);
  expect(allow.filter((rule) => !rule.startsWith("mcp__"))).toEqual([`Read(${inRule}/files/*)`]);
  expect(deny).toEqual([`Read(${inRule}/.env)`, `Read(${inRule}/switchboard.db*)`, `Edit(${inRule}/**)`]);
});

test.each(["sender", "project", "approvals", "backup", "restore", "mute", "service", "events release"])(
  "Claude must ask before `switchboard %s`, in each of the platform's shells",
  (command) => {
    const shells = (platform) =>
      offeredRules(homeAt("/state", platform), true, platform).ask.flatMap((rule) =>
        rule.endsWith(`(switchboard ${command}:*)`) ? rule.split("(")[0] : [],
      );
    expect([shells("darwin"), shells("win32")]).toEqual([["Bash"], ["Bash", "PowerShell"]]);
  },
);

test.each([
  ["linux", "/srv/[old] state", "/"],
  ["win32", WINDOWS_HOME, "\\"],
])("on %s, uninstall removes today's rules and those of release 0.1.0, and no others", (platform, root, slash) => {
  const folder = tempFolder();
  vi.stubEnv("CLAUDE_CONFIG_DIR", folder);
  const home = homeAt(root, platform);
  addRules({
    allow: ["Bash(ls:*)", "mcp__switchboard__reply", "mcp__plugin_switchboard_switchboard__ack"],
    ask: ["sender", "access", "pair", "source", "import", "console", "init", "uninstall"].map(
      (command) => `Bash(switchboard ${command}:*)`,
    ),
    deny: [`Read(/${root}${slash}.env)`, `Read(/${root}${slash}switchboard.db*)`, `Edit(/${root}/**)`],
  });
  addRules(offeredRules(home, false, platform));
  removeRules(everOfferedRules(home, platform));
  expect(JSON.parse(readFileSync(join(folder, "settings.json"), "utf8"))).toEqual({
    permissions: { allow: ["Bash(ls:*)"] },
  });
});

test("the status skill may run its two commands with any arguments", () => {
  expect(readFileSync("plugin/skills/status/SKILL.md", "utf8")).toContain(
    "\nallowed-tools: Bash(switchboard status:*), Bash(switchboard doctor:*)\n",
  );
});

test("the plugin's launcher finds the build behind npm's Windows shims", () => {
  const root = tempFolder();
  const dist = join(root, "npm/node_modules/switchboard-channel/dist");
  mkdirSync(dist, { recursive: true });
  writeFileSync(join(root, "npm/switchboard"), '#!/bin/sh\nbasedir=$(dirname "$0")\n');
  writeFileSync(join(dist, "cli.js"), 'console.log("the build");');
  cpSync("plugin/launch.mjs", join(root, "plugin/launch.mjs"));
  const env = { HOME: root, CLAUDE_CONFIG_DIR: root, PATH: join(root, "npm") };
  expect(String(execFileSync(process.execPath, [join(root, "plugin/launch.mjs")], { env }))).toBe("the build\n");
});
