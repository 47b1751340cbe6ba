import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { MARKDOWN } from "../../src/text/formatter.ts";
import { parse } from "../../src/text/parse.ts";
import { split } from "../../src/text/split.ts";
import { shownText, treeOf } from "../../src/text/tree.ts";

vi.mock("../../src/text/parse.ts", { spy: true });
afterEach(() => {
  vi.useRealTimers();
  vi.clearAllMocks();
});

const threads = () => process.report.getReport().workers.length;
const cell = (text) => ({ type: "cell", children: [text] });

test("a tree has tables, rules and code, and no escapes", async () => {
  const table = "a|b\n-|-\n1|2\\|3";
  expect((await treeOf(`\\[app\\]\n\n---\n\n${table}\n\n\`\`\`sh x\nls\n\`\`\``)).children).toEqual([
    { type: "paragraph", children: ["[app]"] },
    { type: "rule" },
    {
      type: "table",
      source: table,
      children: [
        { type: "row", children: [cell("a"), cell("b")] },
        { type: "row", children: [cell("1"), cell("2|3")] },
      ],
    },
    { type: "block", text: "ls", language: "sh" },
  ]);
});

test("a table whose row has a cell too many is shown as it was written", async () => {
  const text = "| a | b |\n|-|-|\n| `x | y` | z |";
  expect((await treeOf(text)).children).toEqual([{ type: "block", text }]);
});

test("literal text that went out as Markdown is shown as it was given", async () => {
  const pieces = [..."\\*_`[]<>|#=-+~!()\n\t", "\n\n", "    ", " a ", "&amp;", " https://x.test/a_b"];
  const given = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((each) => `${each.join("")} end`);
  const squeeze = (text) => text.replace(/[\s\u200b]/g, "");
  const property = fc.asyncProperty(given, async (text) => {
    const [part] = await split([{ text }], MARKDOWN);
    expect(squeeze(await shownText(part.text))).toBe(squeeze(text));
  });
  await fc.assert(property, { seed: 14, numRuns: 1000 });
});

test("a text is parsed once for all who want it, until others have filled the cache", async () => {
  const text = "Parsed **once**";
  await Promise.all([treeOf(text), split([{ markdown: text }], MARKDOWN), treeOf(text)]);
  expect(parse).toHaveBeenCalledTimes(1);
  for (const letter of "abcde") await treeOf(letter.repeat(900_000));
  await treeOf(text);
  expect(parse).toHaveBeenCalledTimes(2);
});

test("a long text is parsed on a thread, which ends once it is idle", async () => {
  const words = "word ".repeat(1000).trim();
  expect((await treeOf(`# ${words}`)).children).toEqual([{ type: "heading", children: [words] }]);
  expect([parse.mock.calls.length, threads()]).toEqual([0, 1]);
  await expect.poll(threads, { interval: 300 }).toBe(0);
});

test("a text that misses its deadline is plain, and the next is parsed", async () => {
  const text = "**late** ".repeat(1000);
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const tree = treeOf(text);
  await Promise.resolve();
  vi.advanceTimersByTime(10_000);
  vi.useRealTimers();
  expect(await tree).toBe(text);
  expect(await treeOf(`${text}again`)).toMatchObject({ type: "root" });
});

test("the thread has the memory for a table that fills a whole reply", async () => {
  const row = "| 120000 | 340000 | 560000 | 780000 |\n";
  const tree = await treeOf(`${row}|-|-|-|-|\n${row.repeat(5200)}`);
  expect(tree.children[0].children).toHaveLength(5201);
});
