import { describe, expect, test } from "vitest";
import { SECOND } from "../../../src/base/units.ts";
import { edgeSide } from "../../../src/hub/federation/edge.ts";
import { SourceError } from "../../../src/sources/source.ts";
import { startChatBench } from "../../support/chat-bench.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { startBench, texts } from "../../support/in-process.ts";

async function ask(bench, { session }, command) {
  const input = JSON.stringify({ command });
  const request = { requestId: "abcde", toolName: "Bash", description: "", preview: input };
  await bench.hub.db.write((tx) => bench.hub.approvals.prompts.open(tx, session, { key: "k", request, input }));
}
const limit = (bench, id, ...sessions) => bench.control("allow", { source: "c", id, sessions });
const read = (bench, { session }) =>
  bench.hub.db.write((tx) => {
    session.busy = true;
    bench.hub.terminalTurns.receipt(
      tx,
      session,
      bench.hub.lifecycle.events.heldBy(session.id).map(({ id }) => id),
    );
  });

describe("a limit to some sessions", () => {
  test("also holds for what was queued before it", async () => {
    const bench = await startChatBench();
    await bench.say("bob", "early");
    await limit(bench, "bob", "web");
    expect([texts(await bench.join("prod")), texts(await bench.join("web"))]).toEqual([[], ["early"]]);
  });

  test("is not lost on the way to another hub", async () => {
    const bench = await startChatBench();
    const ids = [];
    for (const to of ["prod", undefined, "web"])
      ids.push(await bench.add("x", { only: ["web"], to, forward: "n", chat: "c:bob" }));
    expect(
      edgeSide(bench.hub, "n")
        .toForward(5)
        .map(({ to }) => to),
    ).toEqual(["web"]);
    await bench.sees("bob", "may talk only to: web");
    expect(ids.map(bench.state)).toEqual(["parked", "parked", "queued"]);
  });

  test("keeps an approver from /away, and is a fault if it leaves nobody to hear of stalls", async () => {
    const bench = await startChatBench();
    await limit(bench, "ann", "web");
    await bench.say("ann", "/away");
    expect([bench.hub.away.isOn, bench.hub.faults()]).toEqual([false, [expect.stringContaining("nobody would hear")]]);
  });
});

describe("what is for approvers", () => {
  test("does not reach a group", async () => {
    const bench = await startChatBench();
    await bench.control("allowGroup", { source: "c", id: "g", requireMention: false });
    await ask(bench, await bench.join("app"), "ls");
    await bench.add("x", { lane: "webhook", repository: "github.com/acme/secret" });
    await bench.say("ann", "no abcde a secret reason");
    for (const text of ["yes abcde", "/status"]) await bench.say("ann", text, { group: "g" });
    await bench.sees("g", "You are an approver");
    expect([bench.shown("g")[0], bench.shown("g").join().includes("secret")]).toEqual([
      "Prompt abcde is closed.",
      false,
    ]);
  });

  test("a tool's input is not shown as progress to one whom a rule leaves out", async () => {
    const bench = await startChatBench({ permissions: { rules: [{ input: "*terraform*", people: ["cat"] }] } });
    const app = await bench.join("app", { hooks: "working" });
    await bench.say("ann", "deploy");
    await read(bench, app);
    app.session.activity = { tool: "Bash", input: "terraform apply" };
    await bench.pass(11 * SECOND).then(bench.drained);
    expect(bench.shown("ann")).toEqual(["app is working (11s): Bash"]);
  });
});

describe("a prompt is not lost", () => {
  test("when the platform refuses it", async () => {
    const bench = await startChatBench();
    bench.platform.beforeSend = () => {
      bench.platform.beforeSend = undefined;
      throw new SourceError("400", "give-up");
    };
    await ask(bench, await bench.join("app"), "ls");
    await bench.sees("ann", "Send /prompts");
  });

  test("when its approver loses the session and gets it back before it has gone out", async () => {
    const bench = await startChatBench();
    let isDown = true;
    bench.platform.beforeSend = () => {
      if (isDown) throw new Error("down");
    };
    await ask(bench, await bench.join("app"), "ls");
    for (const name of ["typo", "app"]) await limit(bench, "ann", name).then(() => bench.pass(SECOND));
    isDown = false;
    await bench.sees("ann", "(id abcde)");
  });
});

describe("a thread on a forge", () => {
  const forge = {
    type: "gitea",
    secretEnv: "S",
    mention: "@claude",
    replyTokenEnv: "T",
    apiRoot: "http://127.0.0.1:1",
  };
  const config = { reports: { to: ["c:ann", "forge:#1"] }, sources: { forge } };
  const mention = ({ hub }) =>
    hub.gateway.accept(hub.sources.get("forge"), {
      id: "1",
      sender: { id: "u" },
      group: "1",
      mentioned: true,
      text: "fix it",
    });

  test("gets no reports, and the owner hears when a terminal session leaves it unanswered", async () => {
    const bench = await startChatBench(config);
    const app = await bench.join("app", { hooks: "working" });
    const { id } = await mention(bench);
    await read(bench, app);
    const report = { outcome: "finished", words: "", seen: [id], reminded: [id], probablyJoined: [] };
    await bench.hub.db.write((tx) => bench.hub.terminalTurns.ended(tx, app.session, report));
    await bench.sees("ann", 'Failed: "fix it"');
    expect(bench.hub.reports.defaultTargets()).toEqual(["c:ann"]);
  });

  test("the owner hears when a hosted session leaves it unanswered", async () => {
    const { bench, model } = await startHostedBench({ app: {} }, config);
    model.script.push(" ");
    await mention(bench);
    await bench.sees("ann", 'Failed: "fix it"');
  });
});

test("a chat that another hub forwarded is told of an unanswered message, and the owner is not", async () => {
  const bench = await startBench({ sources: { n: { type: "nats", url: "nats://127.0.0.1:1", subject: "s" } } });
  const app = await bench.join("app", { hooks: "working" });
  const id = await bench.add("fix it", { chat: "n:edge/1" });
  await read(bench, app);
  const report = { outcome: "finished", words: "", seen: [id], reminded: [id], probablyJoined: [] };
  await bench.hub.db.write((tx) => bench.hub.terminalTurns.ended(tx, app.session, report));
  expect([bench.hub.faults(), bench.told("n:edge/1"), bench.told("http:dev")]).toEqual([
    [],
    [expect.stringContaining("finished without answering")],
    [],
  ]);
});

test("what Claude says to a person who joined a webhook's turn is not its report", async () => {
  const { bench, model, held, called } = await startHostedBench({ app: {} }, { reports: { to: ["c:ann", "c:bob"] } });
  await alert(bench, "first", { subject: "s" });
  await bench.sees("ann", "Done");
  const quote = { id: String(1001 + bench.platform.sent.findIndex(({ to }) => to === "ann")) };
  const release = held("for someone else");
  await bench.say("bob", "keep it busy");
  await called(2);
  await Promise.all([bench.say("ann", "and?", { quote }), alert(bench, "second", { subject: "s" })]);
  model.script.push("FOR ANN");
  release();
  await Promise.all([bench.sees("ann", "FOR ANN"), bench.sees("bob", 'Done: "second"')]);
  expect(bench.shown("bob").join()).not.toContain("FOR ANN");
});
