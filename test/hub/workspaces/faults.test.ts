import { once } from "node:events";
import { cpSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DAY } from "../../../src/base/units.ts";
import { git as runGit } from "../../../src/git/run.ts";
import { commit, git, read, withRemote, write } from "../../support/git.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { Bench } from "../../support/in-process.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";
import { tempFolder } from "../../support/world.ts";

const wipe = (...path) => rmSync(join(...path), { recursive: true, force: true });

test("ignored output outlasts idling, and goes with the least recently used workspace", async () => {
  const { bench, turn, sleep, rows, rootOf, status, model } = await startWorkspaceBench({
    hosting: { maxWorkspaces: 1 },
  });
  const states = () => bench.until(() => rows().map(({ state }) => state));
  await turn("mkdir out; head -c 500000 /dev/zero > out/report; echo two >> a.txt");
  await sleep();
  await bench.until(async () => (await status()).projects[0].workspaces.bytes).toBeGreaterThan(500_000);
  expect(await turn("ls out")).toBe("report");
  await turn("true", "bob");
  await states().toEqual(["ready", "ready"]);
  await sleep();
  await bench.until(async () => (await status()).projects[0].workspaces.n).toBe(1);
  await turn("true", "bob");
  await states().toEqual(["absent", "ready"]);
  expect([existsSync(rootOf()), await turn("ls; cat a.txt")]).toEqual([false, "a.txt\none\ntwo"]);
  expect(model.requests.at(-1)).toContain("What git ignores is gone");
});

test("two conversations that end together leave as many workspaces as may stay", async () => {
  const { bench, turn, sleep, rows } = await startWorkspaceBench();
  await turn("true");
  await turn("true", "bob");
  await sleep();
  const { workspaces } = bench.hub;
  // Each trims as it ends, and takes the other to be still in use.
  await Promise.all(rows().map(({ conversation }) => workspaces.trim(1, (other) => other !== conversation)));
  expect(rows().map(({ state }) => state)).toEqual(["absent", "ready"]);
});

test("damage by hand, or by a killed hub, loses no edit", async () => {
  const { bench, turn, sleep, rootOf, rows, folder, changed } = await startWorkspaceBench();
  await turn("echo two >> a.txt");
  const index = join(rootOf(), "../../index");
  const leftAs = (state) => async () => {
    await bench.hub.db.write((tx) => tx.run("update workspaces set state = ?", state));
    wipe(rootOf(), "a.txt");
    await bench.restartWhole();
  };
  const damages = {
    deleted: () => wipe(rootOf()),
    "no .git": () => wipe(rootOf(), ".git"),
    "no cache": () => wipe(bench.home.workspaces),
    "half an index": () => ["", ".lock"].map((end) => writeFileSync(index + end, "half")),
    "half made": leftAs("preparing"),
    "half removed": leftAs("removing"),
    "the owner's repository pruned": () => {
      for (const ref of ["refs/heads/main", "refs/remotes/origin/main"]) git(folder, "update-ref", "-d", ref);
      git(folder, "reflog", "expire", "--expire=now", "--all");
      git(folder, "gc", "-q", "--prune=now");
    },
  };
  for (const [name, damage] of Object.entries(damages)) {
    await sleep();
    await damage();
    const seen = await turn("git diff HEAD | tail -1");
    expect([name, seen, await changed(), rows()[0].history.length]).toEqual([name, "+two", ["a.txt"], 2]);
  }
});

test("with the owner's repository moved, the change can still be read, and applied once it is back", async () => {
  const { turn, folder, patch, act } = await startWorkspaceBench();
  await turn("echo two >> a.txt");
  renameSync(folder, `${folder}.moved`);
  expect([await patch(), await act("apply")]).toEqual([
    expect.stringContaining("+two"),
    expect.stringContaining(folder),
  ]);
  renameSync(`${folder}.moved`, folder);
  expect(await act("apply")).toContain("Applied");
});

test("a snapshot that cannot be written is reported, and taken later", async () => {
  const { bench, turn, changed } = await startWorkspaceBench();
  await turn("true");
  const refs = join(bench.home.snapshots, readdirSync(bench.home.snapshots)[0], "refs/snapshots");
  writeFileSync(refs, "in the way");
  await turn("echo two >> a.txt");
  await bench.sees("ann", "no snapshot of them could be taken. It is tried again. Git says: fatal:");
  wipe(refs);
  await turn("true");
  expect(await changed()).toEqual(["a.txt"]);
});

test("edits made at a terminal outlast their conversation", async () => {
  const { bench, event, sleep, rootOf, changed } = await startWorkspaceBench();
  await event(undefined, "true");
  await sleep();
  await bench.hub.workspaces.idle();
  write(rootOf(), { "by-hand": "x" });
  for (let i = 0; i < 3; i++) await bench.pass(100 * DAY).then(bench.hub.pruneOld);
  await bench.until(changed).toEqual(["by-hand"]);
});

test("a fetch that hangs holds up no other conversation, and one that is refused gives git's words", async () => {
  const waiting = [];
  const server = createServer((_request, response) => waiting.push(response)).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://user:hunter2@127.0.0.1:${server.address().port}/acme/slow.git`;
  const { bench, status, folder } = await startWorkspaceBench({
    arrange: ({ folder }) => void git(folder, "remote", "add", "slow", url),
  });
  const [repository] = bench.hub.projects.all[0].repository.remotes.flatMap(({ key }) => key ?? []);
  await alert(bench, "it failed", { code: { ref: "refs/heads/x" } }, { repository });
  await bench.until(() => waiting.length).toBe(2);
  await bench.say("bob", "hello");
  await bench.sees("bob", "ok");
  for (const response of waiting) response.writeHead(403).end();
  await bench.until(async () => JSON.stringify(await status())).toContain("returned error: 403");
  expect(JSON.stringify(await status())).not.toContain("hunter2");
  await expect(runGit(["ls-remote", url], { cwd: folder, quietMs: 200 })).rejects.toThrow("made no progress");
});

test.for(["", "api"])("a 0.2 worktree's edits are taken over, committed or not: project in '%s'", async (subfolder) => {
  const folder = tempFolder();
  withRemote(folder, { "api/a.txt": "one\n", gone: "x" });
  const worktree = join(folder, ".claude/worktrees/old");
  git(folder, "worktree", "add", "-q", "--lock", "-B", "worktree-old", worktree);
  commit(worktree, { committed: "c\n" });
  write(worktree, { "api/a.txt": "two\n", untracked: "u\n" });
  wipe(worktree, "gone");
  const path = join(folder, subfolder);
  const bench = new Bench({}, (home) => {
    cpSync("test/fixtures/format-2", home.root, { recursive: true });
    writeFileSync(home.config, JSON.stringify({ projects: { site: { path } }, hosting: { command: ["false"] } }));
  });
  onTestFinished(() => bench.hub.stop().then(() => bench.close()));
  const { claudeId } = bench.hub.conversations.get("talk");
  await bench.hub.db.write((tx) => bench.hub.conversations.change(tx, "talk", { folder: path, worktree: "old" }));
  await bench.hub.applySettings();
  await expect
    .poll(() => bench.control("listChanges", { limit: 9 }))
    .toMatchObject([{ state: "open", files: ["api/a.txt", "committed", "gone", "untracked"] }]);
  expect([bench.hub.conversations.get("talk").claudeId, read(worktree, "untracked")]).toEqual([claudeId, "u\n"]);
});

test("a conversation that worked in the owner's folder keeps its history, and is told that it has moved", async () => {
  const { bench, model, root, asleep } = await startHostedBench({ app: { worktree: false } });
  withRemote(join(root, "app"), { a: "a" });
  await bench.say("ann", "remember WALRUS");
  await bench.sees("ann", "ok");
  await bench.configure(["projects", "app", "worktree"], undefined);
  await bench.restartWhole();
  await asleep();
  await bench.say("ann", "again");
  await bench.sees("ann", "has moved from");
  await bench.until(() => model.requests.at(-1)).toMatch(/WALRUS.*You have moved there from/);
});
