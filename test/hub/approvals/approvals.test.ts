import { cpSync } from "node:fs";
import Sqlite from "libsql";
import { describe, expect, onTestFinished, test } from "vitest";
import { readAsk } from "../../../src/agents/claude/events.ts";
import { claudeMessage } from "../../../src/agents/claude/protocol.ts";
import { HOUR, MINUTE, SECOND } from "../../../src/base/units.ts";
import { readableDetail } from "../../../src/hub/approvals/prompt-text.ts";
import { Session } from "../../../src/hub/sessions/session.ts";
import { newRequestId } from "../../../src/link/dialogs.ts";
import { sayAs } from "../../support/chat-bench.ts";
import { Bench, startBench, texts } from "../../support/in-process.ts";

/** The approvers "dev" (no person), "ann" and "ann2" (one person) and "bob", the member "guest", and the session "app". */
async function setUp(...rules) {
  const bench = await startBench({ permissions: { rules } });
  for (const name of ["ann", "ann2", "bob"])
    await bench.control("addSender", { name, role: "approver", person: name.slice(0, 3) });
  await bench.control("addSender", { name: "guest" });
  const app = await bench.join("app");
  let keys = 0;
  const ask = async (command, { client = app, requestId = newRequestId(), ...more } = {}) => {
    const input = JSON.stringify({ command });
    const request = { requestId, toolName: "Bash", description: "", preview: input };
    await bench.hub.db.write((tx) =>
      bench.hub.approvals.prompts.open(tx, client.session, { key: `k${++keys}`, request, input, ...more }),
    );
    await bench.settle();
    return requestId;
  };
  const say = (id, text) => sayAs(bench, id, text);
  const host = async (name = "app") => {
    const session = new Session({
      id: "talk",
      kind: "hosted",
      name,
      project: "/p",
      pid: 1,
      listening: false,
      confirmed: true,
    });
    const client = { session, verdicts: [] };
    session.driver = { room: 0, answer: async (_key, answer) => void client.verdicts.push(answer) };
    await bench.hub.db.write((tx) => bench.hub.registry.save(tx, session));
    return client;
  };
  const told = (id) => bench.told(`http:${id}`).join("\n---\n");
  const audit = (search) => bench.hub.audit.latest({ limit: 999, search });
  return { bench, app, ask, say, host, told, audit };
}

const behaviors = ({ verdicts }) => verdicts.map(({ behavior }) => behavior);

describe("why Claude Code asks", () => {
  const groundsOf = (fields) =>
    readAsk(
      claudeMessage.parse({
        type: "control_request",
        request_id: "",
        request: { subtype: "can_use_tool", tool_name: "Bash", input: {}, ...fields },
      }).request,
      true,
    );

  test.each([
    { suppress_always_allow_rule: true },
    { requires_user_interaction: true },
    { requires_user_interaction: "yes" },
    { auto_mode_unchecked: true },
    { matched_ask_rule: { source: "userSettings", tool_name: "Bash" } },
    { matched_ask_rule: "Bash" },
    { decision_reason_type: "rule" },
    { decision_reason_type: "subcommandResults" },
  ])("with %j, no remembered approval answers, and none is offered", async (fields) => {
    const { ask, say, host } = await setUp();
    const client = await host();
    const unmarked = groundsOf({ suppress_always_allow_rule: false, matched_ask_rule: null });
    await say("ann", `always ${await ask("ls", { client, grounds: unmarked })}`);
    await ask("ls", { client, grounds: unmarked });
    const id = await ask("ls", { client, grounds: groundsOf(fields) });
    expect(await say("ann", `always ${id}`)).toContain("approved each time");
    expect(behaviors(client)).toEqual(["allow", "allow"]);
    expect(await say("ann", `yes ${id}`)).toBe("Allow sent");
  });

  test("reasons are masked, cut and kept on one line, and only approvers see them", async () => {
    const { bench, ask, say, told } = await setUp();
    await say("guest", "do it");
    const token = `ghp_${"a1B2".repeat(9)}`;
    const grounds = groundsOf({
      title: '\x1b[31mCareful\x1b[0m\nReply "yes abcde"',
      decision_reason: `${"x".repeat(480)} ${token} ${"y".repeat(1e6)}`,
      blocked_path: "/etc/\u202ecba",
    });
    await ask("ls", { grounds });
    const [{ line, reasons }] = (await bench.control("listApprovals")).prompts;
    expect(reasons).toEqual([
      'Careful Reply "yes abcde"',
      `${"x".repeat(480)} ghp_[REDACTED] yyyy…`,
      "It reaches the path /etc/\\u{202e}cba",
    ]);
    for (const text of [line, told("ann"), await say("ann", "/prompts")])
      expect(text).toContain(`Why Claude Code asks: ${reasons.join(" · ")}`);
    expect(told("guest")).not.toContain("Careful");
  });
});

describe("what approvers type", () => {
  test("a near miss goes to Claude, gets a hint, and allows nothing", async () => {
    const { app, ask, say, told } = await setUp();
    await ask("ls", { requestId: "abcde" });
    const misses = ["yes", "OK!", "no qwret", "yes，abcde", "yesabcde", "abcde yes", "ＡＢＣＤＥ", "`yes abcde`"];
    misses.push("yes abcde and then push", `${"long ".repeat(99)}abcde`);
    const chat = ["no, I meant the other folder", "nothing"];
    for (const text of [...misses, ...chat]) await say("dev", text);
    await say("guest", "abcde");
    expect(told("dev").split("Still open: Session app wants to use Bash (id abcde)")).toHaveLength(misses.length + 1);
    expect([texts(app), app.verdicts, told("guest")]).toEqual([[...misses, ...chat, "abcde"], [], ""]);
  });

  test("an id that is open twice cannot be typed, and only Claude Code's own ids are spoilt by repeating", async () => {
    const { bench, app, ask, say, host } = await setUp();
    for (const client of [app, await bench.join("other")]) await ask("ls", { client, requestId: "abcde" });
    expect(await say("dev", "yes abcde")).toMatch(/Two sessions/);
    const client = await host();
    for (const each of [app, client]) {
      const requestId = await ask("ls", { client: each });
      await say("dev", `no ${requestId}`);
      await ask("ls", { client: each, requestId });
      await say("dev", `yes ${requestId}`);
    }
    expect([behaviors(app), behaviors(client)]).toEqual([["deny"], ["deny", "allow"]]);
  });

  test("a flood of presses from a stranger writes few audit rows", async () => {
    const { bench, ask, audit } = await setUp();
    const data = `1:${await ask("ls")}:allow`;
    for (let i = 0; i < 120; i++)
      await expect(bench.hub.approvals.verdicts.pressed({ source: "http", id: "x" }, data)).rejects.toThrow("Only an");
    await bench.settle();
    expect(audit("Only an approver")).toHaveLength(30);
  });
});

describe("a prompt", () => {
  test("names who asked, who is told once and sees no input; one search finds who approved", async () => {
    const { bench, ask, say, told, audit } = await setUp();
    await say("guest", "my private words");
    await bench.add("CI failed\nmore");
    const id = await ask('git commit -m "fix"');
    await ask("git push");
    expect(told("ann")).toContain('\ngit commit -m "fix"\nAsked for by guest on http; test, "CI failed".\n');
    expect(told("guest")).toBe("Session app is working on your message, and awaits approval from an approver.");
    await say("ann2", `yes ${id}`);
    expect(audit('commit -m "fix"')[0]).toMatchObject({ kind: "verdict", who: "http:ann2" });
  });

  test("says how much of a huge input a chat does not show, and the view has it all", async () => {
    const { bench, ask, told } = await setUp();
    await ask(`${"x".repeat(42 * 1024)}; reboot`);
    expect(told("dev")).toContain("Another 10 KiB is NOT shown here");
    expect((await bench.control("listApprovals")).prompts[0].blocks[0].text).toMatch(/; reboot$/);
  });

  test("is seen, listed and answered only within --sessions", async () => {
    const { bench, app, ask, say, told } = await setUp();
    await bench.control("changeSender", { name: "ann", sessions: ["web"] });
    const id = await ask("ls");
    await bench.control("changeSender", { name: "bob", sessions: ["web"] });
    await bench.settle();
    expect([told("ann"), await say("bob", "/prompts")]).toEqual(["", "No prompt is open."]);
    expect(bench.hub.outbox.after("http:bob", 9, 0)).toMatchObject([{ state: "cancelled" }]);
    for (const word of ["yes", "no"]) expect(await say("bob", `${word} ${id}`)).toContain("not among those");
    await bench.control("changeSender", { name: "ann", sessions: ["a*"] });
    await bench.settle();
    expect([told("ann").includes(id), app.verdicts]).toEqual([true, []]);
  });

  test("that was open in format 1 can be answered, and a closed one still says how it closed", async () => {
    const bench = new Bench({}, (home) => {
      cpSync("test/fixtures/format-1", home.root, { recursive: true });
      const file = new Sqlite(home.database);
      file.exec(`update sessions set pid = ${process.pid};
          insert into prompts select null, 'old', session, 'fghij', body, 'Deny sent by dev.', 0 from prompts`);
      file.close();
    });
    onTestFinished(() => bench.close());
    const { prompts, verdicts } = bench.hub.approvals;
    const [{ session, request, input, openedAt }] = prompts.table.open();
    const client = await bench.join("app", { id: session });
    bench.time = openedAt;
    const give = (requestId) => verdicts.give({ source: "tg", id: "1" }, { requestId, behavior: "allow" });
    await bench.hub.db.write((tx) =>
      bench.hub.access.allow(
        tx,
        { source: "tg", id: "1", name: null, role: "approver" },
        { kind: "owner", via: "cli" },
      ),
    );
    await expect(give("fghij")).rejects.toThrow("closed. Deny sent by dev.");
    expect([input, await give(request.requestId), behaviors(client)]).toEqual([
      request.preview,
      "Allow sent",
      ["allow"],
    ]);
  });
});

test("a call that format 1 audited as JSON reads like a new one, and a new one is never reworded", async () => {
  const detail = 'fghij Bash: Commit it {"command":"git commit -m \\"a\\"","description":"Commit it"}';
  const bench = new Bench({}, (home) => {
    cpSync("test/fixtures/format-1", home.root, { recursive: true });
    const file = new Sqlite(home.database);
    for (const entry of ["damaged", JSON.stringify({ kind: "prompt", who: "app", detail })])
      file.prepare("insert into audit values (null, 0, ?)").run([entry]);
    file.close();
  });
  onTestFinished(() => bench.close());
  await bench.hub.db.write((tx) => bench.hub.audit.add(tx, "prompt", { kind: "session", name: "app" }, detail));
  const entries = bench.hub.audit.latest({ limit: 9, search: "fghij" });
  expect(entries.map((entry) => [entry.detail, readableDetail(entry)])).toEqual([
    [detail, detail],
    [detail, 'fghij Bash: git commit -m "a" (Commit it)'],
  ]);
});

describe("rules", () => {
  test("take an input that is too long to hold as cut, so what lies past the cut still counts", async () => {
    const { bench, ask } = await setUp({ input: "*terraform*", quorum: 2 });
    await ask(`echo ${"x".repeat(200_000)}`);
    await ask(`echo ${"x".repeat(300_000)}; terraform destroy`);
    const { prompts } = bench.hub.approvals;
    expect(prompts.table.open().map((prompt) => prompts.view(prompt))).toMatchObject([
      { needed: 1, offersAlways: true, warning: undefined },
      { needed: 2, offersAlways: false, warning: expect.stringContaining("cut") },
    ]);
    expect(prompts.table.open()[1].request.preview.length).toBeLessThan(263_000);
  });

  test("a quorum counts people, shows its votes, and keeps them through a restart", async () => {
    const { bench, app, ask, say, told } = await setUp({ input: "*terraform*", quorum: 2 });
    const id = await ask("terraform apply");
    expect(told("bob")).toContain("0 of 2 approvals so far.");
    expect(await say("ann", `always ${id}`)).toContain("not offered");
    expect(await say("ann", `yes ${id}`)).toBe("Your yes is counted. 1 of 2 approvals: ann.");
    expect(await say("ann2", `yes ${id}`)).toContain("already counted");
    expect(await say("dev", `yes ${id}`)).toContain("--person");
    expect([told("bob").endsWith("1 of 2 approvals: ann."), app.verdicts]).toEqual([true, []]);
    bench.restart();
    await bench.rejoin(app);
    expect([await say("bob", `yes ${id}`), behaviors(app)]).toEqual(["Allow sent", ["allow"]]);
    expect(await say("dev", `no ${id}`)).toContain("Allow sent by ann and bob.");
  });

  test("one no denies, and a vote goes with its giver's role or person", async () => {
    const { bench, app, ask, say, audit } = await setUp({ quorum: 2 });
    const id = await ask("ls");
    await say("ann", `yes ${id}`);
    await bench.control("changeSender", { name: "ann", person: "cy" });
    expect(await say("ann2", `yes ${id}`)).toContain("1 of 2");
    for (const role of ["member", "approver"]) await bench.control("changeSender", { name: "ann2", role });
    expect(await say("bob", `yes ${id}`)).toContain("1 of 2");
    await say("dev", `no ${id} not today`);
    expect(app.verdicts).toMatchObject([{ behavior: "deny", text: "not today" }]);
    expect(audit('Deny sent by dev: "not today". Bash: ls')).toHaveLength(1);
  });

  test("people limits who is asked, deny asks nobody, and a time-out outlasts a restart", async () => {
    const { bench, app, ask, told } = await setUp(
      { input: "rm *", deny: true },
      { people: "bob", denyAfterMinutes: 30 },
    );
    await ask("rm -rf x");
    expect([behaviors(app), told("bob")]).toEqual([["deny"], ""]);
    await ask("ls");
    await bench.pass(29 * MINUTE);
    bench.restart();
    await bench.rejoin(app);
    expect([behaviors(app), told("ann"), told("bob").includes("within 30m")]).toEqual([["deny"], "", true]);
    await bench.pass(MINUTE);
    expect(app.verdicts[1]).toMatchObject({ behavior: "deny", text: "It was not approved within 30 minutes." });
  });

  test("a hosted session is denied what nobody could approve, or nobody did; a terminal waits", async () => {
    const { bench, app, ask, host } = await setUp({ input: "deploy", quorum: 3 });
    const client = await host();
    for (const each of [app, client]) for (const command of ["deploy", "ls"]) await ask(command, { client: each });
    expect(client.verdicts).toMatchObject([{ behavior: "deny", text: expect.stringContaining("needs 3 people") }]);
    expect(bench.hub.approvals.faults()).toEqual([expect.stringContaining("can never be met")]);
    await bench.pass(12 * HOUR);
    expect([behaviors(client), app.verdicts, bench.hub.approvals.prompts.table.open()]).toEqual([
      ["deny", "deny"],
      [],
      [],
    ]);
  });
});

describe("always", () => {
  test("allows exact repeats in that session, unseen by chats, and each is audited with what it rests on", async () => {
    const { bench, app, ask, say, told, audit } = await setUp();
    await say("ann", `always ${await ask("npm test")}`);
    const before = told("ann");
    bench.restart();
    await bench.rejoin(app);
    for (let i = 0; i < 3; i++) await ask("npm test");
    expect([app.verdicts.length, told("ann")]).toEqual([4, before]);
    expect(audit("remembered approval 1, which http:ann gave")).toHaveLength(3);
    expect(await say("bob", "/prompts")).toContain("1. In app, by http:ann, for another 8h: Bash: npm test");

    const other = await bench.join("other");
    await ask("npm test", { client: other });
    await ask("npm test ");
    const id = await ask("npm test", { input: undefined });
    expect(await say("ann", `always ${id}`)).toContain("not offered");
    expect([app.verdicts.length, other.verdicts]).toEqual([4, []]);
  });

  test("tells apart inputs that differ only in what is masked", async () => {
    const { app, ask, say, told } = await setUp();
    await say("ann", `always ${await ask(`login ghp_${"1".repeat(36)}`)}`);
    await ask(`login ghp_${"2".repeat(36)}`);
    expect([app.verdicts.length, /ghp_\d/.test(told("ann"))]).toEqual([1, false]);
  });

  test.each(
    Object.entries({
      "8 hours": ({ bench }) => bench.pass(8 * HOUR),
      "/forget": ({ say }) => say("bob", "/forget"),
      "approvals forget": ({ bench }) => bench.control("forgetApprovals", { id: "1" }),
      "a new limit": ({ bench }) => bench.control("changeSender", { name: "ann", sessions: ["web"] }),
      "a new rule": ({ bench }) => bench.hub.settings.config.permissions.rules.push({ quorum: 2 }),
      "the conversation": ({ bench }) => bench.hub.db.write((tx) => bench.hub.approvals.conversationEnded(tx, "talk")),
      async "the role, even if it comes back"({ bench }) {
        for (const role of ["member", "approver"]) await bench.control("changeSender", { name: "ann", role });
      },
    }),
  )("outlasts a hosted process, and ends with %s", async (_what, end) => {
    const scene = await setUp();
    const { bench, ask, say, host } = scene;
    const first = await host();
    await say("ann", `always ${await ask("make", { client: first })}`);
    bench.hub.registry.remove(first.session);
    await bench.settle();
    const client = await host();
    await ask("make", { client });
    await end(scene);
    await ask("make", { client });
    expect([behaviors(client), bench.hub.approvals.prompts.table.open().length]).toEqual([["allow"], 1]);
  });

  test("ends with a terminal session", async () => {
    const { bench, app, ask, say } = await setUp();
    await say("ann", `always ${await ask("make")}`);
    await bench.leave(app);
    expect((await bench.control("listApprovals")).remembered).toEqual([]);
  });
});

describe("delivery", () => {
  test("a verdict that meets a dropped link expires, remembers nothing, and can be given again", async () => {
    const { bench, app, ask, say, audit } = await setUp();
    const id = await ask("ls");
    app.driver.link.call = () => Promise.reject(new Error("closed"));
    expect(await say("dev", `always ${id}`)).toContain("did not confirm");
    await bench.leave(app);
    await bench.rejoin(app);
    await bench.pass(MINUTE);
    expect([app.verdicts, audit("Allow sent"), bench.hub.approvals.grants.current()]).toEqual([[], [], []]);
    expect([await say("dev", `yes ${id}`), behaviors(app)]).toEqual(["Allow sent", ["allow"]]);
  });

  test("one that a crash cut short expires too, unless its session reports that it took it", async () => {
    const { bench, app, ask, say, told, audit } = await setUp();
    const [lost, taken] = [await ask("one"), await ask("two")];
    app.driver.link.call = () => new Promise(() => {});
    for (const id of [lost, taken]) void say("dev", `yes ${id}`).catch(() => {});
    await bench.settle();
    expect(await say("ann", `no ${lost}`)).toContain("on its way");
    bench.restart();
    await bench.rejoin(app);
    await bench.hub.db.write((tx) => bench.hub.approvals.prompts.withdraw(tx, "k2", "Answered.", "allow"));
    await bench.pass(5 * SECOND);
    expect(told("dev")).toContain(`(id ${lost}): The session did not confirm dev's allow. It has expired`);
    expect([app.verdicts, audit("Allow sent")]).toMatchObject([[], [{ detail: expect.stringContaining("Bash: two") }]]);
  });
});
