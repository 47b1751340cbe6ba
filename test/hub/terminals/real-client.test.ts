import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { describeWith, works } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";
import { CLI } from "../../support/world.ts";

const ours = (name, input) => ({ tool: `mcp__plugin_switchboard_switchboard__${name}`, input });
const SLOW = { timeout: 180_000 };

async function installed() {
  const scene = await createClaudeWorld();
  await scene.world.cli("init", "--yes");
  await scene.world.sender("dev", "--approver");
  return scene;
}

/** Offline the client registers no channel, so the model pulls the message. */
async function atTerminal(mode = "default") {
  const scene = await installed();
  const terminal = await scene.openTerminal(process.execPath, CLI, "run", "--", "--permission-mode", mode);
  await expect.poll(async () => (await scene.world.status()).sessions).toMatchObject([{ listening: true }]);
  const stream = await scene.world.stream();
  const idIn = async (words) => {
    const pattern = new RegExp(`${words} \\(id (\\w+)\\)\n(?![\\s\\S]*${words} \\(id \\w+\\)\n)`);
    await expect.poll(() => stream.text).toMatch(pattern);
    return pattern.exec(stream.text)[1];
  };
  return { ...scene, terminal, stream, idIn };
}

const isSetUp = Boolean(CLAUDE) && isOffline && works("tmux", "-V");

describeWith("scripts/test-real-client", isSetUp, "the real Claude Code", () => {
  test("validates the plugin, installs it from a clone, connects to it, and leaves the hub alone", SLOW, async () => {
    const { world, claude } = await createClaudeWorld();
    for (const folder of [".", "plugin"])
      expect(await claude("plugin", "validate", "--strict", resolve(folder))).toMatch(/passed/);
    await world.cli("init", "--bare", "--yes");
    expect(await world.cli("init", "--yes")).toContain("Installed the plugin");
    await world.cli("init");
    const { id } = await world.json("send", "waiting");
    const { pid } = (await world.status()).hub;
    expect((await claude("mcp", "list")).match(/^\S*switchboard.*/gm)).toEqual([
      expect.stringMatching(/^plugin:.*Connected/),
    ]);
    expect([(await world.status()).hub.pid, await world.json("events")]).toMatchObject([pid, [{ id, attempts: 0 }]]);

    await world.cli("uninstall", "--purge");
    expect(await claude("mcp", "list")).not.toContain("switchboard");
    expect(readFileSync(join(world.env.HOME, ".claude/settings.json"), "utf8")).not.toMatch(/switchboard/i);
  });

  test("installs the plugin from the packed tarball, with no init", SLOW, async () => {
    const { world, claude } = await createClaudeWorld();
    const tarball = execFileSync("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", world.root], {
      encoding: "utf8",
    }).trim();
    execFileSync("tar", ["xzf", tarball], { cwd: world.root });
    await claude("plugin", "marketplace", "add", join(world.root, "package"));
    await claude("plugin", "install", "switchboard@switchboard");
    expect(await claude("mcp", "list")).toMatch(/plugin:switchboard:switchboard.*Connected/);
  });

  test("under -p, the model pulls and replies with no dialog, and cannot call the hook", SLOW, async () => {
    const { world, model, claude } = await installed();
    const waiting = world.post("what is 2+2?", { path: "/?wait=120" });
    model.script.push(
      ours("inbox"),
      ours("hook", { event: "Stop" }),
      ours("reply", { chat_id: "http:dev", text: "four" }),
      "done",
    );
    await claude("-p", "check the inbox");
    expect((await waiting).reply).toBe("four");
    expect(model.requests.at(-1)).toMatch(/what is 2\+2\?[\s\S]*No such tool/);
  });

  test("drops pushes offline: they are kept, reported as unconfirmed, and reach the next session", SLOW, async () => {
    const { world, model, stream, terminal } = await atTerminal();
    const { id } = await world.post("are you there?");
    await expect.poll(() => stream.text, { timeout: 30_000 }).toContain("has not confirmed");
    expect([await world.stateOf(id), model.requests]).toEqual(["pushed", []]);
    expect(await world.cli("status")).toContain("pushes are not confirmed");
    expect((await (await world.session("other")).nextEvent()).meta).toMatchObject({ event_id: id, attempt: "2" });
    await terminal.close();
  });

  test("is reminded once, and the sender is told when it still does not answer", SLOW, async () => {
    const { world, model, terminal, stream } = await atTerminal();
    await world.post("first");
    model.script.push(
      ours("inbox"),
      "only in the terminal",
      ours("reply", { chat_id: "http:dev", text: "after the reminder" }),
      "done",
    );
    await terminal.type("go");
    await expect.poll(() => stream.text).toContain("after the reminder");
    expect(model.requests[2]).toContain("1 event still open");

    await expect.poll(terminal.screen).toContain("done");
    await world.post("second");
    model.script.push(ours("inbox"), "private words", "more private words");
    await terminal.type("go");
    await expect.poll(() => stream.text).toContain("finished without answering");
    expect(stream.text).not.toContain("private");
  });

  test("takes a question's answer from the phone or the terminal", SLOW, async () => {
    const { world, model, terminal, stream, idIn } = await atTerminal();
    const options = ["Red", "Green", "Blue"].map((label) => ({ label, description: `in ${label}` }));
    const ask = (question, multiSelect) => ({
      tool: "AskUserQuestion",
      input: { questions: [{ question, header: "Colour", multiSelect, options }] },
    });
    await world.cli("send", "paint it");
    model.script.push(ours("inbox"), ask("Which colours?", true), ask("And the trim?", false), "painted");
    await terminal.type("go");
    const id = await idIn("has a question");
    await expect.poll(terminal.screen).toContain("Which colours?");
    expect((await world.post(`answer ${id} 1, 3`)).reply).toBe("Answer sent");
    await expect.poll(() => model.requests[2]).toContain("Red, Blue");

    await expect.poll(() => stream.text).toContain("And the trim?");
    await expect.poll(terminal.screen).toContain("And the trim?");
    // A dialog ignores keys for a moment after it opens.
    await expect.poll(() => terminal.press("2") + stream.text, { interval: 500 }).toContain("Settled at the terminal");
    await expect.poll(terminal.screen).toContain("painted");
  });

  test("takes a plan's approval from the phone", SLOW, async () => {
    const { world, model, terminal, stream, idIn } = await atTerminal("plan");
    await world.cli("send", "plan it");
    const writePlan = (request) => {
      const [path] = /\/[\w/.-]*\/plans\/[\w-]+\.md/.exec(request);
      mkdirSync(join(path, ".."), { recursive: true });
      writeFileSync(path, "# Plan\n1. Rename the widget");
      return { tool: "ExitPlanMode" };
    };
    model.script.push(ours("inbox"), writePlan, "building");
    await terminal.type("go");
    const id = await idIn("wants its plan approved");
    expect(stream.text).toContain("Rename the widget");
    await world.post(`yes ${id}`);
    await expect.poll(() => model.requests[2]).toMatch(/approved your plan/i);
  });

  test("is not reminded, and tells the sender nothing, while a background agent waits on a dialog", SLOW, async () => {
    const { world, model, terminal, stream } = await atTerminal();
    const { id } = await world.post("research it");
    const agent = { tool: "Agent", input: { description: "Make", prompt: "make it", run_in_background: true } };
    const parent = [ours("inbox"), agent, "launched", "at last", ours("reply", { chat_id: "http:dev", text: "found" })];
    const child = [{ tool: "Bash", input: { command: "touch made" } }];
    const next = (messages) => (messages.includes("delegate this") ? parent : child).shift() ?? "done";
    model.script.push(...Array(9).fill(next));
    await terminal.type("delegate this");
    await expect.poll(terminal.screen).toMatch(/Waiting for 1 background agent[\s\S]*proceed/);
    expect([await world.stateOf(id), parent.length]).toEqual(["seen", 2]);
    await expect.poll(() => terminal.press("Enter") + stream.text, { interval: 500 }).toContain("found");
    expect(model.requests.join()).toMatch(/at last[\s\S]*1 event still open/);
    expect(stream.text).not.toContain("without answering");
  });

  test("stops at its next tool call on /stop", SLOW, async () => {
    const { world, model, terminal, stream } = await atTerminal();
    await world.post("long job");
    const stopFirst = async () => {
      await world.post("/stop");
      return { tool: "Bash", input: { command: "echo ran" } };
    };
    model.script.push(ours("inbox"), stopFirst, "carried on");
    await terminal.type("go");
    await expect.poll(terminal.screen).toContain("Stopped by an approver");
    await expect.poll(() => stream.text).toContain("was stopped");
    await terminal.type("once more");
    await expect.poll(() => model.requests.length).toBeGreaterThan(2);
    expect(model.requests[2]).toContain("once more");
  });

  test("after /clear, what it had seen is open again", SLOW, async () => {
    const { world, model, terminal } = await atTerminal();
    const { id } = await world.post("slow one");
    model.script.push(ours("inbox"), () => new Promise(() => {}));
    await terminal.type("go");
    await expect.poll(() => model.requests.length).toBe(2);
    terminal.press("Escape");
    await expect.poll(terminal.screen).toMatch(/interrupted/i);
    await terminal.type("/clear");
    await expect.poll(() => world.stateOf(id)).toBe("queued");
  });
});
