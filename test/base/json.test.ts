import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonOrText, readPayload, valueAt, writePayload } from "../../src/base/json.ts";
import { mismatch } from "../../src/config/routes.ts";

test.each(["1234567890123456789", "-9007199254740993", "1.10", "0.1234567890123456789012", "1e400", "1E3", "-0", "7"])(
  "the number %s stays as it was sent",
  (number) => {
    const text = `{"a":[${number},"${number}"],"quoted \\" ${number}\\\\":{"__proto__":${number}}}`;
    const stored = writePayload(jsonOrText(text));
    expect(stored).toBe(text);
    expect(writePayload(valueAt(readPayload(stored), "a[0]"))).toBe(number);
    expect(writePayload(jsonOrText(number))).toBe(number);
  },
);

test("plain JSON.stringify loses no digit either", () => {
  expect(JSON.stringify(jsonOrText("[1234567890123456789,2.50]"))).toBe('["1234567890123456789",2.5]');
});

test("what JSON.parse reads has the same value, and anything else stays text", () => {
  const piece = fc.constantFrom(...'[ ] { } , : " \\ "a" 1.0 01 - 2 e true x'.split(" "), " ");
  const texts = fc.oneof(
    fc.json(),
    fc.array(piece, { maxLength: 7 }).map((pieces) => pieces.join("")),
  );
  const expected = (text) => {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  };
  const property = fc.property(texts, (text) => {
    expect(JSON.stringify(jsonOrText(text))).toBe(JSON.stringify(expected(text)));
  });
  fc.assert(property, { seed: 1, numRuns: 5000, examples: [["{1.0:2}"], ["[1.0 1.0]"], ["[01.0]"]] });
});

test("JSON is refused past its limits, and text that only looks like it is not", () => {
  const list = (n) => `[${Array(n).fill("{}")}]`;
  expect(jsonOrText(list(299_999))).toHaveLength(299_999);
  expect(() => jsonOrText(list(300_000))).toThrow("more than 300000 names and values");
  expect(jsonOrText("[".repeat(100) + "]".repeat(100))).toHaveLength(1);
  expect(() => jsonOrText("[".repeat(101) + "]".repeat(101))).toThrow("more than 100 levels");
  for (const text of ["[INFO] a,", "1,2,", '{"a":1}\n'].map((line) => line.repeat(300_000)))
    expect(jsonOrText(text) === text).toBe(true);
  expect(jsonOrText(JSON.stringify(["[,".repeat(300_000)]))).toHaveLength(1);
});

test.each([
  ["1234567890123456789", "1234567890123456789", true],
  ["1234567890123456789", "1234567890123456788", false],
  ["1234567890123456800", "1234567890123456789", false],
  [10, "10.0", true],
  ["10", "10.0", true],
  ["1.10", "1.10", true],
  ["1.10", "1.1", false],
])("a route that wants %j, given %s: %s", (want, sent, matches) => {
  const event = { source: "ci", isChat: false, body: () => jsonOrText(`{"n":${sent}}`) };
  expect(mismatch({ where: { n: [want] } }, event)).toBe(matches ? undefined : `n is "${sent}"`);
});
