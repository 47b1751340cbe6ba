import { cpSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS } from "../../../src/hub/db/open.ts";
import { openSqlite } from "../../../src/hub/db/sqlite.ts";
import { SourceState } from "../../../src/hub/sources/source-state.ts";
import { Bench } from "../../support/in-process.ts";

/** Each folder is a home as a release left it. None is ever changed: a new format gets a new folder. */

const FIXTURES = readdirSync("test/fixtures")
  .filter((name) => name.startsWith("format-"))
  .sort();

test("every released format has a fixture", () => {
  const formats = MIGRATIONS.map((_, i) => `format-${i + 1}`);
  const mayLackNewest = readFileSync("CHANGELOG.md", "utf8").includes("## Unreleased");
  expect(mayLackNewest ? [formats, formats.slice(0, -1)] : [formats]).toContainEqual(FIXTURES);
});

test("the newest fixture has the very tables that a new home gets", () => {
  const fixture = `test/fixtures/${FIXTURES.at(-1)}`;
  const [fresh, old] = [() => {}, (home) => cpSync(fixture, home.root, { recursive: true })].map((prepare) => {
    const bench = new Bench({}, prepare);
    onTestFinished(() => bench.close());
    const sql = `select m.name, c.name as field from sqlite_master m left join pragma_table_info(m.name) c order by 1, 2`;
    return bench.hub.db.all(sql);
  });
  expect(old).toEqual(fresh);
});

test("format 1 opens whole", async () => {
  const bench = new Bench({}, (home) => cpSync("test/fixtures/format-1", home.root, { recursive: true }));
  onTestFinished(() => bench.close());
  const { hub } = bench;
  const { people, access } = hub;
  bench.time = Date.UTC(2030, 0, 8);
  expect([hub.settings.faults, Object.keys(hub.settings.config.sources).length]).toEqual([[], 11]);
  expect((await bench.control("status")).events).toMatchObject({
    queued: 1,
    pushed: 1,
    seen: 1,
    parked: 1,
    done: 1,
    filtered: 1,
    superseded: 1,
  });
  expect([people.idWithToken("fixture-token"), access.policyOf("tg"), access.admits("tg:#-100", "1")]).toEqual([
    "dev",
    "allowlist",
    true,
  ]);
  expect([
    hub.history.find("tg:1", "5").text,
    new SourceState(hub.db).load("runs", "cursor"),
    hub.pairings.latest()[0].person,
  ]).toEqual(["said before", { at: 1 }, "9"]);
  expect(bench.told("http:dev")).toEqual(["an unread reply", expect.stringContaining("abcde")]);
  expect([hub.approvals.prompts.table.open().length, hub.audit.latest({ limit: 99 }).length]).toEqual([1, 5]);
  expect(bench.state(await bench.add("again", {}, { source: "http", keys: [{ key: "dev k1" }] }))).toBe("done");

  const { events } = await bench.join("app", { id: "new" });
  expect(events.map(({ content }) => content)).toEqual(["seen 日本語 \0 😀", "pushed"]);
  expect((await bench.control("showEvent", { id: events[1].meta.event_id })).payload.text).toBe('{"a":[1]}');
});

test("format 2 opens whole", async () => {
  const bench = new Bench({}, (home) => cpSync("test/fixtures/format-2", home.root, { recursive: true }));
  onTestFinished(() => bench.close());
  const { hub } = bench;
  bench.time += 10_000;
  expect([hub.settings.faults, hub.settings.config.projects.site.dailyUsd]).toEqual([[], 7]);
  expect([
    hub.people.idWithToken("fixture-ann"),
    hub.access.find("http", "ann").person,
    hub.access.find("http", "guest").sessions,
  ]).toEqual(["ann", "ann", ["site"]]);
  expect(await bench.control("listRuns", { limit: 5 })).toMatchObject([
    { subject: "CI failed 日本語", outcome: "needs-human", summary: "Rotate the key." },
  ]);
  expect(bench.told("http:ann")[0]).toContain("Rotate the key.");
  expect([hub.conversations.get("talk").costUsd, hub.mutes.has("nightly")]).toEqual([1.5, true]);
  expect(await bench.control("listApprovals")).toMatchObject({
    prompts: [{ line: expect.stringContaining("1 of 2") }],
    remembered: [{ by: "http:ann", call: expect.stringContaining("npm test") }],
  });

  await bench.pass(60_000);
  const api = await bench.join("api", { id: "new" });
  expect(api.events).toMatchObject([{ meta: { event: "digest", count: "2", attempt: "2" } }]);
  await bench.tool(api, "ack", { event_ids: [api.events[0].meta.event_id] });
  expect((await bench.control("status")).events).toMatchObject({ queued: 0, done: 4 });
});

test("format 2's payloads in parts are joined, and its limit to every session becomes none", async () => {
  const parts = ['{"id":12345678901234567890,"log":"', "日本語 😀".repeat(200_000), '\\u0000"}'];
  let id: string;
  const bench = new Bench({}, (home) => {
    cpSync("test/fixtures/format-2", home.root, { recursive: true });
    const file = openSqlite(home.database);
    ({ id } = file.prepare("select id from events order by seq limit 1").get());
    const insert = file.prepare("insert into payload_parts values (?, ?, ?, ?)");
    for (const i of [2, 0, 1]) {
      const start = parts.slice(0, i).join("").length;
      insert.run([id, start, start + parts[i].length, Buffer.from(parts[i])]);
    }
    insert.run(["never-came", 0, 1, Buffer.from("1")]);
    file.exec(`update bodies set payload = iif(seq = (select min(seq) from events), null, '"small"');
      update people set sessions = '["*"]' where id = 'ann'`);
    file.close();
  });
  onTestFinished(() => bench.close());
  const { access, db } = bench.hub;
  expect((await bench.control("showEvent", { id })).payload.text).toBe(parts.join(""));
  expect(db.all("select distinct payload from bodies where length(payload) < 99")).toEqual([{ payload: '"small"' }]);
  expect(["ann", "guest"].map((name) => access.find("http", name).sessions ?? null)).toEqual([null, ["site"]]);
});

test("format 3 opens whole", async () => {
  const bench = new Bench({}, (home) => cpSync("test/fixtures/format-3", home.root, { recursive: true }));
  onTestFinished(() => bench.close());
  const { hub } = bench;
  await hub.projects.refresh();
  expect([hub.settings.faults, hub.settings.config.projects.app.confine.domains]).toEqual([[], ["example.com"]]);
  expect(await bench.control("listChanges", { limit: 9 })).toMatchObject([
    { id: 2, state: "proposed", files: ["a.txt"] },
    { id: 1, state: "published", branch: expect.stringContaining("switchboard/fix-the-count") },
  ]);
  expect((await bench.control("listApprovals")).prompts).toMatchObject([
    { line: expect.stringContaining("publish change 2") },
  ]);
  expect(await bench.control("showRun", { id: 1 })).toMatchObject({
    person: "c:bob",
    change: 1,
    steps: [{ input: "echo two >> a.txt" }, { input: "grep -q two a.txt" }, { tool: "mcp__switchboard__publish" }],
  });
  expect((await bench.control("status")).projects[0].reminders).toMatchObject([{ text: "look at the count 日本語" }]);
});
