import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../../src/base/units.ts";
import { startChatBench } from "../../support/chat-bench.ts";
import { startHostedBench } from "../../support/hosted-bench.ts";
import { startBench, texts } from "../../support/in-process.ts";

const alert = (bench, text = "CI failed", more = {}) =>
  bench.add(text, { lane: "webhook" }, { link: "https://ci.test/1", ...more });

/** A terminal session with the plugin's hooks, as the hub hears of it. */
async function withHooks(bench) {
  const client = await bench.join("app", { hooks: "working", engaged: true });
  const { db, terminalTurns } = bench.hub;
  const setBusy = (busy) => client.driver.update({ ...client.info, busy }, bench.time);
  return Object.assign(client, {
    begin(...ids) {
      setBusy(true);
      return db.write((tx) => terminalTurns.receipt(tx, client.session, ids));
    },
    async end(ids, words, more) {
      const report = {
        outcome: "finished",
        words,
        seen: ids,
        soleEvents: ids,
        probablyJoined: [],
        reminded: [],
        fromTerminal: false,
        ...more,
      };
      await db.write((tx) => terminalTurns.ended(tx, client.session, report));
      setBusy(false);
      await bench.drained();
    },
  });
}

describe("outcomes", () => {
  test.each([
    ["needs-human", false, "loud"],
    ["failed", false, "loud"],
    ["done", false, "none"],
    ["done", true, "silent"],
    ["ignored", true, "none"],
  ])("by default, %s with away %s reaches approvers as: %s", async (outcome, away, how) => {
    const bench = await startChatBench();
    await bench.control("setAway", { away });
    const [client, id] = [await bench.join("app"), await alert(bench)];
    for (const _twice of [1, 2])
      await bench.tool(client, "ack", { event_ids: [id], outcome, summary: "Rotate the key." });
    await bench.drained();
    const text = expect.stringMatching(/: "CI failed"\nRotate the key.\nhttps:\/\/ci.test\/1\napp, run 1$/);
    expect(bench.platform.sent).toMatchObject(how === "none" ? [] : [{ to: "ann", text, silent: how === "silent" }]);
    expect(await bench.control("listRuns", { limit: 9 })).toMatchObject([
      { outcome, summary: "Rotate the key.", subject: "CI failed" },
    ]);
    expect((await bench.control("showEvent", { id })).run).toEqual({ run: 1, outcome, summary: "Rotate the key." });
  });

  test("a route's report names who hears, false silences it, and a target with no access is a fault", async () => {
    const routes = [
      { event: "a", report: ["c:bob", "c:nobody"] },
      { event: "b", report: false },
    ];
    const bench = await startChatBench({ routes });
    const client = await bench.join("app");
    await bench.tool(client, "ack", { event_ids: [await alert(bench, "one", { kind: "a" })] });
    await bench.tool(client, "ack", { event_ids: [await alert(bench, "two", { kind: "b" })], outcome: "failed" });
    await bench.drained();
    expect([bench.shown("ann"), bench.shown("bob")]).toEqual([[], [expect.stringContaining('Done: "one"')]]);
    expect((await bench.control("status")).faults).toEqual([
      expect.stringContaining('Route 1\'s report names "c:nobody"'),
    ]);
  });

  test("the final text is the summary only if those events alone made the turn", async () => {
    const bench = await startChatBench({ routes: [{ report: "c:ann" }] });
    const client = await withHooks(bench);
    const [alone, mixed, withChat] = [
      await alert(bench, "alone"),
      await alert(bench, "mixed"),
      await alert(bench, "with a chat"),
    ];
    await client.begin(alone);
    await client.end([alone], "I could NOT fix CI.");
    await client.begin(mixed);
    await client.end([mixed], "what I did at the terminal", { soleEvents: [] });
    const { id: message } = await bench.say("bob", "hello");
    await client.begin(withChat, message);
    await bench.tool(client, "reply", { chat_id: "c:bob", text: "hi" });
    await client.end([withChat, message], "what bob said");
    expect(bench.shown("ann").map((text) => text.split("\n")[1])).toEqual([
      "I could NOT fix CI.",
      "Claude gave no summary.",
      "Claude gave no summary.",
    ]);
    expect(JSON.stringify(await bench.control("listRuns", { limit: 9 }))).not.toMatch(/at the terminal|what bob said/);
  });

  test("an outcome that waits for the turn's final text is still reported if the hub and the session die first", async () => {
    const bench = await startChatBench();
    const [client, id] = [await withHooks(bench), await alert(bench)];
    await client.begin(id);
    await bench.tool(client, "ack", { event_ids: [id], outcome: "needs-human" });
    await bench.restartWhole();
    await bench.pass(31 * SECOND);
    await bench.sees("ann", 'Needs a person: "CI failed"');
    expect(await bench.control("listRuns", { limit: 9 })).toMatchObject([{ outcome: "needs-human" }]);
  });

  test("quoting a report goes to the session that did the work, and Claude reads the report", async () => {
    const bench = await startChatBench();
    const [api, web] = [await bench.join("api"), await bench.join("web")];
    await bench.tool(web, "ack", {
      event_ids: [await bench.add("broken", { to: "web" })],
      outcome: "failed",
      summary: "No key.",
    });
    await bench.say("ann", "/use api");
    await bench.drained();
    await bench.say("ann", "which key?", { quote: { id: "1001" } });
    expect([texts(api), web.events.at(-1).meta.reply_to_text]).toEqual([[], expect.stringContaining("No key.")]);
  });
});

describe("word when work stops", () => {
  test("a wait that lasts does not hide the next, and more parked events are news again", async () => {
    const bench = await startChatBench();
    const pass = async (ms) => {
      for (const step of [ms, 10 * SECOND]) await bench.pass(step).then(bench.drained);
    };
    for (const to of ["ghost", "api"]) await bench.add("down", { lane: "webhook", to }).then(() => pass(DAY));
    await pass(5 * DAY);
    await pass(DAY);
    expect(
      bench
        .shown("ann")
        .map((text) =>
          /ghost no longer|api no longer|\d events? parked|"ghost"|"api"|ghost|api/.exec(text)[0].replaceAll('"', ""),
        ),
    ).toEqual(["ghost", "api", "1 event parked", "ghost no longer", "2 events parked", "api no longer"]);
  });

  test("a storm that makes many digests is told once", async () => {
    const bench = await startChatBench({ delivery: { window: 2 } });
    await bench.join("app");
    for (let i = 0; i < 20; i++)
      await Promise.all([alert(bench), alert(bench), alert(bench)]).then(() => bench.pass(3 * SECOND));
    await bench.drained();
    expect(bench.shown("ann").filter((text) => text.includes("A storm"))).toHaveLength(1);
  });

  const told = async (bench, ms = 2 * SECOND) => {
    await bench.pass(ms);
    await bench.drained();
    return bench.shown("ann");
  };

  test("a failed turn on a one-way event is told once, and again when it is settled", async () => {
    const bench = await startChatBench();
    const [client, id] = [await withHooks(bench), await alert(bench)];
    await client.begin(id);
    await client.end([id], "rate_limit", { outcome: "failed" });
    await told(bench);
    expect(await told(bench, MINUTE)).toEqual([
      expect.stringMatching(/^Work has stopped.\napp could not work on "CI failed".*rate limit/),
    ]);
    await told(bench, 2 * HOUR);
    await client.begin(id);
    await client.end([id], "rate_limit", { outcome: "failed" });
    await told(bench);
    await bench.tool(client, "ack", { event_ids: [id] });
    expect((await told(bench)).slice(1)).toEqual([expect.stringContaining("is settled")]);
    const log = readFileSync(bench.home.log, "utf8");
    expect(log).toMatch(/could not work on 1 event\. See: switchboard runs".*had failed on is settled\./s);
  });

  test("a project's fault is told once, however long its tries repeat and whatever else comes to wait", async () => {
    const { bench, model, called, asleep } = await startHostedBench(undefined, { reports: { waitMinutes: 0.5 } });
    model.script.push(...Array(9).fill({ status: 529 }));
    await bench.say("bob", "hello");
    for (let tries = 1; tries <= 6; tries++) {
      await called(tries);
      await asleep();
      // The pause triples. Its end is passed in a step of its own.
      const pause = 2 * SECOND * 3 ** (tries - 1);
      for (const part of [0.8, 0.15]) await told(bench, part * pause);
      if (tries < 6) await bench.pass(0.05 * pause + 1);
    }
    await alert(bench);
    expect(await told(bench)).toEqual([
      expect.stringMatching(/^Work has stopped.\nWork in the project app is held up/),
    ]);
  });

  test("a chat that knows of a fault by its own message is told once it concerns more, and no other is told again", async () => {
    const { bench, model, asleep } = await startHostedBench(undefined, { reports: { to: ["c:ann", "c:bob"] } });
    const times = (person) => bench.shown(person).filter((text) => text.startsWith("Work has stopped")).length;
    model.script.push({ status: 529 });
    await bench.say("bob", "hello");
    await bench.sees("bob", "overloaded");
    await asleep();
    await told(bench, 1);
    expect([times("ann"), times("bob")]).toEqual([1, 0]);
    await alert(bench);
    await told(bench, 1);
    expect([times("ann"), times("bob")]).toEqual([1, 1]);
  });

  test("a fault is not taken to be over while the process that met it is still being cleared away", async () => {
    const { bench, model, status } = await startHostedBench();
    let release;
    const cleared = new Promise((resolve) => (release = resolve));
    onTestFinished(release);
    // Only the last snapshot, after the process has gone, is asked for with no check.
    bench.hub.changes.record = async (...given) => given.length === 1 && cleared;
    model.script.push({ status: 400 });
    await alert(bench);
    await bench.until(async () => (await status()).faults).toHaveLength(1);
    await told(bench, SECOND);
    expect(await told(bench, MINUTE)).toEqual([expect.stringContaining("is held up")]);
  });

  test("a session that ends with work open is told only if nothing takes over in 30 s, also across a restart", async () => {
    const bench = await startChatBench();
    const first = await bench.join("app");
    await alert(bench);
    await bench.leave(first);
    expect(await told(bench, 29 * SECOND)).toEqual([]);
    const second = await bench.join("app");
    expect(await told(bench)).toEqual([]);
    await bench.leave(second);
    expect(await told(bench, 30 * SECOND)).toEqual([
      expect.stringContaining('Session app ended with "CI failed" open'),
    ]);
    await bench.restartWhole();
    await bench.join("app");
    expect((await told(bench)).slice(1)).toEqual(["What app left open has been taken over."]);
  });

  test("a deaf session is told", async () => {
    const bench = await startChatBench();
    await withHooks(bench);
    await alert(bench);
    await told(bench, 11 * SECOND);
    expect(await told(bench, 30 * SECOND)).toEqual([expect.stringContaining("does not seem to hear")]);
  });

  test("long waits, parked events and a failing source make one message, to reports.to", async () => {
    const bench = await startChatBench({ reports: { to: "c:bob", waitMinutes: 0.5 } });
    await alert(bench, "old");
    bench.time += 7 * DAY - MINUTE;
    await alert(bench, "new");
    bench.platform.context.fault("It has no network.");
    await told(bench, 31 * SECOND);
    await told(bench, 2 * MINUTE);
    expect(bench.shown("ann")).toEqual([]);
    expect(bench.shown("bob")).toEqual([
      expect.stringMatching(
        /^Work has stopped.\n- 1 event waiting.*No Claude Code session.*\n- 1 event parked.*\n- The source c is failing: It has no network.$/,
      ),
    ]);
  });

  test("a full disk is told around the outbox, and so is its end", async () => {
    const bench = await startChatBench();
    const failing = bench.hub.db.write(() => {
      throw Object.assign(new Error("full"), { code: "SQLITE_FULL" });
    });
    await expect(failing).rejects.toThrow("is full");
    await told(bench);
    await bench.sees("ann", "is full");
    await alert(bench);
    expect((await told(bench)).slice(1)).toEqual(["The hub can store events again."]);
  });

  test("a storm is told to a person, and /status shows approvers what waits", async () => {
    const bench = await startChatBench({ delivery: { window: 2 } });
    for (let i = 0; i < 3; i++) await alert(bench);
    for (const person of ["ann", "bob"]) await bench.say(person, "/status");
    await bench.join("app");
    expect(await told(bench)).toEqual([
      expect.stringContaining("3 waiting: No Claude Code session"),
      expect.stringContaining("A storm: 3 events from test"),
    ]);
    expect(bench.shown("bob")[0]).not.toContain("waiting:");
  });
});

describe("progress", () => {
  test("one message is kept up to date after 10 s, shows inputs only to approvers, and is closed, also after a crash", async () => {
    const bench = await startChatBench();
    const client = await withHooks(bench);
    await client.begin((await bench.say("ann", "work")).id, (await bench.say("bob", "work")).id);
    client.session.activity = { tool: "Bash", input: "npm test" };
    const after = (ms) => bench.pass(ms).then(bench.drained);
    await after(9 * SECOND);
    expect(bench.platform.sent).toEqual([]);
    await after(SECOND);
    expect([bench.shown("ann"), bench.shown("bob")]).toEqual([
      ["app is working (10s): Bash npm test"],
      ["app is working (10s): Bash"],
    ]);
    await after(9 * SECOND);
    const request = { requestId: "abcde", toolName: "Bash", description: "", preview: "ls" };
    await bench.hub.db.write((tx) => bench.hub.approvals.prompts.open(tx, client.session, { key: "k", request }));
    await bench.drained();
    await after(SECOND);
    await bench.restartWhole();
    await after(31 * SECOND);
    await after(SECOND);
    expect(bench.sentTo("bob")[0]).toMatchObject({
      silent: true,
      edits: ["app is working (20s): waiting for approval", "The turn broke off after 51s."],
    });
  });
});

test("a run whose session ends just as the hub looks for abandoned runs has failed, and was not stopped", async () => {
  const bench = await startBench();
  const { hub } = bench;
  const { session, driver } = await bench.join("app", { busy: true });
  const id = await bench.add("job");
  await hub.db.write((tx) => hub.terminalTurns.receipt(tx, session, [id]));
  hub.tick();
  hub.terminals.leave(driver);
  await bench.settle();
  expect(hub.runs.table.lastOn(id)).toMatchObject({ outcome: "retried", summary: expect.stringMatching(/ended/) });
});
