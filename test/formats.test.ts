import { cpSync, readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS } from "../src/hub/store/migrations.ts";
import { Bench } from "./support/in-process.ts";

/** Each folder is a home as a release left it. None is ever changed: a new format gets a new folder. */

test("every format has a fixture", () => {
  expect(readdirSync("test/fixtures").sort()).toEqual(MIGRATIONS.map((_, i) => `format-${i + 1}`).sort());
});

test("format 1 opens whole", async () => {
  const bench = new Bench({}, (home) => cpSync("test/fixtures/format-1", home.root, { recursive: true }));
  onTestFinished(() => bench.close());
  const { core, senders, access } = bench.hub;
  bench.time = Date.UTC(2030, 0, 8);
  expect([core.settings.faults, Object.keys(core.settings.config.sources).length]).toEqual([[], 11]);
  expect((await bench.control("status")).events).toMatchObject({
    queued: 1,
    pushed: 1,
    seen: 1,
    parked: 1,
    done: 1,
    filtered: 1,
    superseded: 1,
  });
  expect([senders.identify("fixture-token"), access.policyOf("tg"), access.admits("tg:#-100", "1")]).toEqual([
    "dev",
    "allowlist",
    true,
  ]);
  expect([
    core.history.find("tg:1", "5").text,
    core.kept.get("runs", "cursor"),
    core.pairings.latest()[0].person,
  ]).toEqual(["said before", { at: 1 }, "9"]);
  expect(bench.told("http:dev")).toEqual(["an unread reply", expect.stringContaining("abcde")]);
  expect([core.prompts.open().length, core.audit.latest(99).length]).toEqual([1, 5]);
  expect(bench.state(await bench.add("again", {}, { source: "http", keys: [{ key: "dev k1" }] }))).toBe("done");

  const { events } = await bench.join("app", { id: "new" });
  expect(events.map(({ content }) => content)).toEqual(["seen 日本語 \0 😀", "pushed"]);
  expect((await bench.control("showEvent", { id: events[1].meta.event_id })).payload).toEqual({ a: [1] });
});
