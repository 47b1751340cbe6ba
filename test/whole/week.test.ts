import { readdirSync, readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { hasArgument } from "../../src/base/process.ts";
import { DAY, HOUR, MIB, MINUTE, SECOND } from "../../src/base/units.ts";
import { Team } from "../support/team.ts";

const STORM = 300;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** What goes wrong in the afternoon of each day, after the upgrade on the first. Some take hours. */
const INCIDENTS = {
  async 2(team) {
    // The machine reboots while a prompt is open.
    team.isApproving = false;
    await team.say("bob", "before-reboot run=migrate");
    await expect.poll(() => team.shown("ann").join()).toContain("true migrate");
    await team.reboot();
    team.isApproving = true;
  },

  async 3(team) {
    // The hub moves to another home while Claude works on a message with a picture.
    await whileClaudeThinks(
      team,
      () => team.say("bob", "before-move", { attachments: [{ id: "p", kind: "photo" }] }),
      () => team.move(),
    );
    const [{ id }] = await team.bench.control("listEvents", { search: "before-move", limit: 1 });
    const { meta } = await team.bench.control("showEvent", { id });
    expect(readFileSync(meta.image_path, "utf8")).toBe("a picture");
  },

  async 4(team) {
    await Promise.all(Array.from({ length: STORM }, (_, n) => team.build("failed", `storm-${n}`)));
    await team.pass(3 * SECOND);
  },

  async 5(team) {
    // The machine sleeps in the middle of a turn, until after the time of the nightly job.
    await whileClaudeThinks(
      team,
      () => team.build("failed", "before-sleep outcome=needs-human"),
      () => team.pass(14 * HOUR),
    );
  },

  async 6(team) {
    // A rate limit outlasts the three attempts that an event has.
    team.intervene = () => ({ status: 429 });
    await team.build("failed", "rate-limited outcome=failed summary");
    for (let tries = 0; tries < 4; tries++) await team.rest().then(() => team.pass(11 * MINUTE));
    await team.rest();
    team.intervene = () => {};
  },
};

async function whileClaudeThinks(team, begin, act) {
  const thinking = new Promise((arrive) => {
    team.intervene = () => new Promise(arrive);
  });
  await begin();
  const goOn = await thinking;
  team.intervene = () => {};
  await act();
  goOn();
}

/** From 09:00 to 09:00. */
async function playDay(team, day) {
  const end = team.bench.time + DAY;
  const hours = [
    () => team.say("bob", `question-${day}`, { attachments: [{ id: "p", kind: "photo" }] }),
    () => team.build("passed", `green-${day}`),
    () => team.build("failed", `red-${day} run=fix-${day} outcome=${day % 2 ? "done" : "failed"} summary`),
    () => day % 3 === 1 && team.say("ann", `request-${day}`),
    () => INCIDENTS[day]?.(team),
  ];
  while (team.bench.time < end) {
    await hours.shift()?.();
    await team.rest();
    await team.pass(Math.min(HOUR, end - team.bench.time));
    await team.rest();
  }
}

/** Taken when every session has gone to sleep. */
function measure({ claude, hub, bench, files }) {
  collectGarbage();
  const tables = hub.db.all("select name from sqlite_master where type = 'table' and name not glob 'sqlite_*'");
  const rows = tables.map(({ name }) => [name, hub.db.get(`select count(*) as n from ${name}`).n]);
  return {
    held: {
      processes: claude.starts().filter(({ pid }) => hasArgument(pid, claude.state)).length,
      handles: process.getActiveResourcesInfo().filter((kind) => /Pipe|Process/.test(kind)).length,
      inHome: readdirSync(bench.home.root),
    },
    heap: process.memoryUsage().heapUsed,
    rows: Object.fromEntries(rows.filter(([, n]) => n > 0)),
    files: files().length,
    pages: hub.db.get("select page_count - freelist_count as n from pragma_page_count, pragma_freelist_count").n,
  };
}

test("a week unattended accounts for every event, and leaves nothing to creep", { timeout: 2 * MINUTE }, async () => {
  const team = await Team.upgrade();
  const { bench, claude } = team;
  const list = (filter) => bench.control("listEvents", { limit: 10_000, ...filter });
  const days = [1, 2, 3, 4, 5, 6, 7];
  let [afterMove, driversAtMove] = [];
  for (const day of days) {
    await playDay(team, day);
    if (day === 3) [afterMove, driversAtMove] = [measure(team), team.drivers.size];
  }
  await team.pass(HOUR).then(() => team.rest());
  const afterWeek = measure(team);

  const states = new Map((await list()).map(({ id, state }) => [id, state]));
  expect(team.accepted.size).toBe(7 * 3 + 3 + 4 + STORM);
  const misplaced = [...team.accepted].filter(
    ([id, text]) => states.get(id) !== (/^green/.test(text) ? "filtered" : "done"),
  );
  expect(misplaced).toEqual([]);
  // Those from before the upgrade: one was parked already, and one waited for a session that never came.
  expect((await list({ source: "http" })).map(({ summary, state }) => `${summary}: ${state}`)).toEqual([
    "pushed: done",
    "done: done",
    "queued: parked",
    "parked: parked",
  ]);
  const { events, faults, openPrompts } = await bench.control("status");
  expect({ events, faults, openPrompts }).toMatchObject({
    events: { queued: 0, pushed: 0, seen: 0 },
    faults: [],
    openPrompts: 0,
  });

  const times = (person, text) => team.shown(person).filter((shown) => shown.includes(text)).length;
  const toBob = [...days.map((day) => `question-${day}`), "before-reboot", "before-move"].map((name) => `(${name})`);
  const toAnn = [
    ...["an unsent reply", "(request-1)", "(request-4)", "(request-7)", `A storm: ${STORM} events`],
    ...days.map((day) => `${day % 2 ? "Done" : "Failed"}: "red-${day} `),
    ...['Needs a person: "before-sleep ', 'Failed: "rate-limited ', "reached a rate limit", "api is no longer held up"],
  ];
  expect(toBob.filter((text) => times("bob", text) !== 1)).toEqual([]);
  expect(toAnn.filter((text) => times("ann", text) !== 1)).toEqual([]);
  expect([(await list({ source: "nightly" })).length, times("ann", 'Done: "nightly')]).toEqual([7, 7]);
  expect(bench.told("http:dev")).toEqual(expect.arrayContaining(["an unread reply", "Answered (pushed)"]));
  const commands = claude.commands().map(({ command }) => command.slice("true ".length));
  expect(commands.sort()).toEqual([...days.map((day) => `fix-${day}`), "migrate"]);

  expect(afterWeek.held).toEqual({ ...afterMove.held, processes: 0 });
  const remembered = () => {
    collectGarbage();
    return [...team.drivers.values()].slice(driversAtMove).filter((driver) => driver.deref()).length;
  };
  expect(team.drivers.size - driversAtMove).toBeGreaterThan(10);
  await expect.poll(remembered, { interval: 300, message: "ended processes that are still in memory" }).toBe(0);
  expect(afterWeek.heap - afterMove.heap).toBeLessThan(5 * MIB);

  // A parked event is filtered after keepDays, and deleted after as long again.
  for (let day = 0; day < 70; day++) await bench.pass(DAY).then(() => team.hub.pruneOld());
  await team.rest();
  const later = measure(team);
  expect(later).toMatchObject({ held: afterWeek.held, files: 0 });
  expect(later.pages).toBeLessThan(afterMove.pages);
  // What is left is who has access, where each source stands, each chat's conversation, and the audit log.
  expect(later.rows).toEqual({
    ...{ people: 3, groups: 1, moved_groups: 1, sign_ins: 1, source_access: 1, chat_accounts: 1, away: 1 },
    ...{ source_state: 2, chats: 3, conversations: 3, topics: 3, audit: afterWeek.rows.audit },
  });
});
