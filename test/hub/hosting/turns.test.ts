import { describe, expect, test, vi } from "vitest";
import { DAY, MINUTE, SECOND } from "../../../src/base/units.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";

const ack = (outcome, summary) => (request) =>
  ourTool("ack", { event_ids: [[...request.matchAll(/event_id=\\"(\w+)/g)].at(-1)[1]], outcome, summary });
const quoteOfLast = (bench, to) => ({
  quote: { id: String(1001 + bench.platform.sent.findLastIndex((sent) => sent.to === to)) },
});

describe("no chat's words reach another", () => {
  test("when an approver quotes a report about someone else's message", async () => {
    const { bench, model } = await startHostedBench();
    model.script.push(ack("needs-human", "needs a key"), "I asked for a key", "noted", "done");
    await bench.say("bob", "deploy please");
    await bench.sees("ann", "Needs a person");
    await bench.sees("bob", "I asked for a key");
    await bench.say("ann", "ANNS-SECRET", quoteOfLast(bench, "ann"));
    await bench.sees("ann", "noted");
    await bench.say("bob", "what did she say?");
    await bench.sees("bob", "done");
    expect(model.requests.map((request) => request.includes("ANNS-SECRET"))).toEqual([false, false, true, false]);
  });

  test("when two people quote one alert's report: the first joins its conversation", async () => {
    const { bench, model } = await startHostedBench({ app: {} }, { reports: { to: ["c:ann", "c:bob"] } });
    model.script.push("looked", "to ann", "to bob");
    await alert(bench, "disk full\nDETAIL");
    await Promise.all([bench.sees("ann", "looked"), bench.sees("bob", "looked")]);
    const quotes = ["ann", "bob"].map((id) => quoteOfLast(bench, id));
    await bench.say("ann", "ANNS-SECRET", quotes[0]);
    await bench.sees("ann", "to ann");
    await bench.say("bob", "and me?", quotes[1]);
    await bench.sees("bob", "to bob");
    await bench.sees("bob", "That conversation belongs to another chat.");
    expect([model.requests[1].includes("DETAIL"), /DETAIL|ANNS-SECRET/.test(model.requests[2])]).toEqual([true, false]);
  });

  test("when an alert fires again on a subject whose conversation a chat has joined", async () => {
    const { bench, model } = await startHostedBench({ app: {} }, { reports: { to: ["c:ann", "c:bob"] } });
    model.script.push("looked", "to ann", "looked again");
    await alert(bench, "disk full", { subject: "disk" });
    await bench.sees("ann", "looked");
    await bench.say("ann", "ANNS-SECRET", quoteOfLast(bench, "ann"));
    await bench.sees("ann", "to ann");
    await alert(bench, "disk still full", { subject: "disk" });
    await bench.sees("bob", "looked again");
    expect(model.requests.map((request) => request.includes("ANNS-SECRET"))).toEqual([false, true, false]);
  });

  test("when a webhook's turn may write to an approver, but tries to read their chat", async () => {
    const { bench, model } = await startHostedBench();
    await bench.say("ann", "ANNS-SECRET");
    await bench.sees("ann", "ok");
    model.script.push(
      ourTool("fetch_messages", { chat_id: "c:ann" }),
      ourTool("reply", { chat_id: "c:ann", text: "heads up" }),
    );
    await alert(bench, "an alert");
    await bench.sees("ann", "heads up");
    expect(model.requests.at(-1)).not.toContain("ANNS-SECRET");
  });
});

describe("a chat that quotes a report", () => {
  const TITLE = `app's conversation about "disk full"`;
  async function join({ isInThread = false } = {}) {
    const hosted = await startHostedBench({ app: {}, docs: {} });
    const { bench, model, status } = hosted;
    let turns = 0;
    /** Resolves with the marks that Claude had in mind as it answered. */
    const tell = async (text, more) => {
      const answer = `answer ${++turns}.`;
      model.script.push(answer);
      await bench.say("ann", text, more);
      await bench.sees("ann", answer);
      await bench.until(async () => (await status()).projects.map(({ standing }) => standing)).not.toContain("working");
      return ["DETAIL", "OWN-WORDS"].filter((mark) => model.requests.at(-1).includes(mark));
    };
    await bench.say("ann", "/use docs");
    await tell("OWN-WORDS");
    const own = quoteOfLast(bench, "ann");
    model.script.push("Which disk?");
    await alert(bench, "disk full\nDETAIL", {}, { to: "app" });
    await bench.sees("ann", "Which disk?");
    const { quote } = quoteOfLast(bench, "ann");
    const reply = { quote, thread: isInThread ? quote.id : undefined };
    expect(await tell("the first", reply)).toEqual(["DETAIL"]);
    await bench.sees("ann", `You are now in ${TITLE}.`);
    return { ...hosted, tell, own, reply };
  }

  test("stays in its conversation, with its commands and across a restart, until /leave", async () => {
    const { bench, tell } = await join();
    await bench.restartWhole();
    expect(await tell("and then?")).toEqual(["DETAIL"]);
    for (const command of ["/status", "/cost", "/leave", "/leave"]) await bench.say("ann", command);
    await bench.drained();
    expect(bench.shown("ann").slice(-4)).toEqual([
      expect.stringContaining(`You are in ${TITLE}.`),
      expect.stringContaining("Today app has used"),
      expect.stringContaining(`You are no longer in ${TITLE}.`),
      "You are in your own conversation already.",
    ]);
    expect(await tell("back")).toEqual(["OWN-WORDS"]);
  });

  test("can leave it in a thread whose every message quotes the report", async () => {
    const { bench, tell, reply } = await join({ isInThread: true });
    expect(await tell("and then?", reply)).toEqual(["DETAIL"]);
    await bench.say("ann", "/leave", reply);
    expect(await tell("hello", reply)).toEqual([]);
  });

  test.each([
    ["/new", ({ bench }) => bench.say("ann", "/new"), []],
    ["/use", ({ bench }) => bench.say("ann", "/use docs"), ["OWN-WORDS"]],
    ["a quote of its own conversation", ({ tell, own }) => tell("about this", own), ["OWN-WORDS"]],
    [
      "the conversation's end",
      ({ bench }) => {
        bench.time += 8 * DAY;
        return bench.hub.db.write((tx) => bench.hub.hosting.prune(tx, 0));
      },
      ["OWN-WORDS"],
    ],
  ])("leaves it with %s, and is told", async (_name, leave, marks) => {
    const joined = await join();
    await leave(joined);
    await joined.bench.sees("ann", `You are no longer in ${TITLE}.`);
    expect(await joined.tell("hello")).toEqual(marks);
  });
});

test.each([
  ["person", {}, (bench) => bench.control("remove", { source: "c", id: "bob" })],
  [
    "group",
    { group: "g", thread: "t", addressed: true },
    (bench) => bench.control("removeGroup", { source: "c", id: "g" }),
  ],
])("removing a %s ends its turn, and its message is not run again", async (_what, where, remove) => {
  const { bench, claude, held, called, asleep } = await startHostedBench();
  await bench.control("allowGroup", { source: "c", id: "g", allow: ["bob"], requireMention: false });
  held("never");
  const { id } = await bench.say("bob", "delete everything", where);
  await called(1);
  await remove(bench);
  await asleep();
  await bench.pass(MINUTE);
  expect([bench.state(id), claude.starts().length]).toEqual(["filtered", 1]);
});

test.each(["compact", "digest"])("an event whose sender calls it %s is an event like any other", async (kind) => {
  const { bench, model } = await startHostedBench();
  model.script.push({ status: 429 });
  const id = await alert(bench, "it failed", { kind });
  await bench.until(() => bench.hub.faults().length).toBe(1);
  await bench.until(() => bench.pass(SECOND).then(() => bench.state(id))).toBe("done");
  expect(model.requests.at(-1)).toContain("it failed");
});

describe("nobody is left without a word", () => {
  test.each([
    ["done", ["the answer"]],
    ["ignored", []],
  ])("after Claude acks a message as %s, its sender gets %j", async (outcome, shown) => {
    const { bench, model, called, status } = await startHostedBench();
    model.script.push(ack(outcome), "the answer");
    await bench.say("bob", "a question");
    await called(2);
    await bench.until(async () => (await status()).projects[0].standing).toBe("awake");
    await bench.settle().then(bench.drained);
    expect(bench.shown("bob")).toEqual(shown);
  });

  test("when a turn overruns after an early answer", async () => {
    const { bench, model, held, called } = await startHostedBench({ app: { turnMinutes: 1 } });
    model.script.push(ourTool("reply", { chat_id: "c:bob", text: "on it" }));
    held("never");
    await bench.say("bob", "a long job");
    await called(2);
    await bench.pass(MINUTE);
    await bench.sees("bob", "reached its limit of 1 minute");
    expect(await bench.control("listRuns", { limit: 5 })).toMatchObject([{ outcome: "failed" }]);
  });

  test("when the hub restarts after an early answer", async () => {
    const { bench, model, held, called } = await startHostedBench();
    model.script.push(ourTool("reply", { chat_id: "c:bob", text: "on it" }));
    held("never");
    await bench.say("bob", "a long job");
    await called(2);
    await bench.restartWhole();
    await bench.sees("bob", "app broke off after it had answered");
    expect(await bench.control("listRuns", { limit: 5 })).toMatchObject([{ outcome: "failed" }]);
  });
});

test("an event that comes again after a rate limit says so, if Claude had used a tool on it", async () => {
  const { bench, model } = await startHostedBench({ app: { allowedTools: ["Bash(echo once)"] } });
  model.script.push(bash("echo once"), { status: 429 });
  const id = await alert(bench, "do it once");
  await bench.until(() => bench.pass(SECOND).then(() => bench.state(id))).toBe("done");
  expect(model.requests.at(-1)).toContain('attempt=\\"2');
});

test("a project's trouble ends once nothing is left to try", async () => {
  const { bench, model, asleep } = await startHostedBench();
  model.script.push({ status: 429 });
  const id = await alert(bench, "x");
  await bench.until(() => bench.hub.faults().length).toBe(1);
  await asleep();
  await bench.control("dropEvents", { ids: [id] });
  await bench.pass(DAY);
  expect(bench.hub.faults()).toEqual([]);
});

describe("work that waits for a project", () => {
  test("a stream of webhooks does not keep a person out of the folder", async () => {
    const { bench, model, held, called } = await startHostedBench();
    const release = held("first");
    await alert(bench, "tick", { subject: "s" });
    await called(1);
    await bench.say("ann", "hello?");
    const second = await alert(bench, "tock", { subject: "s" });
    expect(bench.state(second)).toBe("queued");
    release();
    await called(3);
    expect(model.requests[1]).toContain("hello?");
  });

  test("a webhook on which Claude Code fails does not make a person wait for its pause", async () => {
    const { bench, model, asleep } = await startHostedBench();
    model.script.push({ status: 400 }, "for bob");
    await alert(bench, "poison");
    await asleep();
    await bench.say("bob", "hello");
    await bench.sees("bob", "for bob");
    expect(bench.shown("bob")).toEqual(["for bob"]);
  });

  test("a backlog that came slowly is worked through, and is no storm", async () => {
    const { bench, model, held, called } = await startHostedBench({ app: {} }, { delivery: { window: 2 } });
    const release = held("first");
    await bench.say("bob", "a long job");
    await called(1);
    for (const n of [1, 2, 3]) await alert(bench, `review PR ${n}`).then(() => bench.pass(MINUTE));
    release();
    await called(4);
    expect(model.requests.slice(1).map((request) => request.match(/PR \d/g))).toEqual([["PR 1"], ["PR 2"], ["PR 3"]]);
  });

  test("is not read again by commits that do not concern it", async () => {
    const { bench, held, called } = await startHostedBench();
    held("never");
    await bench.say("bob", "a long job");
    await called(1);
    await Promise.all(Array.from({ length: 50 }, (_, i) => bench.add("m", { chat: `http:u${i}` })));
    await bench.settle();
    const find = vi.spyOn(bench.hub.conversations, "find");
    for (let i = 0; i < 20; i++) await alert(bench, "x", {}, { to: "elsewhere" });
    // The hub's own tick plans too, more often on a slow machine. A plan for each commit would make 1,000 calls.
    expect(find.mock.calls.length).toBeLessThan(750);
  });
});

test("a member can /stop their turn after an early answer has settled their message", async () => {
  const { bench, model, held, called } = await startHostedBench();
  model.script.push(ourTool("reply", { chat_id: "c:bob", text: "on it" }));
  held("never");
  await bench.say("bob", "a long job");
  await called(2);
  await bench.say("bob", "/stop");
  await bench.sees("bob", "Stopping app.");
});

test("in a folder that has only just become a repository, Claude has the publish tool", async () => {
  const { bench, model, git } = await startHostedBench();
  git("app", "init", "-q");
  git("app", "commit", "-q", "--allow-empty", "-m", "first");
  model.script.push(ourTool("publish", { title: "Fix it" }), "tried");
  await bench.say("ann", "publish it");
  await bench.sees("ann", "tried");
  expect(model.requests.at(-1)).toContain("There is nothing to publish");
});
