import { describe, expect, test, vi } from "vitest";
import { DAY, SECOND } from "../../../src/base/units.ts";
import { startHostedBench } from "../../support/hosted-bench.ts";
import { ourTool } from "../../support/hosted-world.ts";

// Each call of the model costs $0.006.
const aCall = ourTool("inbox", {});

describe("spending", () => {
  const spent = async ({ status }) => (await status()).projects[0].spentTodayUsd.toFixed(3);

  test("turns that run side by side are stopped once they have spent the day's budget between them", async () => {
    const scene = await startHostedBench({ app: { dailyUsd: 0.01 } });
    const { bench, model, git, held, called, asleep } = scene;
    git("app", "init", "-q");
    git("app", "commit", "-q", "--allow-empty", "-m", "first");
    // Both processes start before either has spent anything.
    const [releases, ids] = [[held(aCall), held(aCall)], []];
    for (const person of ["ann", "bob"]) ids.push((await bench.say(person, "spend")).id);
    await called(2);
    for (const release of releases) {
      held("never");
      release();
    }
    await called(4);
    await bench.pass(SECOND);
    await bench.until(() => spent(scene)).toBe("0.012");
    await bench.pass(SECOND);
    for (const person of ["ann", "bob"]) await bench.sees(person, "projects.app.dailyUsd is raised");
    await asleep();
    expect([ids.map(bench.state), model.requests.length, await spent(scene)]).toEqual([
      ["queued", "queued"],
      4,
      "0.012",
    ]);
  });

  test("a process that is killed takes no cost with it, and its successor's turns are not free", async () => {
    const scene = await startHostedBench();
    const { bench, claude, model, held, called, asleep } = scene;
    model.script.push("first", aCall);
    held("never");
    await bench.say("bob", "one");
    await bench.sees("bob", "first");
    await bench.say("bob", "two");
    await called(3);
    await bench.pass(SECOND);
    await bench.until(() => spent(scene)).toBe("0.012");
    process.kill(claude.starts()[0].pid, "SIGKILL");
    await asleep();
    model.script.push("second");
    await bench.pass(2 * SECOND);
    await bench.sees("bob", "second");
    await bench.say("bob", "/cost");
    await bench.sees("bob", "has cost $0.018, as Claude Code counts it. Today app has used $0.018");
    const runs = await bench.control("listRuns", { limit: 9 });
    expect(runs.map(({ outcome, costUsd }) => `${outcome} ${costUsd.toFixed(3)}`)).toEqual([
      "done 0.006",
      "retried 0.006",
      "done 0.006",
    ]);
  });

  test("a turn that crosses midnight counts on each day for what it spent then", async () => {
    const scene = await startHostedBench();
    const { bench, model, held, called } = scene;
    bench.time = new Date(bench.time).setHours(23, 59, 50);
    model.script.push(aCall);
    const release = held("done");
    await bench.say("bob", "work");
    await called(2);
    await bench.pass(SECOND);
    await bench.until(() => spent(scene)).toBe("0.006");
    await bench.pass(20 * SECOND);
    expect(await spent(scene)).toBe("0.000");
    release();
    await bench.sees("bob", "done");
    expect([await spent(scene), (await bench.control("listRuns", { limit: 1 }))[0].costUsd.toFixed(3)]).toEqual([
      "0.006",
      "0.012",
    ]);
  });

  test("a process that began with little left does not cut a turn short once the limit is raised", async () => {
    const { bench, model } = await startHostedBench({ app: { dailyUsd: 0.01 } });
    await bench.say("bob", "one");
    await bench.sees("bob", "ok");
    await bench.configure(["projects", "app", "dailyUsd"], 1);
    model.script.push(aCall, "whole");
    await bench.say("bob", "two");
    await bench.sees("bob", "whole");
    expect((await bench.control("listRuns", { limit: 9 })).map(({ outcome }) => outcome)).toEqual(["done", "done"]);
  });
});

test("a conversation reads and sends its own attachments with no dialog, and not another's", async () => {
  const { bench, model } = await startHostedBench();
  bench.platform.download = async ({ id }) => Buffer.from(`PICTURE-OF-${id}`);
  const pathOf = (request) => /image_path=\\"([^\\]+)/.exec(request)[1];
  const read = (path) => ({ tool: "Read", input: { file_path: path } });
  const send = (chat, path) => ourTool("reply", { chat_id: chat, text: "", files: [path], event_ids: [] });
  model.script.push(
    (request) => read(pathOf(request)),
    (request) => send("c:ann", pathOf(request)),
    "seen",
  );
  await bench.say("ann", "look", { attachments: [{ id: "ann", kind: "photo" }] });
  await bench.sees("ann", "seen");
  expect([model.requests[1].includes("PICTURE-OF-ann"), bench.sentTo("ann")[0].file]).toEqual([
    true,
    expect.anything(),
  ]);

  const path = pathOf(model.requests[0]);
  model.script.push(send("c:bob", path), read(path));
  await bench.say("bob", "show me hers");
  await bench.sees("bob", "ok");
  expect(model.requests.at(-1)).toMatch(/no recent attachment of this conversation.*Other conversations are kept/);
  expect([model.requests.at(-1).includes("PICTURE-OF"), bench.sentTo("bob").filter(({ file }) => file)]).toEqual([
    false,
    [],
  ]);
});

test.each([
  ["the only project", { app: {} }, "app", "hi"],
  ["another project", { app: {} }, "elsewhere", "[term]\nhi"],
  ["one of two projects", { app: {}, web: {} }, "app", "[term]\nhi"],
])("a reply from a terminal beside %s is labelled only if it needs to be", async (_name, projects, folder, shown) => {
  const { bench, root } = await startHostedBench(projects);
  await bench.tool(await bench.join("term", { project: `${root}/${folder}` }), "reply", {
    chat_id: "c:bob",
    text: "hi",
  });
  await bench.drained();
  expect(bench.shown("bob")).toEqual([shown]);
});

test("with nothing open, a tick asks the database nothing about projects, runs, progress or stalls", async () => {
  const { bench, held, called } = await startHostedBench({ app: { idleMinutes: 3000 } });
  const release = held("done");
  await bench.say("bob", "a long job");
  await called(1);
  await bench.pass(10 * SECOND);
  release();
  await bench.sees("bob", "done");
  await bench.pass(DAY).then(bench.drained);
  const reads = ["get", "all"].map((name) => vi.spyOn(bench.hub.db, name));
  const askedInOneTick = async () => {
    for (const read of reads) read.mockClear();
    await bench.pass(2 * SECOND);
    const asked = reads.flatMap(({ mock }) => mock.calls.map(([sql]) => sql));
    return asked.filter((sql) =>
      /from (runs|run_events|progress|fault_reports|faults|conversations|events|spending)\b/.test(sql),
    );
  };
  // The pruning that follows a start may fall into one tick.
  await bench.until(askedInOneTick).toEqual([]);
});
