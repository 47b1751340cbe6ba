import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fireIfDue } from "../../../src/sources/schedule/source.ts";
import { readTimetable } from "../../../src/sources/schedule/timetable.ts";
import { startBench } from "../../support/in-process.ts";
import { ack, createWorld } from "../../support/world.ts";

const MINUTE = 60_000;
const at = (time) => Date.parse(`${time}Z`);

/** What the hub keeps for a schedule. The source holds nothing else, so each look is also a restart. */
function fakeHub(cron, timezone = "Europe/Paris") {
  const saved = new Map();
  const hub = {
    timetable: readTimetable(cron, timezone),
    events: [],
    open: new Set(),
    fired: () => hub.events.filter(({ filtered }) => !filtered).map(({ meta }) => meta.scheduled_for.slice(5, 16)),
    async look(...times) {
      for (const time of times) await fireIfDue(hub.context, hub.timetable, "Tidy up.", Number(time) || at(time));
    },
    context: {
      load: (key) => saved.get(key),
      save: async (key, value) => saved.set(key, value),
      isOpen: (id) => hub.open.has(id),
      connected: (detail) => (hub.detail = detail),
      async acceptEvent(event) {
        const known = hub.events.findIndex(({ keys }) => keys[0].key === event.keys[0].key);
        return { id: `e${known < 0 ? hub.events.push(event) : known + 1}` };
      },
    },
  };
  return hub;
}

describe("which firing is due", () => {
  // In Paris in 2027, 02:00 becomes 03:00 on 28 March, and 03:00 becomes 02:00 on 31 October, both at 01:00 UTC.
  test.each([
    ["30 2 * * *", "2027-03-27T23:50", ["03-28T01:00"]],
    ["30 2,14 * * *", "2027-03-27T23:50", ["03-28T01:00"]],
    ["0 2,3 * * *", "2027-03-27T23:50", ["03-28T01:00"]],
    ["0 * * * *", "2027-03-27T23:50", ["03-28T00:00", "03-28T01:00", "03-28T02:00"]],
    ["30 2 * * *", "2027-10-30T23:50", ["10-31T00:30"]],
    ["30 2,14 * * *", "2027-10-30T23:50", ["10-31T00:30"]],
    ["0 * * * *", "2027-10-30T23:50", ["10-31T00:00", "10-31T01:00", "10-31T02:00"]],
  ])("%s, through the change of clocks after %s", async (cron, start, expected) => {
    const hub = fakeHub(cron);
    await hub.look(...Array.from({ length: 19 }, (_, step) => at(start) + step * 10 * MINUTE));
    expect(hub.fired()).toEqual(expected);
  });

  test("it is the last of the times passed, counting forward, wherever a sleep starts and ends", () => {
    const cases = fc.record({
      cron: fc.constantFrom("30 2 * * *", "15 1-3 * * *", "*/30 * * * *", "@daily", "0 2 * * SUN"),
      change: fc.constantFrom(
        ["Europe/Paris", "2027-03-28T01:00"],
        ["Europe/Paris", "2027-10-31T01:00"],
        ["Australia/Lord_Howe", "2027-04-03T15:00"],
        ["America/Santiago", "2027-09-05T04:00"],
      ),
      start: fc.integer({ min: -16, max: 8 }),
      length: fc.integer({ min: 0, max: 20 }),
      offset: fc.constantFrom(-1, 0, 1, 999),
    });
    fc.assert(
      fc.property(cases, ({ cron, change: [zone, moment], start, length, offset }) => {
        const { due, next } = readTimetable(cron, zone);
        const after = at(moment) + start * 15 * MINUTE;
        const now = after + length * 15 * MINUTE + offset;
        let last;
        for (let time = next(after); time <= now; time = next(time)) last = time;
        expect(due(after, now)).toBe(last);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each([
    ["a new schedule owes nothing", ["2027-01-01T02:00:01", "2027-01-01T12:00"], []],
    ["not early", ["2027-01-01T01:00", "2027-01-01T01:59:59.999"], []],
    ["once", ["2027-01-01T01:00", "2027-01-01T02:00", "2027-01-01T02:00:00.5"], ["01-01T02:00"]],
    ["once after a long sleep", ["2027-01-01T01:00", "2027-02-10T09:00", "2027-02-10T09:01"], ["02-10T02:00"]],
    [
      "once when the clock is set back over it",
      ["2027-01-01T01:00", "2027-01-01T02:01", "2027-01-01T01:58", "2027-01-01T02:01"],
      ["01-01T02:00"],
    ],
    [
      "again after the clock was years ahead",
      ["2027-01-01T01:00", "2035-06-06T09:00", "2027-01-01T01:05", "2027-01-01T02:00"],
      ["06-06T02:00", "01-01T02:00"],
    ],
  ])("02:00 each day: %s", async (_name, looks, expected) => {
    const hub = fakeHub("0 2 * * *", "UTC");
    await hub.look(...looks);
    expect(hub.fired()).toEqual(expected);
  });

  test.each(["acceptEvent", "save"])("a firing whose %s fails is neither lost nor doubled", async (step) => {
    const hub = fakeHub("0 2 * * *", "UTC");
    await hub.look("2027-01-01T01:00");
    const working = hub.context[step];
    hub.context[step] = () => Promise.reject(new Error("The disk is full."));
    await expect(hub.look("2027-01-01T02:00")).rejects.toThrow("full");
    hub.context[step] = working;
    await hub.look("2027-01-01T02:05");
    expect(hub.fired()).toEqual(["01-01T02:00"]);
  });

  test("a changed expression does not fire for a time that has already passed", async () => {
    const hub = fakeHub("0 22 * * *", "UTC");
    await hub.look("2027-01-01T01:00");
    hub.timetable = readTimetable("0 2 * * *", "Asia/Tokyo");
    await hub.look("2027-01-01T18:00");
    expect([hub.fired(), hub.detail]).toEqual([[], "next at 2027-01-03 02:00 Asia/Tokyo"]);
  });

  test("times are skipped, on the record, for as long as the last firing is open", async () => {
    const hub = fakeHub("0 * * * *", "UTC");
    hub.open.add("e1");
    await hub.look("2027-01-01T00:30", "2027-01-01T01:00", "2027-01-01T02:00", "2027-01-01T03:00");
    expect(hub.detail).toBe("next at 2027-01-01 04:00 UTC, unless event e1 is still open then");
    hub.open.clear();
    await hub.look("2027-01-01T03:30", "2027-01-01T04:00");
    expect(hub.fired()).toEqual(["01-01T01:00", "01-01T04:00"]);
    expect(hub.events[2].filtered).toBe("Skipped, since the earlier firing e1 was still open.");
  });
});

test("a time that was skipped or dropped does not fire when the clock is set back over it", async () => {
  const bench = await startBench();
  const { acceptor, lifecycle } = bench.hub;
  const saved = new Map();
  const context = {
    load: (key) => saved.get(key),
    save: async (key, value) => saved.set(key, value),
    acceptEvent: (event) => acceptor.acceptFrom("timer", event),
    isOpen: (id) => bench.state(id) === "queued",
    connected() {},
  };
  const look = async (...times) => {
    for (const time of times)
      await fireIfDue(context, readTimetable("0 * * * *", "UTC"), "go", at(`2027-01-01T${time}`));
  };
  await look("00:30", "01:00", "02:00");
  await bench.control("dropEvents", { ids: [], state: "queued" });
  await look("00:30", "01:00", "02:00", "03:00");
  expect(lifecycle.events.latest({ limit: 9 }).map(({ state }) => state)).toEqual(["queued", "filtered", "filtered"]);
});

test.each([
  ["0 25 * * *", "UTC", /"0 25 \* \* \*" cannot be used: .*hour/],
  ["0 2 * *", "UTC", /"0 2 \* \*" cannot be used/],
  ["every day", "UTC", /"every day" cannot be used/],
  ["@reboot", "UTC", /"@reboot" cannot be used/],
  ["0 0 30 2 *", "UTC", /no day matches it/],
  ["2030-01-01T02:00:00", "UTC", /it is a date/],
  ["0 2 * * *", "Paris", /"Paris" is not a time zone/],
])("%s in %s is refused by name", (cron, zone, message) => {
  expect(() => readTimetable(cron, zone)).toThrow(message);
});

test.each([
  ["0  2\t* * mon-fri", "europe/paris"],
  ["0 0 2 * * 1-5", "Europe/Paris"],
])("%j in %s is 02:00 on weekdays", (cron, zone) => {
  expect(readTimetable(cron, zone).next(at("2027-01-02T00:00"))).toBe(at("2027-01-04T01:00"));
});

test("a schedule added by command reaches its routed session, and does not pile up across SIGKILL", async () => {
  const world = await createWorld({
    sources: { broken: { type: "schedule", cron: "61 * * * *", text: "Never." } },
    routes: [{ event: "schedule", to: "api" }],
  });
  const refused = await world.run(["source", "add", "schedule", "tick", "--cron", "* * * * * *"]);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("Give --text")]);
  const added = await world.cli("source", "add", "schedule", "tick", "--cron", "* * * * * *", "--text", "Tidy up.");
  expect(added).toContain("It first fires at");
  const events = (state) => world.call("listEvents", { state, limit: 500 });
  await expect.poll(() => events("queued")).toHaveLength(1);

  await world.killHub();
  await world.cli("restart");
  await expect
    .poll(() => world.cli("status"))
    .toMatch(/tick.*next at \d{4}-[\s\S]*broken.*"61 \* \* \* \*" cannot be used/);
  const skipped = (await events("filtered")).length;
  await expect.poll(async () => (await events("filtered")).length).toBeGreaterThan(skipped);
  expect(await events("queued")).toHaveLength(1);

  const session = await world.session("api");
  const first = await session.nextEvent();
  expect([first.content, first.meta.via, first.meta.next]).toEqual(["Tidy up.", "tick", "ack"]);
  await ack(session, first);
  expect((await session.nextEvent()).meta.scheduled_for > first.meta.scheduled_for).toBe(true);
});

test("status and doctor show a schedule's last result and its run, also while the next waits or is muted", async () => {
  const world = await createWorld({ sources: { tick: { type: "schedule", cron: "* * * * * *", text: "Tidy up." } } });
  const session = await world.session("api");
  const settle = async (outcome, summary) =>
    session.callTool("ack", { event_ids: [(await session.nextEvent()).meta.event_id], outcome, summary });
  await settle("failed", "No network.");
  await expect.poll(async () => (await world.status()).events.pushed).toBe(1);
  expect(await world.cli("status")).toMatch(/failing; next at .*\n +last result: failed \(.* ago, run 1\): No network/);
  expect((await world.run(["doctor"])).stdout).toMatch(/Source tick.*failing;[\s\S]*switchboard runs show 1/);
  await settle("done", "Tidied.");
  const [{ trouble, last }] = (await world.status()).sources;
  expect([trouble, last.result, last.run]).toEqual([undefined, "done", 2]);
  await world.cli("mute", "tick", "1h");
  expect((await world.run(["doctor"])).stdout).toMatch(/Source tick.*muted;.*last result: done[\s\S]*mute tick off/);
});
