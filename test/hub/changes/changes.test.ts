import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, read, write } from "../../support/git.ts";
import { alert } from "../../support/hosted-bench.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";

const line = (lines, id = 1) =>
  `Changed 1 file (a.txt), +${lines} -0. To see it: /diff ${id}, or switchboard changes diff ${id}`;

test("an answer, a reply, a stopped turn and a report end with the change, and only after one", async () => {
  const { bench, model, turn, idle, held, called, act } = await startWorkspaceBench();
  const edit = bash("echo more >> a.txt");
  await turn("echo more >> a.txt");
  await turn("true");
  expect(bench.shown("ann")).toEqual([`answer 1.\n${line(1)}`, "answer 2."]);

  model.script.push(edit, ourTool("reply", { chat_id: "c:ann", text: "replied" }), "end");
  await bench.say("ann", "reply");
  await bench.sees("ann", `replied\n${line(2)}`);
  await idle();
  expect(bench.shown("ann").filter((text) => text.includes(line(2)))).toHaveLength(1);

  const calls = model.requests.length;
  model.script.push(edit);
  held("never");
  await bench.say("ann", "stop me");
  await called(calls + 2);
  expect(await act("undo")).toContain("Claude is working");
  await bench.say("ann", "/stop");
  await bench.sees("ann", line(3));
  await idle();

  const ack = (request) =>
    ourTool("ack", { event_ids: [/event_id=\\"([^\\]+)/.exec(request)[1]], outcome: "needs-human", summary: "Look." });
  model.script.push(edit, ack, "end");
  await alert(bench, "it failed");
  await bench.sees("ann", line(1, 2));
});

test("/diff, /undo, /discard and /restore act on one's own change, and only an approver applies", async () => {
  const { bench, turn, command, changed, folder, model } = await startWorkspaceBench();
  expect(await command("/diff", "bob")).toContain("changed nothing");
  await turn("echo two >> a.txt", "bob");
  await turn("echo deps >> .gitignore; mkdir deps; touch deps/x; seq 2000 > long", "bob");
  expect(await command("/diff", "bob")).toContain("Change 1: 3 files");
  await bench.sees("bob", "That is only its start");
  await command("/undo", "bob");
  expect([await command("/diff", "bob"), await changed()]).toEqual([expect.stringContaining("+two"), ["a.txt"]]);
  await command("/discard", "bob");
  expect([await changed(), await command("/undo", "bob")]).toEqual([[], expect.stringContaining("no edits to undo")]);
  await command("/restore", "bob");
  await command("/restore", "bob");
  expect(await turn("git commit -qam all; git status -s; tail -1 long", "bob")).toBe("2000");
  expect(model.requests.at(-1)).toContain("have been restored");

  await bench.control("allow", { source: "c", id: "eve", role: "member" });
  for (const name of ["diff", "undo", "discard", "restore"])
    expect(await command(`/${name} 1`, "eve")).toContain("You have no change 1");
  expect([await command("/apply", "bob"), read(folder, "a.txt")]).toEqual([expect.stringMatching(/approver/), "one\n"]);
  expect([await command("/apply 1"), read(folder, "a.txt")]).toEqual([
    expect.stringContaining("Applied"),
    "one\ntwo\n",
  ]);
});

test.for(["undo", "discard"])(
  "%s keeps output that only a rule of that turn ignored, and hides no later file",
  async (how) => {
    const { turn, act, changed, sleep } = await startWorkspaceBench();
    const make = "mkdir deps pkg; echo 1 > deps/x; echo 2 > 'pkg/[a] é.log'; touch pkg/old";
    const look = "cat deps/x pkg/*.log; git status -s";
    await turn(`printf 'deps\\n*.log\\n' >> .gitignore; ${make}`);
    await act(how);
    expect([await turn(look), await changed()]).toEqual(["1\n2", []]);
    await sleep();
    expect([await turn(`touch pkg/new; git add -A; ${look}`), await changed()]).toEqual([
      "1\n2\nA  pkg/new",
      ["pkg/new"],
    ]);
    await act("restore");
    expect([await turn("cat deps/x pkg/*.log"), await changed()]).toEqual(["1\n2", [".gitignore", "pkg/old"]]);
    await turn("git checkout HEAD .gitignore");
    expect(await changed()).toEqual(["deps/x", "pkg/[a] é.log", "pkg/old"]);
  },
);

test("apply changes nothing while anything is in the way, and later adds only what is new", async () => {
  const { turn, act, folder, first } = await startWorkspaceBench({ files: { "dir/x": "x\n" } });
  await turn("echo two >> a.txt; echo new > new; rm -r dir; echo file > dir; echo k > .env.x; git add -f .env.x");
  const state = () => [git(folder, "status", "--porcelain", "--ignored", "-uall"), git(folder, "diff", "HEAD")];
  const obstacles = [
    [{ "a.txt": "mine\none\n" }, "in the way: a.txt"],
    [{ new: "mine" }, "in the way: new", () => git(folder, "add", "new")],
    [{ "dir/draft": "mine" }, "in the way: dir/draft"],
    [{ ".env.x": "mine" }, "already exists"],
    // Git finds this one only once it has begun to write.
    [{ "dir/.env": "mine" }, "Git says"],
    [{ "a.txt": "other\n" }, "does not apply", () => commit(folder, {})],
  ];
  for (const [files, why, then] of obstacles) {
    write(folder, files);
    then?.();
    const before = state();
    expect([await act("apply"), state()]).toEqual([expect.stringContaining(why), before]);
    for (const [name, text] of Object.entries(files)) {
      expect(read(folder, name)).toBe(text);
      rmSync(join(folder, name));
    }
    git(folder, "reset", "-q", "--hard", first);
  }
  write(folder, { draft: "mine" });
  expect([await act("apply"), await act("apply")]).toEqual([
    expect.stringContaining("Applied"),
    expect.stringContaining("there already"),
  ]);
  await turn("echo three >> a.txt; rm new");
  await act("apply");
  expect([read(folder, "a.txt"), read(folder, "dir"), read(folder, "draft"), existsSync(join(folder, "new"))]).toEqual([
    "one\ntwo\nthree\n",
    "file\n",
    "mine",
    false,
  ]);
});
