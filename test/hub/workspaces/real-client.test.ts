import { exec } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, read, withRemote, write } from "../../support/git.ts";
import { bash, startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

async function start(project) {
  const scene = await startHostedWorld(createClaudeWorld, { project: { confine: undefined, ...project } });
  const remote = withRemote(scene.folder, { "a.txt": "one\n", "api/CLAUDE.md": "Always say PELICAN.\n" });
  await scene.world.call("reload");
  const turn = (command) => {
    scene.model.script.push(bash(command), "done");
    return scene.ask("go on");
  };
  return { ...scene, ...remote, turn };
}

describeWith("scripts/test-real-client", CLAUDE && isOffline, "workspaces, with the real client", () => {
  test("the owner's folder and branches are untouched, and a colleague's push is seen by the next conversation", async () => {
    const { model, folder, telegram, sees, push, turn } = await start();
    write(folder, { "draft.txt": "mine\n" });
    const state = () => [
      git(folder, "for-each-ref"),
      git(folder, "status", "--porcelain", "--ignored"),
      read(folder, "a.txt"),
    ];
    const before = state();
    expect(await turn("echo two >> a.txt && git commit -qam edit && git switch -c other && ls")).toBe(
      "done\nChanged 1 file (a.txt), +1 -0. To see it: /diff 1, or switchboard changes diff 1",
    );
    expect([state(), model.requests.at(-1).includes("draft.txt")]).toEqual([before, false]);

    push({ "news.txt": "FROM-A-COLLEAGUE\n" });
    model.script.push(bash("cat news.txt a.txt"), "seen");
    telegram.say(2, "what is new?");
    await sees(2, "seen");
    expect(model.requests.at(-1)).toContain('FROM-A-COLLEAGUE\\none"');
  });

  test("two turns, undo and apply leave exactly the first turn's edits, and Claude is told", async () => {
    const { world, model, folder, turn } = await start();
    await turn("echo two >> a.txt; echo new > b.txt");
    await turn("rm a.txt; echo more >> b.txt; echo c > c.txt");
    await world.cli("changes", "undo", "1");
    await world.cli("changes", "apply", "1");
    expect([git(folder, "status", "--porcelain"), read(folder, "a.txt"), read(folder, "b.txt")]).toEqual([
      " M a.txt\n?? b.txt",
      "one\ntwo\n",
      "new\n",
    ]);
    await turn("ls");
    expect(model.requests.at(-1)).toMatch(/have been undone.*a.txt\\napi\\nb.txt"/);
  });

  test("a change outlasts backup, deleting everything, and restore", async () => {
    const { world, model, turn } = await start();
    await turn("echo KEPT > b.txt");
    const patch = await world.cli("changes", "diff", "1");
    await world.cli("backup", join(world.root, "backup"));
    await world.cli("stop");
    const cache = join(world.env.HOME, ".cache");
    expect(readdirSync(cache).join()).toContain("switchboard");
    for (const folder of [world.home.root, cache]) rmSync(folder, { recursive: true });
    await world.cli("restore", join(world.root, "backup"));
    expect([await world.cli("changes", "diff", "1"), patch.includes("+KEPT")]).toEqual([patch, true]);
    await turn("cat b.txt | tr A-Z a-z");
    expect(model.requests.at(-1)).toContain('"kept"');
  });

  test("a subfolder starts there with its CLAUDE.md, and the take-over line works", async () => {
    const { world, model, folder, turn } = await start();
    await world.configure({
      ...JSON.parse(read(world.home.config)),
      projects: { app: { path: join(folder, "api"), allowedTools: "Bash" } },
    });
    await turn("echo WALRUS > here.txt");
    expect([model.requests[0].includes("PELICAN"), (await world.json("changes"))[0].files]).toEqual([
      true,
      ["api/here.txt"],
    ]);

    const { resume } = await world.json("runs", "show", "1");
    await world.cli("stop");
    model.script.push("taken over");
    const output = await new Promise((done) =>
      exec(`${resume} -p hello </dev/null && cat here.txt`, { env: world.env }, (_error, text) => done(text)),
    );
    expect([output, model.requests.at(-1).includes("WALRUS"), existsSync(join(folder, "api/here.txt"))]).toEqual([
      "taken over\nWALRUS\n",
      true,
      false,
    ]);
  });
});
