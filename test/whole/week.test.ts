import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hasArgument } from "../../src/base/process.ts";
import { DAY, HOUR, KIB, MIB, MINUTE, SECOND } from "../../src/base/units.ts";
import { Failures } from "../support/failures.ts";
import { hasGitea } from "../support/gitea.ts";
import { describeWith } from "../support/needs.ts";
import { LIMITS, Team } from "../support/team.ts";

const SEED = Number(process.env.WEEK_SEED ?? 1);
const STORM = 300;
const PEOPLE = ["ann", "bob", "cy"];
const PICTURE = { attachments: [{ id: "p", kind: "photo" }] };

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

const draws = fc.sample(fc.noBias(fc.nat()), { seed: SEED, numRuns: 1000 });
const pick = (items) => items[draws.pop() % items.length];
const shuffle = (items) =>
  items
    .map((item) => [draws.pop(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

const [GOOD, BAD, WORSE] = ["good", "bad", "worse"].map((edit) => `edit=${edit} publish`);
/** Every week has each of these failures. `ends` is how it must end. */
const STORIES = [
  { turns: [GOOD], verdict: "yes", ends: "green", isFromChat: true },
  { turns: [BAD, GOOD], verdict: "yes", ends: "green" },
  { turns: [BAD, WORSE], verdict: "yes", ends: "needs a person" },
  { turns: [GOOD], verdict: "no", ends: "needs a person" },
  // Nobody answers the card.
  { turns: [GOOD], ends: "needs a person" },
  // Claude never publishes: it forgets to, or it changes nothing.
  { turns: [pick(["edit=good", "outcome=done summary"])], ends: "needs a person" },
  { turns: [GOOD], verdict: "yes", ends: "green" },
];

/** What goes wrong as a run fails. Gitea sends no webhook twice, so polling must find the first two. */
const AT_FAILURE = [
  (team, fail) => team.whileStopped(fail),
  async (team, fail) => {
    team.isDiskFull = true;
    await fail();
    await expect(team.alert("firing", "refused")).rejects.toThrow("is full");
    await expect.poll(() => team.shown("ann").join()).toContain("is full");
    team.isDiskFull = false;
  },
  (team, fail) => team.whileClaudeThinks(fail, () => team.reboot()),
];

/** What goes wrong as a card gets its yes. */
const AT_CARD = [
  (team, answer) => team.reboot().then(answer),
  (team, answer) =>
    team.gitea.whileDown(async () => {
      await answer();
      await team.until("the outage", () => team.shown("ann").join().includes("cannot be pushed now"));
    }),
];

/** What else happens, one on each day. Some take hours. */
const INCIDENTS = [
  async (team) => {
    // The machine reboots while a prompt is open.
    team.isApproving = false;
    await team.alert("firing", "before-reboot run=migrate outcome=done summary");
    await expect.poll(() => team.shown("ann").join()).toContain("true migrate");
    await team.reboot();
    team.isApproving = true;
  },

  async (team) => {
    // The hub moves to another home while Claude works on a message with a picture.
    await team.whileClaudeThinks(
      () => team.say("bob", "before-move PRIVATE-bob", PICTURE),
      () => team.move(),
    );
    const [{ id }] = await team.bench.control("listEvents", { search: "before-move", limit: 1 });
    const { meta } = await team.bench.control("showEvent", { id });
    expect(readFileSync(meta.image_path, "utf8")).toBe("a picture");
  },

  async (team) => {
    await Promise.all(Array.from({ length: STORM }, (_, n) => team.alert("firing", `storm-${n}`)));
    await team.pass(3 * SECOND);
  },

  // The machine sleeps in the middle of a turn.
  (team) =>
    team.whileClaudeThinks(
      () => team.alert("firing", "before-sleep outcome=needs-human"),
      () => team.pass(14 * HOUR),
    ),

  async (team) => {
    // A rate limit outlasts the three attempts that an event has.
    team.intervene = () => ({ status: 429 });
    await team.alert("firing", "rate-limited outcome=failed summary");
    for (let tries = 0; tries < 4; tries++) await team.rest().then(() => team.pass(11 * MINUTE));
    await team.rest();
    team.intervene = () => {};
  },

  // More people write at once than turns may work.
  (team) => Promise.all(PEOPLE.map((person) => team.say(person, `rush-${person} PRIVATE-${person}`))),

  () => {},
];

function planWeek() {
  const stories = shuffle(STORIES).map((story, i) => ({ ...story, name: `pull-${i + 1}`, trouble: {} }));
  const approved = shuffle(stories.filter(({ verdict }) => verdict === "yes"));
  for (const [i, { trouble }] of shuffle(stories).entries()) trouble.atFailure = AT_FAILURE[i];
  for (const [i, { trouble }] of approved.entries()) trouble.atCard = AT_CARD[i];
  return shuffle(INCIDENTS).map((incident, i) => ({
    ...{ day: i + 1, incident, story: stories[i] },
    ...{ asker: pick(PEOPLE), outcome: pick(["done", "failed"]) },
  }));
}

async function playDay(team, failures, { day, incident, story, asker, outcome }, end) {
  const hours = shuffle([
    () => team.say(asker, `question-${day} PRIVATE-${asker}`, PICTURE),
    () => team.alert("resolved", `resolved-${day}`),
    () => team.alert("firing", `alert-${day} run=fix-${day} outcome=${outcome} summary`),
    () => failures.play(story),
    () => incident(team),
  ]);
  while (hours.length > 0 || team.bench.time < end) {
    await hours.shift()?.();
    await team.rest();
    await team.pass(HOUR);
    await team.rest();
  }
}

/** Taken when every session has gone to sleep. */
function measure({ claude, hub, files }) {
  collectGarbage();
  const tables = hub.db.all("select name from sqlite_master where type = 'table' and name not glob 'sqlite_*'");
  return {
    processes: claude.starts().filter(({ pid }) => hasArgument(pid, claude.state)).length,
    workspaces: hub.workspaces.table.select("").filter((row) => existsSync(hub.workspaces.filesOf(row).root)).length,
    heap: process.memoryUsage().heapUsed,
    tables: tables.map(({ name }) => name).filter((name) => hub.db.get(`select 1 from ${name}`)),
    files: files().length,
    bytes: hub.db.get(
      "select (page_count - freelist_count) * page_size as n from pragma_page_count, pragma_freelist_count, pragma_page_size",
    ).n,
  };
}

async function checkWork(team, failures, week) {
  const { bench, claude } = team;
  const list = (filter) => bench.control("listEvents", { limit: 10_000, ...filter });
  for (const story of failures.played)
    expect
      .soft([failures.endOf(story), await failures.stateOnGitea(story)], story.name)
      .toEqual([story.ends, story.ends === "green" ? "success" : "failure"]);
  expect.soft(failures.pushed().sort(), "what was pushed").toEqual(failures.approved.toSorted());
  const commands = claude.commands().flatMap(({ command }) => /^true (.*)/.exec(command)?.[1] ?? []);
  expect.soft(commands.sort()).toEqual([...week.map(({ day }) => `fix-${day}`), "migrate"]);

  const states = new Map((await list()).map(({ id, state }) => [id, state]));
  const isMisplaced = ([id, text]) => states.get(id) !== (/^resolved/.test(text) ? "filtered" : "done");
  expect.soft([...team.accepted].filter(isMisplaced)).toEqual([]);
  // Those from before the upgrade: one was parked already, and one waited for a session that never came.
  expect
    .soft((await list({ source: "http" })).map(({ summary, state }) => `${summary}: ${state}`))
    .toEqual(["pushed: done", "done: done", "queued: parked", "parked: parked"]);
  expect.soft(bench.told("http:dev")).toEqual(expect.arrayContaining(["an unread reply", "Answered (pushed)"]));

  const times = (person, text) => team.shown(person).filter((shown) => shown.includes(text)).length;
  const once = [
    ...week.map(({ day, asker }) => [asker, `(question-${day})`]),
    ...week.map(({ day, outcome }) => ["ann", `${outcome === "done" ? "Done" : "Failed"}: "alert-${day} `]),
    ...PEOPLE.map((person) => [person, `(rush-${person})`]),
    ["bob", "(before-move)"],
    ...[
      ...["an unsent reply", `A storm: ${STORM} events`, 'Done: "before-reboot ', 'Needs a person: "before-sleep '],
      ...['Failed: "rate-limited ', "api is held up", "api is no longer held up", "can store events again"],
    ].map((text) => ["ann", text]),
  ];
  expect
    .soft(
      once.filter(([person, text]) => times(person, text) !== 1),
      "not told once",
    )
    .toEqual([]);
  expect.soft([(await list({ source: "nightly" })).length, times("ann", 'Done: "nightly')]).toEqual([14, 14]);
}

async function checkPrivacy(team, failures) {
  const speakersIn = (text) => PEOPLE.filter((person) => text.includes(`PRIVATE-${person}`));
  const { state } = team.claude;
  const conversations = readdirSync(state).flatMap((name) =>
    /-.*\.json$/.test(name) ? readFileSync(join(state, name), "utf8") : [],
  );
  const parties = conversations.map((text) =>
    [...speakersIn(text), ...(text.includes("orders: ") ? ["CI"] : [])].join(),
  );
  expect.soft(new Set(parties), "who is heard in one conversation").toEqual(new Set(["", "CI", ...PEOPLE]));
  for (const person of PEOPLE) {
    const text = JSON.stringify(team.sent.filter(({ to }) => to === person)).replaceAll("\\", "");
    const answers = [...team.accepted.values()].filter(
      (said) => speakersIn(said).some((each) => each !== person) && !said.includes("publish"),
    );
    expect
      .soft(
        answers.filter((said) => text.includes(said.split(" ")[0])),
        `shown to ${person}`,
      )
      .toEqual([]);
    expect
      .soft(
        speakersIn(text).filter((each) => each !== person),
        `shown to ${person}`,
      )
      .toEqual([]);
  }
  expect.soft(speakersIn(await failures.publicText()), "shown on Gitea").toEqual([]);
}

describeWith("gitea", hasGitea, "a week unattended", () => {
  test(`seed ${SEED} ends every failure, keeps to what was approved and private, and stays in bounds`, {
    timeout: 15 * MINUTE,
  }, async () => {
    const week = planWeek();
    const team = await Team.upgrade();
    const failures = await Failures.start(team, () => pick(["ann", "cy"]));
    const { bench } = team;
    const [start, nights] = [bench.time, []];
    for (const plan of week) {
      await playDay(team, failures, plan, start + plan.day * DAY);
      nights.push(measure(team));
    }
    // The unanswered card has seven days. Only the nightly job runs in them.
    for (let day = 8; day <= 14; day++) {
      await team.pass(start + day * DAY - 6 * HOUR - bench.time).then(() => team.rest());
      await team.pass(6 * HOUR).then(() => team.rest());
    }
    await team.until("the last card's end", async () => (await bench.control("status")).openPrompts === 0);
    await team.rest();
    nights.push(measure(team));

    const most = (key) => Math.max(...nights.map((night) => night[key]));
    const ended = (how) => failures.played.filter((story) => failures.endOf(story) === how).length;
    const counts = {
      ...{ failures: failures.played.length, green: ended("green"), needPerson: ended("needs a person") },
      ...{ ...failures.counts, approved: failures.approved.length, pushed: failures.pushed().length },
      ...{ alertsAndMessages: team.accepted.size, restarts: team.starts - 1, processes: team.claude.starts().length },
      ...{ mostTurns: team.mostTurns, mostWorkspaces: most("workspaces"), mostDatabaseKiB: most("bytes") / KIB },
    };
    process.stderr.write(`The week of seed ${SEED}: ${JSON.stringify(counts)}\n`);

    await checkWork(team, failures, week);
    await checkPrivacy(team, failures);
    expect.soft(await bench.control("status")).toMatchObject({ events: { queued: 0, pushed: 0, seen: 0 }, faults: [] });
    expect.soft(most("processes"), "processes left at night").toBe(0);
    expect.soft(team.mostTurns).toBeLessThanOrEqual(LIMITS.maxSessions);
    expect.soft(most("workspaces")).toBe(LIMITS.maxWorkspaces);
    expect.soft(most("bytes")).toBeLessThan(2 * MIB);
    expect.soft(nights.at(-1).heap - nights[2].heap).toBeLessThan(10 * MIB);
    const remembered = () => {
      collectGarbage();
      return [...team.drivers.values()].filter((driver) => driver.deref()).length;
    };
    expect.soft(team.drivers.size).toBeGreaterThanOrEqual(7);
    await expect.poll(remembered, { interval: 300, message: "ended processes that are still in memory" }).toBe(0);

    // Gitea's clock has not moved, so polling would take its runs for new once the hub has forgotten them.
    await failures.closeAll();
    await team.whileStopped(() => {
      const config = JSON.parse(readFileSync(bench.home.config, "utf8"));
      config.sources.forge.poll = false;
      writeFileSync(bench.home.config, JSON.stringify(config));
    });
    await team.until("the closings", () => team.hub.changes.table.select("where due_at is not null").length === 0);
    // A parked event is filtered after keepDays, and deleted after as long again.
    for (let day = 0; day < 70; day++) await bench.pass(DAY).then(() => team.hub.pruneOld());
    await team.rest();
    const later = measure(team);
    expect.soft(later).toMatchObject({ processes: 0, files: 0 });
    expect.soft(later.bytes).toBeLessThan(nights.at(-1).bytes);
    // What is left is who has access, where each source stands, conversations with their changes, and the audit log.
    expect(later.tables.sort()).toEqual(
      [
        ...["people", "groups", "moved_groups", "sign_ins", "source_access", "chat_accounts", "away"],
        ...["source_state", "chats", "conversations", "topics", "workspaces", "changes", "audit"],
      ].sort(),
    );
  });
});
