import { expect, test } from "vitest";
import { ancestors, THIS_SYSTEM } from "../../src/base/ancestors.ts";
import { judgeAncestors, judgeArguments } from "../../src/session/listening.ts";

const FLAG = "--dangerously-load-development-channels plugin:switchboard@switchboard";
const SDK = "--output-format stream-json --verbose --input-format stream-json --permission-prompt-tool stdio";

/** The verdicts, as `[listening, inferred]`. Hooks act without proof of a channel only when nothing was inferred. */
const LISTENING = [true, true];
const NOT_LISTENING = [false, true];
const OTHER_CLIENT = [true, undefined];

/** The verdict for a line of ancestors. The nearest has the highest pid, and the furthest has pid 1. */
function judge(count, system, env = {}) {
  const { listening, inferred } = judgeAncestors(ancestors(count, system), env, system.platform);
  return [listening, inferred];
}

test.each([
  ["--channels plugin:switchboard@acme", true],
  ["--channels plugin:switchboard@acme -p hi", true],
  ["--dangerously-load-development-channels=server:switchboard --model opus", true],
  ["--channels server:switchboard", false],
  ["--channels plugin:telegram@switchboard", false],
  ["--name server:switchboard", false],
  ["--channels plugin:switchboard@a --dangerously-load-development-channels plugin:switchboard@a", false],
  ["--input-format stream-json --dangerously-load-development-channels server:switchboard", false],
])("claude %s: listening is %s", (line, listening) => {
  expect(judgeArguments(["claude", ...line.split(" ")]).listening).toBe(listening);
});

test.each([
  ["a terminal session", [["claude", ...FLAG.split(" ")], ["-bash"]], LISTENING],
  ["a prompt that mentions -p", [["claude", "explain -p", ...FLAG.split(" ")], ["-bash"]], LISTENING],
  ["claude -p as a container's first process", [["claude", "-p", "hi"]], NOT_LISTENING],
  ["npx", [["sh", "-c", "switchboard mcp"], ["npm exec switchboard mcp"], ["claude", "mcp", "list"]], NOT_LISTENING],
  ["a versioned binary", [["/home/ann/.local/share/claude/versions/2.1.358", "-p"], ["-bash"]], NOT_LISTENING],
  ["a test that Claude Code runs", [["python3", "client.py"], ["/bin/bash"], ["claude"]], OTHER_CLIENT],
])("Linux: %s", (_name, processes, verdict) => {
  const read = (path) => {
    const [, , pid, file] = path.split("/");
    return file === "status" ? `Pid:\t${pid}\nPPid:\t${pid - 1}\n` : `${processes.at(-pid).join("\0")}\0`;
  };
  expect(judge(processes.length, { platform: "linux", read })).toEqual(verdict);
});

const DESKTOP =
  "/Users/ann/Library/Application Support/Claude/claude-code/2.1.325/48d5/claude.app/Contents/MacOS/claude";
const NVM = "/Users/Ann Lee/.nvm/versions/node/v22.11.0/bin";

test.each([
  ["a terminal session", [["claude", FLAG]], LISTENING],
  ["the desktop app's Claude Code", [[DESKTOP, SDK]], NOT_LISTENING],
  ["that binary at a terminal", [[DESKTOP, FLAG]], LISTENING],
  [
    "the desktop app's own chat",
    [
      ["/Applications/Claude.app/Contents/Helpers/disclaimer", "node /opt/sb/cli.js mcp"],
      ["/Applications/Claude.app/Contents/MacOS/Claude", ""],
    ],
    NOT_LISTENING,
  ],
  ["a script whose path has a space", [["node", `${NVM}/claude -p hi`]], NOT_LISTENING],
  ["a runtime whose path has one too", [[`${NVM}/node`, `--no-warnings ${NVM}/claude ${FLAG}`]], LISTENING],
  [
    "npx",
    [
      ["npm exec switchboard mcp", ""],
      ["claude", "mcp list"],
    ],
    NOT_LISTENING,
  ],
  ["another editor", [["/Applications/Visual Studio Code.app/Contents/MacOS/Electron", ""]], OTHER_CLIENT],
])("macOS: %s", (_name, given, verdict) => {
  const processes = [...given, ["/sbin/launchd", ""]];
  const run = (_ps, [, , columns, , pid]) => {
    const [program, rest] = processes.at(-pid);
    return columns === "args=" ? `${program} ${rest}\n` : `${String(pid - 1).padStart(5)} ${program}\n`;
  };
  const isFile = (path) => path === `${NVM}/claude`;
  expect(judge(processes.length, { platform: "darwin", run, isFile })).toEqual(verdict);
});

const NPM = String.raw`C:\Users\Ann Lee\AppData\Roaming\npm\\node_modules\@anthropic-ai\claude-code`;
const NODE = String.raw`"C:\Program Files\nodejs\node.exe"`;

test.each([
  ["the native build", [String.raw`"C:\Users\Ann Lee\.local\bin\claude.exe" ${FLAG}`], LISTENING],
  ["the native build under -p", [String.raw`C:\Users\ann\.local\bin\CLAUDE.EXE -p hi`], NOT_LISTENING],
  ["npm's shim, with quoted flags", [`"${NPM}\\bin\\claude.exe"   "${FLAG.replace(" ", '" "')}"`], LISTENING],
  ["an older npm package", [`"node"  "${NPM}\\cli.js" mcp list`], NOT_LISTENING],
  ["a prompt that quotes -p", [String.raw`claude "what is \" -p \" for" --add-dir "C:\a b\\" ${FLAG}`], LISTENING],
  [
    "the desktop app",
    [String.raw`C:\Users\ann\AppData\Roaming\Claude\claude-code\2.1.325\claude.exe ${SDK}`],
    NOT_LISTENING,
  ],
  [
    "cmd /c npx",
    [
      String.raw`C:\WINDOWS\system32\cmd.exe /d /s /c switchboard mcp`,
      String.raw`${NODE} "C:\Program Files\nodejs\node_modules\npm\bin\npx-cli.js" switchboard mcp`,
      "cmd /c npx switchboard mcp",
      "claude -p hi",
    ],
    NOT_LISTENING,
  ],
  ["a shim for node", ["node C:/Users/ann/.claude/plugins/x/launch.mjs mcp --hooks", "claude -p hi"], NOT_LISTENING],
  ["another client", [String.raw`${NODE} C:\code\client.js`, "claude"], OTHER_CLIENT],
])("Windows: %s", (_name, lines, verdict) => {
  const run = () => [...lines, String.raw`C:\WINDOWS\Explorer.EXE`, ""].join("\r\n");
  expect(judge(4242, { platform: "win32", run })).toEqual(verdict);
});

test.each([
  ["cli", LISTENING],
  [undefined, LISTENING],
  ["sdk-cli", NOT_LISTENING],
  ["claude-desktop", NOT_LISTENING],
])("a parent that cannot be read proves no channel, and the entry point %s decides", (entry, verdict) => {
  const blocked = () => THIS_SYSTEM.run("/nowhere/powershell.exe", []);
  for (const system of [
    { platform: "win32", run: blocked },
    { platform: "win32", run: () => "\r\n" },
    { platform: "darwin", run: blocked },
  ])
    expect(judge(4242, system, { CLAUDE_CODE_ENTRYPOINT: entry })).toEqual(verdict);
});

test.each([
  ["cli", LISTENING],
  ["sdk-cli", NOT_LISTENING],
  [undefined, NOT_LISTENING],
])("macOS: with the entry point %s, a -p that may be part of a prompt gives %s", (entry, verdict) => {
  const run = (_ps, [, , columns]) => (columns === "args=" ? `claude explain mkdir -p ${FLAG}` : "0 claude");
  expect(judge(1, { platform: "darwin", run, isFile: () => false }, { CLAUDE_CODE_ENTRYPOINT: entry })).toEqual(
    verdict,
  );
});
