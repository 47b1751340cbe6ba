import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { cleanEvent } from "../../src/protocol/event.ts";
import { parseVerdict } from "../../src/protocol/permission.ts";

test("any meta comes out as usable keys with string values", () => {
  const meta = fc.dictionary(
    fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("source", "__proto__", "1a")),
    fc.anything({ withBigInt: true, withDate: true }),
  );
  const property = fc.property(meta, (given) => {
    for (const [key, value] of Object.entries(cleanEvent("x", given).meta)) {
      expect(key).toMatch(/^(?!source$)[A-Za-z_]\w*$/);
      expect(value).toBeTypeOf("string");
    }
  });
  fc.assert(property, { seed: 1 });
  expect(cleanEvent("x", { n: 42, list: ["a"], "run-id": true, gone: null }).meta).toEqual({
    n: "42",
    list: '["a"]',
    run_id: "true",
  });
});

test.each([
  ["y abcde", "allow"],
  ["  YES\tABCDE\r\n", "allow"],
  ["No\u00a0abcde", "deny"],
  ["yes hello", undefined],
  ["yes abcdef", undefined],
  ["yes abcd\u212a", undefined],
  ["yeah abcde", undefined],
  ["yesabcde", undefined],
])("the verdict in %j is %s", (text, behavior) => {
  expect(parseVerdict(text)).toEqual(behavior && { requestId: "abcde", behavior });
});

test("a config reads the same as people type it, or says what is wrong", () => {
  const clean = parseConfig('{"http":{"port":9000,"allowAnonymous":true,"publicHosts":["a.example"]}}', "c");
  expect(
    parseConfig('// mine\r\n{"http":{"port":"9000","allowAnonymous":"True","publicHosts":"A.example",},}\r\n', "c"),
  ).toEqual(clean);
  expect(() => parseConfig('{"http":{"allow_anonymous":true}}', "c")).toThrow(
    'write "allow_anonymous" as "allowAnonymous"',
  );
  expect(() => parseConfig('{"http":{},\n"http":{}}', "c")).toThrow(/line 2.*twice/);
  expect(() => parseConfig("{“http”: {}}", "c")).toThrow("straight double quotes");
});
