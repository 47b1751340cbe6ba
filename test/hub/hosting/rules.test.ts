import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DAY, MINUTE, SECOND } from "../../../src/base/units.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";
import { texts } from "../../support/in-process.ts";
import { isRunning } from "../../support/world.ts";

describe("routing", () => {
  test("a terminal session comes first; with several projects a chat is asked, and a one-way event waits", async () => {
    const { bench, model, root, claude } = await startHostedBench({ api: {}, web: {} });
    const waiting = await alert(bench, "for nobody in particular");
    await bench.say("bob", "hello");
    await bench.sees("bob", "several projects");
    await bench.say("bob", "/sessions");
    await bench.sees("bob", "api: a project, asleep\nweb: a project, asleep");
    expect([bench.state(waiting), claude.starts()]).toEqual(["queued", []]);
    model.script.push("from web");
    await bench.say("bob", "/use web");
    await bench.sees("bob", "[web]\nfrom web");

    const terminal = await bench.join("web", { project: join(root, "web") });
    await bench.say("bob", "and now?");
    await bench.say("bob", "/new");
    await bench.sees("bob", "web is a terminal session. Type /clear");
    expect(texts(terminal)).toEqual(["for nobody in particular", "and now?"]);
  });

  test("an event finds its project by git remote or by name, and the rest goes to the default", async () => {
    // In place, so that nothing is fetched from that address.
    const { bench, git, status } = await startHostedBench({
      api: { worktree: false },
      web: {},
      docs: { default: true },
    });
    git("api", "init", "-q");
    git("api", "remote", "add", "origin", "git@github.com:acme/api.git");
    await bench.hub.applySettings();
    await alert(bench, "by remote", {}, { repository: "github.com/acme/api" });
    await alert(bench, "by name", {}, { to: "WEB" });
    await alert(bench, "by default");
    await alert(bench, "elsewhere", {}, { repository: "github.com/acme/other" });
    await bench.until(async () => (await status()).events).toMatchObject({ done: 3, queued: 1 });
    const runs = await bench.control("listRuns", { limit: 9 });
    expect(Object.fromEntries(runs.map(({ subject, session }) => [subject, session]))).toEqual({
      "by remote": "api",
      "by name": "web",
      "by default": "docs",
    });
  });

  test("one-way events share a conversation only if they have the same subject", async () => {
    const { bench, model } = await startHostedBench();
    for (const [text, subject] of [
      ["opened", "pr 1"],
      ["unrelated", "pr 2"],
      ["pushed to", "pr 1"],
    ]) {
      const id = await alert(bench, text, { subject });
      await bench.until(() => bench.state(id)).toBe("done");
    }
    expect(model.requests.map((request) => request.match(/opened|unrelated|pushed to/g))).toEqual([
      ["opened"],
      ["unrelated"],
      ["opened", "pushed to"],
    ]);
  });

  test("a conversation's tools reach neither another chat nor its events", async () => {
    const { bench, model } = await startHostedBench();
    const { id } = await bench.say("ann", "my private words");
    await bench.sees("ann", "ok");
    const elsewhere = await alert(bench, "waits for another", {}, { to: "other" });
    model.script.push(
      ourTool("get_event", { event_id: id }),
      ourTool("fetch_messages", { chat_id: "c:ann" }),
      ourTool("reply", { chat_id: "c:ann", text: "posing" }),
      ourTool("ack", { event_ids: [elsewhere] }),
      ourTool("inbox", { take: true }),
      "gave up",
    );
    await bench.say("bob", "snoop");
    await bench.sees("bob", "gave up");
    expect(model.requests.at(-1)).not.toMatch(/private words|waits for another/);
    expect([bench.shown("ann"), bench.state(elsewhere)]).toEqual([["ok"], "queued"]);
  });
});

describe("sharing processes", () => {
  test("one turn runs at a time in a folder; people go before webhooks, and are told that they wait", async () => {
    const { bench, model, held, called } = await startHostedBench(undefined, { hosting: { maxSessions: 1 } });
    const release = held("first");
    await bench.say("ann", "slow");
    await called(1);
    const id = await alert(bench, "an alert");
    await bench.say("bob", "quick");
    await bench.sees("bob", "waits its turn");
    release();
    await bench.until(() => bench.state(id)).toBe("done");
    expect(model.requests.map((request) => /slow|quick|an alert/.exec(request)[0])).toEqual([
      "slow",
      "quick",
      "an alert",
    ]);
  });

  test("past maxSessions another project waits, and then takes an idle process's place", async () => {
    const { bench, claude, held, called } = await startHostedBench(
      { api: {}, web: {} },
      { hosting: { maxSessions: 1 } },
    );
    const release = held("from api");
    await bench.say("ann", "one", { to: "api" });
    await called(1);
    await bench.say("bob", "two", { to: "web" });
    await bench.sees("bob", "The hub may run 1 session at once");
    release();
    await bench.sees("bob", "ok");
    expect(claude.starts().map(({ pid }) => isRunning(pid))).toEqual([false, true]);
  });

  test("a message joins its conversation's running turn, and one answer settles both", async () => {
    const { bench, model, held, called, status } = await startHostedBench();
    const release = held(ourTool("inbox", {}));
    model.script.push("both done");
    await bench.say("bob", "do this");
    await called(1);
    await bench.say("bob", "and that");
    await bench.until(async () => (await status()).events.queued).toBe(0);
    release();
    await bench.sees("bob", "both done");
    expect([bench.shown("bob"), (await status()).events.done]).toEqual([["both done"], 2]);
  });

  test("an idle process ends after idleMinutes, and the next message resumes it", async () => {
    const { bench, claude, model, asleep, status } = await startHostedBench({ app: { idleMinutes: 0.5 } });
    await bench.say("bob", "my word is otter");
    await bench.sees("bob", "ok");
    await bench.pass(29 * SECOND);
    expect((await status()).projects[0].standing).toBe("awake");
    await bench.pass(SECOND);
    await asleep();
    model.script.push("resumed");
    await bench.say("bob", "again");
    await bench.sees("bob", "resumed");
    expect([claude.starts()[1].args.includes("--resume"), model.requests[1].includes("otter")]).toEqual([true, true]);
  });
});

test("a second name for a project's folder is refused with the cause, and the first works on", async () => {
  const { bench, root, status } = await startHostedBench();
  symlinkSync(join(root, "app"), join(root, "link"));
  await bench.configure(["projects", "twin"], { path: join(root, "link") });
  const ids = await Promise.all(["app", "twin"].map((to) => bench.add("hello", { chat: "c:bob", to })));
  await bench.until(() => ids.map(bench.state)).toEqual(["done", "queued"]);
  expect((await status()).faults).toEqual([expect.stringMatching(/twin is not used.*which is the project app/)]);
});

test("a fault in passing events on fails no write, shows in status, and clears", async () => {
  const { bench } = await startHostedBench();
  let isBroken = true;
  bench.hub.lifecycle.onMove.add((_tx, _moves, { type }) => {
    if (isBroken && type === "push") throw new Error("a listener broke");
  });
  const ids = [await alert(bench, "one"), await alert(bench, "two")];
  await bench.until(() => bench.hub.faults()).toEqual([expect.stringContaining("a listener broke")]);
  expect(ids.map(bench.state)).toEqual(["queued", "queued"]);
  isBroken = false;
  await bench.until(() => bench.pass(MINUTE).then(() => ids.map(bench.state))).toEqual(["done", "done"]);
  expect(bench.hub.faults()).toEqual([]);
});

describe("limits", () => {
  test("turnMinutes leaves out waits for a person; past it the event stays queued until the limit is raised", async () => {
    const { bench, model, held, called, status, asleep } = await startHostedBench({ app: { turnMinutes: 1 } });
    model.script.push(bash("true"));
    held("never");
    const { id } = await bench.say("bob", "run away");
    await bench.sees("ann", "wants to use Bash");
    for (let i = 0; i < 3; i++) await bench.pass(MINUTE);
    await bench.say("ann", `yes ${/\(id (\w+)\)/.exec(bench.shown("ann").join())[1]}`);
    await called(2);
    await bench.pass(59 * SECOND);
    expect((await status()).projects[0].standing).toBe("working");
    await bench.pass(SECOND);
    await bench.sees("bob", "Raise projects.app.turnMinutes");
    await asleep();
    await bench.restartWhole();
    await bench.pass(MINUTE);
    expect([bench.state(id), model.requests.length]).toEqual(["queued", 2]);
    await bench.configure(["projects", "app", "turnMinutes"], 5);
    await bench.until(() => bench.state(id)).toBe("done");
  });

  test("the day's spending survives /new and a restart, and starts again at midnight", async () => {
    const { bench, model, held, called, asleep } = await startHostedBench({ app: { dailyUsd: "0.01" } });
    await bench.say("bob", "one");
    await bench.sees("bob", "ok");
    await bench.say("bob", "/new");
    await bench.restartWhole();
    model.script.push("past the limit");
    await bench.say("bob", "two");
    await bench.sees("bob", "past the limit");
    const { id } = await bench.say("bob", "three");
    await bench.sees("bob", "its limit of $0.010 a day");
    await asleep();
    const release = held("done");
    await bench.pass(DAY);
    await called(3);
    expect(bench.hub.faults()).toEqual([]);
    release();
    await bench.until(() => bench.state(id)).toBe("done");
  });

  test.each([
    ["no approver", (bench) => bench.control("allow", { source: "c", id: "ann", role: "member" }), "no approver"],
    ["relay off", (bench) => bench.configure(["permissions"], { relay: false }), "permissions.relay is off"],
  ])("with %s a tool is denied at once, and Claude and the sender are told why", async (_name, change, why) => {
    const { bench, model, root } = await startHostedBench();
    await change(bench);
    model.script.push(bash("touch made"), "could not");
    await bench.say("bob", "make it");
    await bench.sees("bob", "could not");
    expect([bench.shown("bob")[0], model.requests[1]]).toEqual([
      expect.stringContaining(why),
      expect.stringContaining(why),
    ]);
    expect(existsSync(join(root, "app/made"))).toBe(false);
  });

  test("a call that is too long to show is denied at once, and Claude is told to split it", async () => {
    const { bench, model, root } = await startHostedBench();
    model.script.push(bash(`touch made # ${"x".repeat(300_000)}`), "could not");
    await bench.say("bob", "make it");
    await bench.sees("bob", "could not");
    expect([model.requests[1].includes("in smaller steps"), existsSync(join(root, "app/made"))]).toEqual([true, false]);
  });
});

describe("when it goes wrong", () => {
  const playing =
    (faults) =>
    ({ claude }) =>
      claude.set(faults);
  test.each([
    ["not installed", ({ bench }) => bench.configure(["hosting", "command"], "no-such-claude"), "was not found"],
    ["too old", playing({ version: "2.1.335" }), "need Claude Code 2.1.336"],
    ["signed out", playing({ signedOut: true }), "not signed in"],
    [
      "in a team that has not turned channels on",
      playing({ subscriptionType: "Claude Team" }),
      "admins can turn on channelsEnabled",
    ],
    [
      "under managed settings that leave channels unset",
      playing({ policy: { model: "x" } }),
      "admins can turn on channelsEnabled",
    ],
    ["without its folder", ({ root }) => rmSync(join(root, "app"), { recursive: true }), "is gone"],
  ])("%s: the chat and status say so once, and the message loses no attempt", async (_name, breakIt, why) => {
    const scene = await startHostedBench();
    const { bench, claude, model, root, status, asleep } = scene;
    await breakIt(scene);
    const { id } = await bench.say("bob", "hello");
    for (let i = 0; i < 3; i++) {
      await asleep();
      await bench.pass(10 * MINUTE);
    }
    await asleep();
    await bench.drained();
    expect([bench.shown("bob"), (await status()).faults]).toEqual([
      [expect.stringContaining(why)],
      [expect.stringContaining(why)],
    ]);
    expect([bench.state(id), model.requests, bench.shown("ann")[0]]).toEqual([
      "queued",
      [],
      expect.stringContaining(why),
    ]);

    claude.set({ subscriptionType: "team", policy: { channelsEnabled: true } });
    mkdirSync(join(root, "app"), { recursive: true });
    await bench.configure(["hosting", "command"], claude.command);
    await bench.sees("bob", "ok");
    expect([model.requests[0].includes("attempt="), (await status()).faults]).toEqual([false, []]);
  });

  test("a fault, its pause and who was told outlast a restart", async () => {
    const { bench, claude, model, status, asleep } = await startHostedBench();
    model.script.push({ status: 529 }, "at last");
    await bench.say("bob", "hello");
    await bench.sees("bob", "overloaded");
    await asleep();
    await bench.restartWhole();
    await bench.pass(SECOND);
    expect([claude.starts().length, (await status()).faults]).toEqual([1, [expect.stringContaining("overloaded")]]);
    await bench.pass(SECOND);
    await bench.sees("bob", "at last");
    expect(bench.shown("bob")).toHaveLength(2);
  });

  test("a very large line counts as a crash", async () => {
    const { bench, claude, asleep } = await startHostedBench();
    claude.set({ line: 33 * 2 ** 20 });
    const { id } = await bench.say("bob", "hello");
    await bench.sees("bob", "a line of over 32 MiB");
    await asleep();
    expect(bench.hub.lifecycle.events.find(id)).toMatchObject({ state: "queued", attempts: 1 });
  });

  test("what Claude says after the hub has begun to stop it is no answer, and the message comes again", async () => {
    const { bench, claude, model } = await startHostedBench();
    claude.set({ lingerMs: 2000 });
    model.script.push(bash("touch made"), "I could not do it", "second try");
    await bench.say("bob", "make it");
    await bench.sees("ann", "touch made");
    await bench.restartWhole();
    claude.set({ lingerMs: 0 });
    await bench.sees("bob", "second try");
    expect(bench.shown("bob").join()).not.toContain("I could not do it");
  });

  test("an ack after the hub has begun to stop Claude settles nothing, and the alert comes again", async () => {
    const { bench, claude, model } = await startHostedBench();
    claude.set({ lingerMs: 2000 });
    const ack = () => ourTool("ack", { event_ids: [id], outcome: "done", summary: "never made" });
    model.script.push(bash("touch made"), ack);
    const id = await alert(bench, "make it");
    await bench.sees("ann", "touch made");
    await bench.restartWhole();
    claude.set({ lingerMs: 0 });
    await bench.sees("ann", "app, run 2");
    expect(bench.shown("ann").join()).not.toContain("never made");
  });

  test("an answer that met a full disk reaches its chat, before what Claude says later", async () => {
    const { bench, model, called, held, root } = await startHostedBench({ app: { allowedTools: "Bash" } });
    const command = "until [ -e go ]; do sleep 0.05; done";
    model.script.push({ tool: "Bash", input: { command, run_in_background: true } });
    const answer = held("It is 42");
    model.script.push("The job has ended");
    await bench.say("bob", "start the job, and what is 6 times 7?");
    await called(2);
    const disk = { isFull: true, refused: 0 };
    bench.hub.db.beforeCommit(() => {
      if (disk.isFull && ++disk.refused) throw Object.assign(new Error("disk is full"), { code: "SQLITE_FULL" });
    });
    answer();
    await bench.until(() => disk.refused).toBeGreaterThan(0);
    disk.isFull = false;
    writeFileSync(join(root, "app", "go"), "");
    await bench.sees("bob", "The job has ended");
    expect(
      bench
        .shown("bob")
        .join()
        .match(/It is 42|The job has ended/g),
    ).toEqual(["It is 42", "The job has ended"]);
  });

  test("a program that cannot be started leaves no session behind", async () => {
    const { bench } = await startHostedBench(undefined, { hosting: { command: "no-such-claude" } });
    await bench.say("bob", "hello");
    await bench.sees("bob", "was not found");
    await bench.until(() => bench.hub.registry.all).toEqual([]);
  });

  test("a crash in a loop backs off, and then parks the event", async () => {
    const why = "exit code 134: out of memory";
    const { bench, claude, status, asleep } = await startHostedBench();
    claude.set({ crash: true });
    const { id } = await bench.say("bob", "hello");
    for (const [i, pause] of [2, 6, 18].entries()) {
      await asleep();
      await bench.pass(pause * SECOND - 1);
      expect([claude.starts().length, (await status()).faults[0]]).toEqual([i + 1, expect.stringContaining(why)]);
      await bench.pass(1);
    }
    await bench.sees("bob", "Parked");
    expect([bench.state(id), bench.shown("bob")[0]]).toEqual(["parked", expect.stringContaining(why)]);
  });

  test("a line that is not JSON is skipped, and the chat and status say so", async () => {
    const { bench, claude, status } = await startHostedBench();
    claude.set({ line: 10 });
    await bench.say("bob", "hello");
    await bench.sees("bob", "ok");
    expect([bench.shown("bob")[0], (await status()).projects[0].remark]).toEqual(
      Array(2).fill(expect.stringContaining("not JSON")),
    );
  });

  test("a conversation that cannot be resumed starts anew, and says so", async () => {
    const { bench, claude, model } = await startHostedBench();
    await bench.say("bob", "hello");
    await bench.sees("bob", "ok");
    await bench.restartWhole();
    const { args } = claude.starts()[0];
    rmSync(join(claude.state, `${args[args.indexOf("--session-id") + 1]}.json`));
    model.script.push("anew");
    await bench.say("bob", "again");
    await bench.sees("bob", "anew");
    expect(bench.shown("bob")).toEqual(["ok", expect.stringContaining("could not resume"), "anew"]);
  });

  test.each([
    [{ path: "relative" }, "give its path in full"],
    [{ path: "/a", permissionMode: "yolo" }, "give one of: default, acceptEdits"],
    [{ path: "/a", dailyUsd: "$5" }, "give a number"],
  ])("the project %j is a fault that names the fix", async (project, fix) => {
    const { bench, status } = await startHostedBench({});
    writeFileSync(bench.home.config, JSON.stringify({ projects: { app: project } }));
    await bench.hub.settings.reload();
    expect((await status()).faults).toEqual([expect.stringContaining(fix)]);
  });
});
