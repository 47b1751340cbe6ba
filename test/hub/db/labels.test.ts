import { cpSync } from "node:fs";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { Bench } from "../../support/in-process.ts";

test("a reply that format 2 stored is marked as labelled only if its first line is its session's name", () => {
  const texts = ["\\[my\\_app\\]\nDone.", "[my_app]", "[my_app] is done.", "[other]\nDone."];
  const bench = new Bench({}, (home) => {
    cpSync("test/fixtures/format-2", home.root, { recursive: true });
    const file = new Sqlite(home.database);
    const insert = file.prepare("insert into messages (chat, id, body, at) values ('c:1', ?, ?, 0)");
    for (const text of texts) insert.run([text, JSON.stringify({ text, from: { name: "my_app" } })]);
    insert.run(["damaged", "{"]);
    file.close();
  });
  onTestFinished(() => bench.close());
  const labelled = bench.hub.history.latest("c:1", 9).filter(({ isLabelled }) => isLabelled);
  expect(labelled.map(({ text }) => text)).toEqual(texts.slice(0, 2));
});
