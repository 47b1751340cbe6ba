// What a workspace and a snapshot cost, against git by itself. The hub is built into this process.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { median, repeat, timed } from "../harness.mjs";
import { loadSource } from "../load-source.mjs";
import { against, round, show } from "../report.mjs";

const run = promisify(execFile);
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null" };
const git = (cwd, ...args) =>
  run("git", ["-c", "user.name=b", "-c", "user.email=b@b.test", "-c", "gc.auto=0", ...args], { cwd, env });

/** Makes "remote.git" with that many files, and its clone "app". */
async function createRepository(root, size) {
  await git(root, "init", "-q", "--bare", "-b", "main", "remote.git");
  const file = (_, i) => `M 644 inline d${i % 500}/f${i}\ndata <<END\n${`line ${i}\n`.repeat(20)}END\n`;
  const importing = git(join(root, "remote.git"), "fast-import", "--quiet");
  const files = Array.from({ length: size }, file).join("");
  importing.child.stdin.end(`commit refs/heads/main\ncommitter b <b@b.test> 0 +0000\ndata 0\n${files}`);
  await importing;
  await git(root, "clone", "-q", "remote.git", "app");
}

async function measure(code, root, size) {
  await createRepository(root, size);
  const [folder, home] = [
    join(root, "app"),
    { ...code.findHome(join(root, "state")), workspaces: join(root, "cache") },
  ];
  code.createHome(home);
  const hub = code.createHub(home);
  const project = { name: "app", folder, repository: await code.readRepository(folder), copy: [] };
  const uses = { db: hub.db, workspaces: hub.workspaces, now: Date.now };
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  let conversation;
  let workspace;
  const prepare = async () => {
    conversation = randomUUID();
    workspace = await code.prepareWorkspace(uses, { conversation, project });
  };
  const clone = () => git(folder, "fetch", "-q").then(() => git(root, "clone", "-q", "--shared", "app", randomUUID()));
  const compare = async (what, rounds, ours, theirs, before) => {
    const times = await repeat(rounds, async () => {
      await before?.();
      return [await timed(ours), await timed(theirs)];
    });
    const [a, b] = [0, 1].map((i) => median(times.map((pair) => pair[i])));
    show(`${what}, ${round(size)} files`, against(a, b, " ms"));
  };

  stalls.enable();
  show(`The first workspace, which fills the mirror, ${round(size)} files`, `${round(await timed(prepare))} ms`);
  await compare("A new workspace against fetch and clone", size > 1000 ? 3 : 7, prepare, clone);
  // Git reads a file again for as long as it is no older than the index.
  await delay(1100);
  const snapshot = () => hub.changes.record(conversation);
  const status = () => git(workspace.root, "status", "--porcelain");
  await Promise.all([snapshot(), status()]);
  await compare("A snapshot with no edit against git status", 7, snapshot, status);
  const edit = () => appendFileSync(join(workspace.root, "d0/f0"), "more\n");
  await compare("A snapshot of one edit against git status", 7, snapshot, status, edit);
  stalls.disable();
  show(`The hub's longest stall meanwhile, ${round(size)} files`, `${round(stalls.max / 1e6)} ms`);
  await hub.stop();
  hub.db.close();
}

export async function workspaces() {
  const code = await loadSource("hub/hub.ts", "config/home.ts", "git/repository.ts", "hub/workspaces/prepare.ts");
  for (const size of [1000, 50_000]) {
    const root = mkdtempSync(join(tmpdir(), "switchboard-bench-"));
    await measure(code, root, size).finally(() => run("rm", ["-rf", root]));
  }
}
