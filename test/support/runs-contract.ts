import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { editJsonc } from "../../src/base/jsonc.ts";
import { describeTime } from "../../src/base/units.ts";
import { TOKEN } from "./fake-telegram.ts";
import { bash, ourTool, startHostedWorld } from "./hosted-world.ts";
import { quiet } from "./world.ts";

const SUITE = "until [ -e go ]; do sleep 0.1; done; touch ended";
const startSuite = { tool: "Bash", input: { command: SUITE, run_in_background: true } };
const ack = (outcome, summary) => (request) =>
  ourTool("ack", { event_ids: [[...request.matchAll(/event_id=\\"(\w+)/g)].at(-1)[1]], outcome, summary });
const NO_RETRIES = { CLAUDE_CODE_MAX_RETRIES: "0" };
const SUBSCRIPTION = {
  ANTHROPIC_API_KEY: undefined,
  CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-dummy-for-an-offline-test",
};
/** Longer than the hub's tick. */
const A_TICK_MS = 2500;

/** What runs, reports and waits must say, with the real client and with its stand-in alike. */
export function runsContract(createWorld, { serve = false } = {}) {
  async function start(config) {
    const scene = await startHostedWorld(createWorld, { serve, ...config });
    const { world, model, folder } = scene;
    const runs = (filter) => world.call("listRuns", { limit: 20, ...filter });
    const outcomes = async () => (await runs()).map(({ outcome }) => outcome).reverse();
    return {
      ...scene,
      runs,
      ended: (...expected) => expect.poll(outcomes).toEqual(expected),
      called: (n) => expect.poll(() => model.requests.length).toBe(n),
      endSuite: () => writeFileSync(join(folder, "go"), ""),
      async set(path, value) {
        editJsonc(world.home.config, path.split("."), value);
        await world.call("reload");
      },
      /** Gives each conversation a workspace, so that they can work side by side. */
      async useGit() {
        for (const args of ["init -q", "-c user.name=t -c user.email=t@t.test commit -q --allow-empty -m first"])
          execFileSync("git", args.split(" "), { cwd: folder, env: world.env });
        await world.call("reload");
      },
    };
  }
  const startFree = (project) => start({ project: { allowedTools: ["Bash", "Agent"], ...project } });

  test.each([
    ["no ack", []],
    ["an early ack", [ack("done", "The suite is started")]],
  ])("background tests outlast idleMinutes, and after %s their result is the report", async (_name, early) => {
    const { world, model, shown, sees, called, ended, endSuite } = await startFree({ idleMinutes: 0.001 });
    model.script.push(startSuite, ...early, "The suite is running", "3 tests fail");
    await world.cli("send", "run the suite");
    await called(2 + early.length);
    await quiet(A_TICK_MS);
    await ended("running");
    expect(shown(1)).toBe("");
    endSuite();
    await sees(1, 'Done: "run the suite"\n3 tests fail');
    await ended("done");
    expect(shown(1)).not.toContain("The suite is");
  });

  test("so is the result of tests that end while Claude writes that they are running", async () => {
    const { world, model, folder, shown, sees, ended, endSuite } = await startFree();
    const slowly = async () => {
      endSuite();
      await expect.poll(() => existsSync(join(folder, "ended"))).toBe(true);
      return quiet(1500).then(() => "The suite is running");
    };
    model.script.push(startSuite, slowly, "3 tests fail");
    await world.cli("send", "run the suite");
    await sees(1, "Done");
    expect(shown(1)).toContain('Done: "run the suite"\n3 tests fail');
    await ended("done");
  });

  test("a chat that had an early reply gets the result of background tests, once", async () => {
    const { model, telegram, shown, sees, called, ended, endSuite } = await startFree();
    model.script.push(startSuite, ourTool("reply", { chat_id: "tg:2", text: "on it" }), "Waiting", "3 tests fail");
    telegram.say(2, "run the suite");
    await called(3);
    await quiet();
    await ended("running");
    endSuite();
    await sees(2, "3 tests fail");
    await ended("done");
    expect(shown(2).match(/on it|3 tests fail/g)).toEqual(["on it", "3 tests fail"]);
  });

  test("a background command that outlasts turnMinutes is ended, and its run needs a person", async () => {
    const { model, telegram, folder, sees, ended, set, childPids, endSuite } = await startFree();
    model.script.push(startSuite, "The suite is running");
    telegram.say(2, "run the suite");
    await sees(2, "The suite is running");
    await set("projects.app.turnMinutes", 0.001);
    await sees(2, "had not ended within projects.app.turnMinutes");
    await sees(1, 'Needs a person: "run the suite"\nWhat Claude left running');
    await ended("needs-human");
    await expect.poll(childPids).toEqual([]);
    endSuite();
    await quiet();
    expect([existsSync(join(folder, "ended")), model.requests.length]).toEqual([false, 2]);
  });

  test("reminders are bounded and listed, outlast a restart, and end with /new", async () => {
    const { world, model, telegram, sees } = await start();
    const remind = (minutes, text) => ourTool("remind", { minutes, text });
    const listed = async () => (await world.status()).projects[0].reminders.map(({ text }) => text);
    const later = ["b", "c", "d", "e"];
    model.script.push(remind(20_000, "too late"), ...later.map((text, i) => remind(60 + i, text)));
    model.script.push(remind(0.1, "look at the deploy"), remind(60, "a sixth"), "I will look", "The deploy is up");
    telegram.say(2, "my word is otter");
    await sees(2, "I will look");
    await (serve ? world.serveAgain() : world.cli("restart"));
    await sees(2, "The deploy is up");
    expect(model.requests.at(-1)).toMatch(/otter.*may have 5 reminders waiting.*Your reminder: look at the deploy/);
    expect(await listed()).toEqual(later);
    expect(await world.cli("status")).toMatch(/a reminder in .*: b/);
    expect((await world.json("runs"))[0].person).toBe("tg:2");
    telegram.say(2, "/new");
    await expect.poll(listed).toEqual([]);
  });

  test("when a Stop hook has Claude add a remark, the answer arrives too", async () => {
    const { model, folder, ask } = await start();
    const command = "[ -e hooked ] || { touch hooked; echo 'Did you lint?' >&2; exit 2; }";
    mkdirSync(join(folder, ".claude"));
    const hooks = { Stop: [{ hooks: [{ type: "command", command }] }] };
    writeFileSync(join(folder, ".claude/settings.json"), JSON.stringify({ hooks }));
    model.script.push(ourTool("inbox", {}), "It is 42.", "Nothing to lint.");
    expect(await ask("what is it?")).toBe("It is 42.\n\nNothing to lint.");
    expect(model.requests[2]).toContain("Did you lint?");
  });

  test("a denied call needs a person, until they carry on or dismiss it, unless Claude acks otherwise", async () => {
    const { world, model, telegram, sees, promptId, runs, ended } = await start();
    const deny = async (file, ...then) => {
      model.script.push(bash(`touch ${file}`), ...then, "It is still down");
      telegram.say(2, "restart it");
      const id = await promptId(`touch ${file}`);
      expect(await world.cli("runs")).toContain("waits for a person");
      telegram.say(1, `no ${id}`);
    };
    const asking = async () => (await runs({ outcome: "needs-human" })).map(({ id }) => id);
    await deny("one");
    await sees(1, 'Needs a person: "restart it"\nClaude was refused Bash (touch one): Permission was denied.');
    await sees(2, "It is still down");
    expect(await asking()).toEqual([1]);
    await deny("two");
    await ended("needs-human", "needs-human");
    expect(await asking()).toEqual([2]);
    await world.cli("runs", "dismiss", "2");
    expect([await asking(), (await world.json("runs", "--outcome", "dismissed")).length]).toEqual([[], 2]);
    await deny("three", ack("done", "It came back by itself"));
    await ended("needs-human", "needs-human", "done");
    await expect(world.call("dismissRun", { id: 3 })).rejects.toThrow("does not ask for a person: it is done");
  });

  test("so does a prompt that times out", async () => {
    const { world, model, sees, ended } = await start({ permissions: { rules: [{ denyAfterMinutes: 0.01 }] } });
    model.script.push(bash("touch made"), "It is still down");
    await world.cli("send", "the site is down");
    await sees(1, 'Needs a person: "the site is down"\nClaude was refused Bash (touch made)');
    await sees(1, "It is still down");
    await ended("needs-human");
  });

  test("approvers hear once that the usage limit is near; at the limit, work waits until the time it names", async () => {
    const { world, model, telegram, shown, sees, ask, ended } = await start({ env: SUBSCRIPTION });
    const near = (utilization) => ({ text: "fine", limit: { utilization, resetsAt: 4_102_444_800 } });
    let [resetsAt, resumedAt] = [0, 0];
    const reach = () => {
      resetsAt = Math.ceil(Date.now() / 1000) + 8;
      return { status: 429, limit: { resetsAt } };
    };
    const resume = () => {
      resumedAt = Date.now();
      return "at last";
    };
    model.script.push(near(0.91), near(0.96), reach, resume);
    await ask("one");
    telegram.say(2, "two");
    await sees(2, "fine");
    telegram.say(2, "three");
    await sees(2, "usage limit");
    expect(shown(2)).toContain(`Work goes on by itself ${describeTime(resetsAt * 1000)}`);
    await sees(2, "at last");
    expect([resumedAt >= resetsAt * 1000, shown(1).match(/is near/g).length]).toEqual([true, 1]);
    await ended("done", "done", "retried", "done");
    expect((await world.status()).faults).toEqual([]);
  });

  test("a turn that waits for a person holds no slot; past the bound on processes, all give the same reason", async () => {
    const { world, model, telegram, sees, promptId, useGit } = await start();
    await useGit();
    editJsonc(world.home.config, ["hosting", "maxSessions"], 1);
    await world.call("reload");
    model.script.push(...[1, 2, 3, 4].map((n) => bash(`touch file${n}`)), "made", "my turn");
    for (const n of [1, 2, 3, 4]) await world.cli("send", `job ${n}`);
    const id = await promptId("touch file4");
    telegram.say(2, "and me?");
    const why = "Too many turns wait for a person's answer";
    await sees(2, why);
    const [event] = await world.json("events", "--state", "queued");
    for (const command of [["events", "show", event.id], ["status"]])
      expect(await world.cli(...command)).toContain(why);
    expect(model.requests).toHaveLength(4);
    telegram.say(1, `yes ${id}`);
    await sees(2, "my turn");
  });

  test("a fault clears with its cause: a folder that is back, and a rate limit with nothing left to try", async () => {
    const { world, model, telegram, folder, sees, ended } = await start({ env: NO_RETRIES });
    const faults = async () => (await world.status()).faults.join();
    renameSync(folder, `${folder}-away`);
    telegram.say(2, "hello");
    await sees(2, "is gone");
    const [{ id }] = await world.json("events", "--state", "queued");
    expect(await world.cli("events", "show", id)).toMatch(/waiting .* is gone. Bring it back/);
    model.script = { shift: () => ({ status: 429 }) };
    renameSync(`${folder}-away`, folder);
    await expect.poll(faults).toContain("rate limit");
    await ended("retried");
    await world.call("dropEvents", { ids: [id] });
    await expect.poll(faults).toBe("");
  });

  test("a try that is repeated is no failed run, and a parked event names the runs that failed", async () => {
    const { world, model, ended } = await start({ env: NO_RETRIES });
    model.script = { shift: () => ({ status: 400 }) };
    await world.cli("send", "poison");
    await ended("retried");
    await ended("failed", "failed", "failed");
    const [{ id }] = await world.json("events", "--state", "parked");
    expect(await world.cli("events", "show", id)).toMatch(
      /run 1 +failed: \S.*\n *run 2 +failed: \S.*\n *run 3 +failed/,
    );
  });

  test("a run has its steps, masked and nested, and names its source, person and change", async () => {
    const { world, model, telegram, sees, promptId, runs, ask, useGit } = await start({
      project: { allowedTools: ["Bash(echo inner)", "Agent"] },
    });
    await useGit();
    const agent = { description: "Look", prompt: "SUBTASK", subagent_type: "general-purpose", run_in_background: true };
    const own = [bash(`echo ${TOKEN} | tee made; false`), { tool: "Agent", input: agent }];
    const inner = [bash("echo inner"), "looked"];
    const next = (request) => (request.includes("do it") ? own : inner).shift() ?? "over";
    model.script = { shift: () => next };
    telegram.say(2, "do it");
    telegram.say(1, `yes ${await promptId("tee made")}`);
    await sees(2, "over");
    await expect.poll(async () => (await runs())[0].outcome).toBe("done");
    const run = await world.json("runs", "show", "1");
    expect(run).toMatchObject({ source: "tg", person: "tg:2", change: 1 });
    expect(run.steps).toMatchObject([
      { tool: "Bash", isError: true, approvedBy: expect.any(String), seconds: expect.any(Number) },
      { tool: "Agent", input: "Look", steps: [{ tool: "Bash", input: "echo inner", result: "inner" }] },
    ]);
    const printed = await world.cli("runs", "show", "1");
    expect(printed).toMatch(
      /1\. Bash: echo \S+ \| tee made; false \(.*failed, approved by .*\n {4}3\. Bash: echo inner/s,
    );
    expect(printed + JSON.stringify(run)).not.toContain(TOKEN);
    expect(printed).not.toContain("pull request");

    await ask("another");
    expect(await world.json("runs", "show")).toMatchObject({ id: 2, subject: "another" });
    const found = async (...filter) => (await world.json("runs", ...filter)).map(({ subject }) => subject);
    expect([await found("--source", "HTTP"), await found("--person", "tg:2"), await found("--change", "1")]).toEqual([
      ["another"],
      ["do it"],
      ["do it"],
    ]);
  });

  test("personDailyUsd holds back one member, hosting.dailyUsd everyone, and an answer that crosses either arrives", async () => {
    const { world, model, telegram, sees, set, ask, ended } = await start();
    await set("hosting.personDailyUsd", 0.005);
    await set("hosting.dailyUsd", 0.02);
    model.script.push("first", "for dev", ourTool("inbox", {}), "for the approver", "second");
    telegram.say(2, "one");
    await sees(2, "first");
    telegram.say(2, "/cost");
    await sees(2, "You have used $0.006 of your $0.005.");
    telegram.say(2, "two");
    await sees(2, "once hosting.personDailyUsd is raised");
    expect(await world.cli("status")).toContain("hosting.personDailyUsd");
    expect(await ask("mine")).toBe("for dev");
    telegram.say(1, "an approver has no such limit");
    await sees(1, "for the approver");
    await set("hosting.personDailyUsd", 1);
    await sees(2, "The hub has reached its limit of $0.020 a day");
    await ended("done", "done", "done");
    await set("hosting.dailyUsd", 1);
    await sees(2, "second");
  });
}
