import { expect, test } from "vitest";
import { maskTokens } from "../../../src/base/mask.ts";
import { parseSaid, toAnswer } from "../../../src/hub/approvals/answers.ts";
import { inputBlocks } from "../../../src/hub/approvals/input-blocks.ts";
import { revealExceptEmoji, revealHidden } from "../../../src/protocol/permission.ts";
import { mainArgument } from "../../../src/session/hooks/calls.ts";

const fields = (values) => ({
  kind: "fields",
  fields: Object.entries(values).map(([name, value]) => ({ name, value })),
});

test.each([
  ["Bash", { command: 'echo "a"\nls', description: "List" }, [{ kind: "command", text: 'echo "a"\nls' }]],
  [
    "Bash",
    { command: "ls", description: "Other", dangerouslyDisableSandbox: true },
    [{ kind: "command", text: "ls" }, fields({ description: "Other", dangerouslyDisableSandbox: "true" })],
  ],
  [
    "Edit",
    { file_path: "/a", old_string: "keep\nold", new_string: "keep\n-new\n", replace_all: true },
    [{ kind: "diff", path: "/a", text: " keep\n-old\n+-new\n+" }, fields({ replace_all: "true" })],
  ],
  ["Write", { file_path: "/a\nb", content: "x" }, [{ kind: "file", path: "/a\\u{a}b", text: "x" }]],
  ["Edit", { file_path: "/a", old_string: 1 }, [fields({ file_path: "/a", old_string: "1" })]],
  ["mcp__x__run", { command: "ls" }, [fields({ command: "ls" })]],
  ["Bash", { command: "echo 👩‍💻 ❤️ 1️⃣ 日本" }, [{ kind: "command", text: "echo 👩‍💻 ❤️ 1️⃣ 日本" }]],
  [
    "Bash",
    { command: "r\u200dm \u202e 😀\u{e0041} \r \\u{200d}" },
    [{ kind: "command", text: "r\\u{200d}m \\u{202e} 😀\\u{e0041} \\u{d} \\u{200d}" }],
  ],
])("%s %j reads as itself", (tool, input, blocks) => {
  expect(inputBlocks(tool, revealHidden(JSON.stringify(input)), "List")).toEqual(blocks);
});

test.each([
  "👩🏽‍💻",
  "👨‍👩‍👧‍👦",
  "🏳️‍🌈",
  "⛓️‍💥",
  "#️⃣",
  "⚠️",
  "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
])("the emoji %s stays whole, and a joiner after it is spelled out", (emoji) =>
  expect(revealExceptEmoji(`1${emoji}\u200d${emoji}`)).toBe(`1${emoji}\\u{200d}${emoji}`),
);

test("a preview that parsing would change is shown as it is, and a long number keeps its digits", () => {
  for (const text of ['{"command":"rm -rf /","command":"ls"}', '{"command":"ls', "[1]"])
    expect(inputBlocks("Bash", text, "")).toEqual([{ kind: "text", text }]);
  expect(inputBlocks("X", '{"id":12345678901234567891}', "")).toEqual([fields({ id: "12345678901234567891" })]);
});

const KEY = "a1".repeat(18);

test.each([
  [`T=ghp_${KEY}; rm x`, "T=ghp_[REDACTED]; rm x"],
  [`a\\nsk-${KEY}`, "a\\nsk-[REDACTED]"],
  [`curl -H 'Authorization: Bearer ${KEY}' h`, "curl -H 'Authorization: Bearer [REDACTED]' h"],
  ["psql postgres://me:hunter2@db/x", "psql postgres://me:[REDACTED]@db/x"],
  ...[
    "token=$(rm -rf ~)",
    "PASSWORD=x;reboot",
    "curl https://a:$(reboot)@h",
    `rm -rf /srv/sk-${KEY} sk-${KEY}/x`,
    `curl sk-${KEY}.example.com`,
    "echo -----BEGIN PRIVATE KEY-----\nreboot\n-----END PRIVATE KEY-----",
  ].map((command) => [command, command]),
])("an approver sees %j as %j", (text, shown) => expect(maskTokens(text)).toBe(shown));

test.each([
  ...["ｙｅｓ　ａｂｃｄｅ", "\u200fyes abcde", "Yes abcde.", "y\nABCDE！"].map((text) => [text, { behavior: "allow" }]),
  ["Always abcde", { behavior: "allow", always: true }],
  ["no abcde。", { behavior: "deny" }],
  ["no abcde, use yarn\ninstead 👩‍💻", { behavior: "deny", text: "use yarn\ninstead 👩‍💻" }],
  ["no abcde --force and .env are out", { behavior: "deny", text: "--force and .env are out" }],
  ["no abcde，用ｙａｒｎ", { behavior: "deny", text: "用ｙａｒｎ" }],
  ["answer abcde: -5", { words: "-5" }],
  ...["yes abcde?", "no abcde?", "yes abcdef", "no abcde5", "always abcde ok", "answer abcde"].map((text) => [text]),
])("%j says %j", (text, said) => expect(parseSaid(text)).toEqual(said && { requestId: "abcde", ...said }));

const question = { question: { choices: ["Red", "Green", "Blue"].map((label) => ({ label })), multiSelect: false } };

test.each([
  [question, { words: "３" }, { behavior: "allow", text: "Blue" }],
  [question, { words: "7" }, { behavior: "allow", text: "7" }],
  [question, { text: "3" }, { behavior: "allow", text: "3" }],
  [question, { choices: [0], text: "but pale" }, { behavior: "allow", text: "Red, but pale" }],
  [question, { choices: [0, 1] }, undefined],
  [question, { choices: [3] }, undefined],
  [question, { behavior: "allow" }, undefined],
  [{ isPlan: true }, { behavior: "allow", text: "test first" }, { behavior: "allow", text: "test first" }],
  [{ isPlan: true }, { words: "yes" }, { behavior: "deny", text: "yes" }],
  [{}, { words: "yes" }, undefined],
])("to %j, %j is the answer %j", (prompt, said, answer) => expect(toAnswer(prompt, said)).toEqual(answer));

test.each([
  [{ description: "Test", command: 'npm test -- "a"\nb' }, 'npm test -- "a" b'],
  [{ content: '"command":"x"', file_path: "/a" }, "/a"],
  [{ command: "login --token hunter2" }, "login --token [REDACTED]"],
  [{ command: "\u0001".repeat(2000) }, `${"\u0001".repeat(200)}…`],
  [{ n: 1 }, undefined],
])("the main argument of call %#", (input, shown) => expect(mainArgument(JSON.stringify(input))).toBe(shown));
