import { once } from "node:events";
import { Duplex } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { chatId, parseChatId } from "../../src/hub/access/chat-id.ts";
import { parseSaid } from "../../src/hub/approvals/answers.ts";
import { method, Peer } from "../../src/link/peer.ts";

test("an allow is two words and closing punctuation, and nothing else is", () => {
  const word = fc.constantFrom("y", "Yes", "ｙｅｓ", "always", "no", "es", "`yes", "\u200eyes", "");
  const gap = fc.constantFrom(" ", "\n", "\u00a0", "\u3000", "\u200b", " \u200b", ",", "");
  const id = fc.constantFrom("abcde", "ABCDE", "ａｂｃｄｅ", "ab\u200dcde", "abcdl", "abc", "abcd\u212a");
  const tail = fc.array(fc.constantFrom(".", "!", "。", "?", " ", "\n", "\0", "x", "1", "\u200f"), { maxLength: 3 });
  let allows = 0;
  const property = fc.property(word, gap, id, tail, (...pieces) => {
    const text = pieces.flat().join("");
    const plain = text
      .replace(/\p{Cf}/gu, "")
      .normalize("NFKC")
      .toLowerCase();
    const expected = /^\s*(?:y|yes|always)\s+([a-km-z]{5})[\s.!。]*$/.exec(plain)?.[1];
    const said = parseSaid(text);
    expect(said?.behavior === "allow" ? said.requestId : undefined).toBe(expected);
    if (expected) allows++;
  });
  fc.assert(property, { seed: 21, numRuns: 5000 });
  expect(allows).toBeGreaterThan(100);
});

test("any place survives the trip through a chat id", () => {
  const part = fc.string({ unit: fc.constantFrom("a", "/", "#", "%", "2F", ":", ";", "😀"), minLength: 1 });
  const place = fc.record({
    kind: fc.constantFrom("person", "group"),
    id: part,
    thread: fc.option(part, { nil: undefined }),
  });
  fc.assert(
    fc.property(
      place,
      (given) => void expect(parseChatId(chatId("tg", given))).toEqual({ source: "tg", place: given }),
    ),
    { seed: 22, numRuns: 1000 },
  );
});

test("link frames arrive whole however they are cut, and rubbish after them calls nothing", async () => {
  const rubbish = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.json(),
    fc.constantFrom('{"id":1,"method":"__proto__"}', '{"id":1,"method":"echo","params":7}'),
  );
  const property = fc.asyncProperty(
    fc.array(fc.string({ unit: "binary" })),
    fc.integer({ min: 1, max: 9 }),
    rubbish,
    async (texts, size, junk) => {
      const got = [];
      const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
      const peer = new Peer(socket, { echo: method(z.string(), (text) => void got.push(text)) });
      const bytes = Buffer.from(
        `${texts.map((params, id) => `${JSON.stringify({ id, method: "echo", params })}\n`).join("")}`,
      );
      for (let at = 0; at < bytes.length; at += size) socket.push(bytes.subarray(at, at + size));
      socket.push(`${junk}\n`);
      socket.push(null);
      await Promise.race([once(socket, "end"), peer.closed]);
      expect(got).toEqual(texts);
    },
  );
  await fc.assert(property, { seed: 23, numRuns: 200 });
});
