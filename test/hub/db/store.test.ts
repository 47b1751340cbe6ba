import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { Database } from "../../../src/hub/db/database.ts";
import { openMigrated } from "../../../src/hub/db/open.ts";
import { createWorld, tempFolder } from "../../support/world.ts";

test("migrations run forward once, and one that fails leaves the last version whole", () => {
  const path = join(tempFolder(), "db");
  const first = "create table t (a); insert into t values (1)";
  openMigrated(path, [first]).close();
  expect(() => openMigrated(path, [first, "delete from t; nonsense"])).toThrow();
  const file = openMigrated(path, [first, "alter table t add b default 2"]);
  expect(file.prepare("select a, b from t").all()).toEqual([{ a: 1, b: 2 }]);
});

test("a database from a newer release is refused untouched, and the session says why", async () => {
  const world = await createWorld();
  new Sqlite(world.home.database).exec("create table future (x); pragma user_version = 999");
  const before = readFileSync(world.home.database);
  expect(await world.run(["events"])).toMatchObject({ code: 1, stderr: expect.stringContaining("newer Switchboard") });
  const claude = await world.session("app", { join: false });
  expect(await claude.callTool("inbox")).toMatchObject({
    isError: true,
    text: expect.stringContaining("newer Switchboard"),
  });
  expect(readFileSync(world.home.database).equals(before)).toBe(true);
});

test("a write that throws takes nothing else in its transaction with it", async () => {
  const db = new Database(join(tempFolder(), "db"), () => {});
  const effects = [];
  const put = (key) =>
    db.write((tx) => {
      tx.run("insert into mutes (source, until) values (?, 1)", key);
      tx.afterCommit(() => effects.push(key));
      if (key === "b") throw new Error("no");
    });
  const results = await Promise.allSettled(["a", "b", "c"].map(put));
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect([db.all("select source as key from mutes"), effects]).toEqual([
    [{ key: "a" }, { key: "c" }],
    ["a", "c"],
  ]);
  db.close();
});

test("nothing can be written outside a transaction, or by an async job", async () => {
  const db = new Database(join(tempFolder(), "db"), () => {});
  const insert = "insert into mutes (source, until) values ('a', 1)";
  const ended = await db.write((tx) => tx);
  expect(() => ended.run(insert)).toThrow("has ended");
  expect(() => ended.afterCommit(() => {})).toThrow("has ended");
  for (const read of ["get", "all"]) expect(() => db[read](`${insert} returning source`)).toThrow();
  await expect(db.write(async (tx) => void tx.run(insert))).rejects.toThrow("must not be async");
  expect(db.all("select source from mutes")).toEqual([]);
  db.close();
});
