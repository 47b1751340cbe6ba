import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DAY, MIB } from "../../../src/base/units.ts";
import { Database } from "../../../src/hub/db/database.ts";
import { FORMAT_1 } from "../../../src/hub/db/migrations/format-1.ts";
import { describeLoadFailure, openSqlite } from "../../../src/hub/db/sqlite.ts";
import { Bench } from "../../support/in-process.ts";
import { tempFolder } from "../../support/world.ts";

function openDatabase(folder = tempFolder()) {
  const path = join(folder, "db");
  const db = new Database(path, () => {});
  onTestFinished(() => db.close());
  return {
    db,
    path,
    folder,
    put: (key) => db.write((tx) => tx.run("insert into mutes (source, until) values (?, 1)", key)),
  };
}

/** What a new hub would find in copies of these files. */
function keysIn(path, suffixes = ["", "-wal"]) {
  const folder = tempFolder();
  for (const suffix of suffixes)
    if (existsSync(path + suffix)) copyFileSync(path + suffix, join(folder, `db${suffix}`));
  return openDatabase(folder)
    .db.all("select source from mutes")
    .map(({ source }) => source);
}

test("after a close, the main file alone holds everything", async () => {
  const { db, path, put } = openDatabase();
  await put("a");
  db.close();
  expect(keysIn(path, [""])).toEqual(["a"]);
});

test.each([[[""]], [["-wal"]], [["", "-wal", "-shm"]]])("with %j deleted, all is written again", async (suffixes) => {
  const { db, path, put } = openDatabase();
  const notices = [];
  db.onPutBack = (notice) => notices.push(notice);
  await put("a");
  for (const suffix of suffixes) rmSync(path + suffix);
  await put("b");
  expect([keysIn(path), notices]).toEqual([["a", "b"], [expect.stringContaining("nothing was lost")]]);

  for (const suffix of suffixes) rmSync(path + suffix);
  db.close();
  expect(keysIn(path)).toEqual(["a", "b"]);
});

test.each([
  ["moved", renameSync],
  ["copied", copyFileSync],
])("when another database is %s over it, writes are refused and the other stays whole", async (how, replace) => {
  const [ours, other] = [openDatabase(), openDatabase()];
  await Promise.all([ours.put("ours"), other.put("other")]);
  other.db.close();
  replace(other.path, ours.path);
  for (const key of ["b", "c"]) await expect(ours.put(key)).rejects.toThrow(/was replaced.*switchboard restart/);
  expect(ours.db.fault).toContain("was replaced");
  ours.db.close();
  expect(keysIn(ours.path)).toEqual(["other"]);
  if (how === "moved") expect(keysIn(/saved in (\S+)\./.exec(ours.db.fault)[1])).toEqual(["ours"]);
});

test("a file that is emptied is refused, now and at the next start, and its log is kept", async () => {
  const { db, path, folder, put } = openDatabase();
  await put("a");
  writeFileSync(path, "");
  await expect(put("b")).rejects.toThrow("was replaced");
  db.close();
  expect(() => new Database(path, () => {})).toThrow(/is empty \(0 bytes\).*move it away/);
  expect(readFileSync(path)).toHaveLength(0);
  expect(readdirSync(folder)).toContainEqual(expect.stringMatching(/old-wal$/));
});

test("with its folder deleted, writes are refused and nothing comes back", async () => {
  const { folder, put } = openDatabase();
  rmSync(folder, { recursive: true });
  await expect(put("a")).rejects.toThrow(`${folder} was deleted or moved`);
  expect(existsSync(folder)).toBe(false);
});

test.each([
  ["this release", () => {}],
  ["the first release", (home) => openSqlite(home.database).exec(`${FORMAT_1}; pragma user_version = 1`)],
])("pruning shrinks a file made by %s, and lets other writes through meanwhile", async (_, prepare) => {
  const bench = new Bench({}, prepare);
  onTestFinished(() => bench.close());
  const { db, home, pruneOld } = bench.hub;
  const size = () => statSync(home.database).size;
  await Promise.all(Array.from({ length: 100 }, () => bench.add("old", {}, { payload: "x".repeat(MIB / 4) })));
  await bench.control("dropEvents", { ids: [], state: "queued" });
  const full = size();
  bench.time += 31 * DAY;
  const kept = await bench.add("new");

  const sizesAtWrites = new Set();
  let isPruning = true;
  const pruning = pruneOld().finally(() => (isPruning = false));
  while (isPruning) sizesAtWrites.add(await db.write(size));
  await pruning;
  expect([full > 20 * MIB, size() < 2 * MIB, bench.state(kept)]).toEqual([true, true, "queued"]);
  expect(sizesAtWrites.size).toBeGreaterThan(10);
});

test.each([
  ["win32", "arm64", /win32-arm64 \(no binary\)\..*x64 build of Node/],
  ["win32", "x64", /Install Switchboard again/],
  ["linux", "arm64", /Install Switchboard again/],
])("a driver that does not load on %s-%s is explained", (platform, arch, fix) => {
  expect(describeLoadFailure(new Error("no binary\nRequire stack"), platform, arch)).toMatch(fix);
});
