import fc from "fast-check";
import { expect, test } from "vitest";
import { DISCORD_MARKDOWN } from "../../src/sources/discord/content.ts";
import { formatterOf } from "../../src/sources/markup.ts";
import { sourceText } from "../../src/text/passage.ts";
import { split as splitWith } from "../../src/text/split.ts";
import { parseHtml } from "../support/fake-telegram.ts";

const split = (passages, markup, limit) =>
  splitWith(passages, markup === "discord" ? DISCORD_MARKDOWN : formatterOf(markup), limit);
const render = async (markdown, markup, limit) => (await split([{ markdown }], markup, limit)).map(({ text }) => text);
const PIECES = [
  "word ",
  "**",
  "*",
  "_",
  "`",
  "\n",
  "\n\n",
  "```js\n",
  "\n```\n",
  "> ",
  "- ",
  "1. ",
  "# ",
  "<b>",
  "&amp;",
  "a<b",
  "~~",
  "[x](https://a.example/?a=1&b=2)",
  "![i](j)",
  "|a|b|\n|-|-|\n",
  "👩‍👩‍👧",
  "é",
  "🇯🇵",
  "\r\n",
  "    ",
  "<!channel>",
];
const markdown = fc.array(fc.constantFrom(...PIECES), { maxLength: 120, size: "max" }).map((pieces) => pieces.join(""));
const squeeze = (text) => text.replace(/\s/g, "");

test("every part is within the limit and well formed, in every markup", async () => {
  const property = fc.asyncProperty(
    markdown,
    fc.constantFrom("plain", "markdown", "discord", "telegram", "slack"),
    fc.integer({ min: 100, max: 400 }),
    async (text, markup, limit) => {
      for (const part of await split([{ markdown: text }], markup, limit)) {
        expect(Math.max(part.text.length, part.plain.length)).toBeLessThanOrEqual(limit);
        expect(part.text.isWellFormed() && part.text.trim() !== "").toBe(true);
        if (markup === "slack") expect(part.text).not.toMatch(/<[!@#]/);
      }
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 500 });
});

test("Telegram accepts every part, and together they say what one message would", async () => {
  const property = fc.asyncProperty(markdown, fc.integer({ min: 320, max: 400 }), async (text, limit) => {
    const shown = (parts) => squeeze(parts.map(parseHtml).join(""));
    expect(shown(await render(text, "telegram", limit))).toBe(shown(await render(text, "telegram")));
  });
  await fc.assert(property, { seed: 12, numRuns: 400 });
});

test("literal text and code come out exactly, and no grapheme is cut", async () => {
  const text = fc
    .array(fc.constantFrom("👩‍👩‍👧", "é", "🇯🇵", "<b>", "&", "*", "`"), { minLength: 1, maxLength: 200, size: "max" })
    .map((pieces) => pieces.join(""));
  const graphemes = (each) => [...new Intl.Segmenter().segment(each)].map(({ segment }) => segment);
  const property = fc.asyncProperty(
    text,
    fc.constantFrom("text", "code"),
    fc.integer({ min: 40, max: 90 }),
    async (given, kind, limit) => {
      expect(
        (await split([{ [kind]: given }], "telegram", limit)).flatMap((part) => graphemes(parseHtml(part.text))),
      ).toEqual(graphemes(given));
    },
  );
  await fc.assert(property, { seed: 13 });
});

test("a long code block is fenced in each part, and keeps its indentation", async () => {
  const lines = Array.from({ length: 300 }, (_, i) => `  line(${i});`);
  const parts = await render(`\`\`\`ts\n${lines.join("\n")}\n\`\`\``, "markdown", 500);
  expect(parts.flatMap((part) => /^```ts\n([\s\S]*)\n```$/.exec(part)[1].split("\n"))).toEqual(lines);
});

test("each platform gets its own markup", async () => {
  const text = "# Title\n\n- **a** [b](https://c.example) __init__.py\n  1. `x`\n\n[no](javascript:alert)";
  expect((await Promise.all(["telegram", "slack", "plain"].map((markup) => render(text, markup)))).flat()).toEqual([
    '<b>Title</b>\n\n• <b>a</b> <a href="https://c.example">b</a> __init__.py\n  1. <code>x</code>\n\nno (javascript:alert)',
    "*Title*\n\n• *a* <https://c.example|b> __init__.py\n  1. `x`\n\nno (javascript:alert)",
    "Title\n\n• a b (https://c.example) __init__.py\n  1. x\n\nno (javascript:alert)",
  ]);
});

test("a preview cannot close its own fence", async () => {
  const [{ text }] = await split([{ code: "ls\n`````\n**safe**" }], "markdown");
  expect(text.match(/```/g)).toHaveLength(2);
});

const TABLE = "| a | b |\n|---|---|\n| 1 | 2 |";

test.each([
  ["plain", "[README.md](https://x.test/a/README.md)", "README.md (https://x.test/a/README.md)"],
  ["slack", "[ENG-42](https://x.test/ENG-42)", "<https://x.test/ENG-42|ENG-42>"],
  ["telegram", "[README.md](https://x.test/README.md)", '<a href="https://x.test/README.md">README.md</a>'],
  ["telegram", "[`a.ts`](https://x.test/a.ts)", "<code>a.ts</code> (https://x.test/a.ts)"],
  ["plain", "[a.ts](src/a.ts) ![b.png](https://x.test/b.png)", "a.ts (src/a.ts) b.png (https://x.test/b.png)"],
  ["plain", "[![ci](https://x.test/i)](https://x.test/ci)", "ci (https://x.test/i) (https://x.test/ci)"],
  ["plain", "<https://x.test/é%20> [](https://y.test) a@x.test", "https://x.test/é%20 https://y.test a@x.test"],
  ["telegram", "**结果：**测试通过", "<b>结果：</b>测试通过"],
  ["telegram", "API**重要**です", "API<b>重要</b>です"],
  ["slack", "**结果：**测试`x`。", "*结果：*\u200b测试\u200b`x`\u200b。"],
  ["telegram", "**a**/**b**, **file**s, (*c*), **src/**.", "<b>a</b>/<b>b</b>, <b>file</b>s, (<i>c</i>), <b>src/</b>."],
  ["slack", "See https://x.test/a?b=1&c=2.", "See <https://x.test/a?b=1&amp;c=2>."],
  ["slack", "(https://x.test/A_(b)) **https://y.test**", "(<https://x.test/A_(b)>) *<https://y.test>*"],
  ["slack", "见https://x.test/a。好", "见<https://x.test/a>。好"],
  [
    "slack",
    "`https://x.test` [at https://y.test](https://z.test)",
    "`https://x.test` <https://z.test|at https://y.test>",
  ],
  ["slack", "https://x.test/|<!channel>", "<https://x.test/>|&lt;!channel&gt;"],
  ["discord", `Sums:\n\n${TABLE}`, `Sums:\n\n\`\`\`\n${TABLE}\n\`\`\``],
  ["discord", "2*3*4 in __init__.py", "2\\*3\\*4 in \\_\\_init\\_\\_.py"],
  ["discord", "# Title\n- one * two", "# Title\n- one * two"],
  ["markdown", TABLE, TABLE],
  ["plain", TABLE.replace(/^/gm, "> "), TABLE.replace(/^/gm, "> ")],
  ["plain", "\ufeff- [x] a\r\n- [ ] b\r\n\r\n***\r\n\r\n7. c\r\n8. d", "• ☑ a\n• ☐ b\n\n---\n\n7. c\n8. d"],
])("on %s, %j is sent as %j", async (markup, text, expected) => {
  expect(await render(text, markup, 2000)).toEqual([expected]);
});

test.each([
  "2*3*4",
  "x**2 + y**2",
  "(a+b)*(c+d)*(e+f)",
  "src/*.ts and test/*.ts",
  "src/**/*.ts and **/*.js",
  "a/*/b/*/c",
  "__init__.py and snake_case_name",
  "https://x.test/_a_/*b*/c",
  "See [1].\n\n[1]: https://x.test/a\n[^2]: unused",
  "<details>List<T></details>",
  "#",
])("%j loses no character in plain text", async (text) => {
  expect(await render(text, "plain")).toEqual([text]);
});

test("a code passage may name its language, which is no part of its text", async () => {
  const passages = [{ text: "Edit" }, { code: "-a\n+b", language: "diff" }];
  expect(sourceText(passages)).toBe("Edit\n-a\n+b");
  expect(await split(passages, "discord", 2000)).toEqual([
    { text: "Edit\n```diff\n-a\n+b\n```", plain: "Edit\n-a\n+b" },
  ]);
  expect(await split([{ code: "ls", language: '"><b>' }], "telegram")).toEqual([
    { text: "<pre>ls</pre>", plain: "ls" },
  ]);
});

test("a formatter that throws gets the text escaped, with no formatting", async () => {
  const formatter = {
    escape: (text) => text.replaceAll("<", "&lt;"),
    wrap() {
      throw new Error("no such mark");
    },
  };
  expect(await render("**a<b**", formatter)).toEqual(["**a&lt;b**"]);
});

test("no part has more formatting than the platform shows, even with no limit on length", async () => {
  const parts = await render("**a** ".repeat(200), "telegram");
  expect(parts.map((part) => part.match(/<b>/g).length)).toEqual([90, 90, 20]);
});

test.each([
  ["nested emphasis", "*a ".repeat(10_000) + "a* ".repeat(10_000)],
  ["nested quotes", `${">".repeat(12_000)} end`],
  ["nested quotes in a short text", `${">".repeat(60)} end`],
  ["nested lists", `${"- ".repeat(30)}end`],
  ["too much formatting", "*a* ".repeat(50_000)],
  [
    "tables that outgrow the thread's memory",
    `${"|a".repeat(250)}\n${"|-".repeat(250)}\n${"b\n".repeat(250)}\n`.repeat(100),
  ],
])("a reply with %s arrives whole, as plain text", async (_name, text) => {
  const parts = await render(text, "telegram", 4096);
  expect(squeeze(parts.map(parseHtml).join(""))).toBe(squeeze(text));
});

test("a long reply keeps its formatting, also when it follows one that ended the thread", async () => {
  const paragraph = "Some **bold** words, and then a good many plain ones after them.";
  const [, parts] = await Promise.all([
    render(">".repeat(5000), "telegram", 4096),
    render(Array(3000).fill(paragraph).join("\n\n"), "telegram", 4096),
  ]);
  expect(parts.join("\n\n").split("\n\n")).toEqual(Array(3000).fill(paragraph.replace("**bold**", "<b>bold</b>")));
});
