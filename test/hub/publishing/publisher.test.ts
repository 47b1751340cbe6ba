import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { git, withRemote } from "../../support/git.ts";
import { bash, startHostedWorld } from "../../support/hosted-world.ts";
import { createStandInWorld } from "../../support/stand-in.ts";
import { tempFolder } from "../../support/world.ts";
import { startFakeForge, TOKEN } from "./fake-forge.ts";
import { EDIT, PUBLISH, startWithForge } from "./scene.ts";

test("two yeses at once push once, and the hub follows the pull request to its merge", async () => {
  const { bench, forge, propose, cardId, later, state } = await startWithForge();
  await bench.control("allow", { source: "c", id: "cy", role: "approver" });
  await propose(EDIT);
  await Promise.all(["ann", "cy"].map((who) => bench.say(who, `yes ${cardId()}`)));
  await bench.sees("bob", "/alice/app/pulls/1");
  forge.ci = ["failure"];
  await bench.until(() => bench.pass(10_000).then(() => bench.hub.changes.find(1).proposal.ci)).toBe("failed");
  forge.ci = ["success"];
  await later("CI passed on change 1");
  Object.assign(forge.pulls[0], { state: "closed", merged_at: "2030-01-01" });
  await later("Pull request 1 was merged");
  expect([forge.pushes, forge.pulls.length, await state()]).toEqual([1, 1, "merged"]);
  expect(bench.shown("ann").filter((text) => /Published|CI passed/.test(text))).toHaveLength(2);
});

test("a webhook that comes just as its pull request is found merged does not have it followed for ever", async () => {
  const { bench, forge, propose, yes, later } = await startWithForge();
  await propose(EDIT);
  await yes("/alice/app/pulls/1");
  const { db, changes, publishing } = bench.hub;
  const webhook = { kind: "pull_request.closed", code: { commit: changes.find(1).commitId } };
  const write = db.write.bind(db);
  // Each write has a webhook close behind it, which has read what was there before.
  const spy = vi.spyOn(db, "write").mockImplementation(function writeWithWebhook(job) {
    const written = write(job);
    spy.mockImplementation(write);
    void publishing.screen(webhook);
    spy.mockImplementation(writeWithWebhook);
    return written;
  });
  Object.assign(forge.pulls[0], { state: "closed", merged_at: "2030-01-01" });
  await later("Pull request 1 was merged");
  spy.mockRestore();
  expect(changes.find(1)).toMatchObject({ state: "merged", dueAt: undefined });
});

test("the log has a line for each process, run and step of publishing, and nobody's words", async () => {
  const { bench, forge, propose, yes, later } = await startWithForge();
  await propose(EDIT);
  forge.fault = () => 503;
  await yes("cannot be pushed now");
  forge.fault = () => undefined;
  await later("Published change 1");
  Object.assign(forge.pulls[0], { state: "closed", merged_at: "2030-01-01" });
  await later("Pull request 1 was merged");
  await bench.hub.hosting.stop();
  const log = readFileSync(bench.home.log, "utf8");
  const lines = log
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).msg);
  expect(lines.filter((line) => !line.startsWith("Claude Code"))).toEqual([
    "Change 1 waits for approval to be published.",
    "Run 1 ended: done.",
    expect.stringContaining("Change 1 cannot be pushed now."),
    expect.stringMatching(/^Change 1 was published to http.*\/pulls\/1$/),
    "Pull request 1, of change 1, was merged.",
  ]);
  expect(log).toMatch(/Claude Code started, with pid (\d+)\..*Claude Code ended, with pid \1\./s);
  expect(log).not.toMatch(new RegExp(`fix it|fix.the.count|proposed 1|${TOKEN}`, "i"));
});

test("a yes waits out a forge that is down, and a token that lacks a right is named", async () => {
  const { bench, forge, propose, yes, later, act, state, branches } = await startWithForge();
  await propose(EDIT);
  forge.fault = () => 503;
  await yes("Change 1 cannot be pushed now. It is tried again");
  forge.fault = (request) => request.includes("git-receive-pack") && 403;
  await later("that the token or your git credentials may push");
  expect([await state(), branches()]).toEqual(["open", ""]);

  forge.fault = (request) => request.startsWith("POST /api") && 403;
  expect(await act("publish")).toMatch(/is on the branch.*the token may open pull requests in alice\/app/);
  forge.fault = () => undefined;
  await later("Published change 1");
  expect([forge.pushes, forge.pulls.map(({ title }) => title)]).toEqual([1, ["WIP: Fix the count"]]);
  expect(bench.shown("ann").join()).not.toContain(TOKEN);
});

test("a push that was given up on, though it arrived, is finished by publishing again", async () => {
  const { bench, forge, propose, yes, act } = await startWithForge();
  await propose(EDIT);
  forge.losesAnswer = true;
  await yes("was not published, and is kept");
  await bench.pass(2000);
  expect(await act("publish")).toContain("/pulls/1");
  expect(forge.pushes).toBe(1);
});

test("nothing is pushed to a pull request that was closed meanwhile, and the change can go to a new one", async () => {
  const { forge, propose, yes, act } = await startWithForge();
  await propose(EDIT);
  await yes("/pulls/1");
  await propose("echo b > b.txt");
  // So Gitea names the head once its branch is deleted.
  Object.assign(forge.pulls[0], { state: "closed", head: "refs/pull/1/head" });
  await yes("Pull request 1 has been closed meanwhile");
  expect(forge.pushes).toBe(1);
  expect(await act("publish", 2)).toContain("/pulls/2");
});

test("only reports of the hub's own push are kept from Claude", async () => {
  const { bench, remote, propose, yes, branches } = await startWithForge();
  await propose(EDIT);
  await yes("/pulls/1");
  const commit = git(remote, "rev-parse", branches());
  const isKept = async (kind, branch, pullRequest) =>
    Boolean((await bench.hub.publishing.screen({ kind, branch, code: { commit, pullRequest } })).filtered);
  for (const kind of ["pull_request.opened", "pull_request.synchronized", "merge_request.update"])
    expect(await isKept(kind, undefined, 1), kind).toBe(true);
  for (const kind of ["pull_request.labeled", "pull_request.reopened", "pull_request.closed", "merge_request.merge"])
    expect(await isKept(kind, undefined, 1), kind).toBe(false);
  expect([await isKept("push", branches()), await isKept("push", "main")]).toEqual([true, false]);
});

test("a hub that is killed between the push and the pull request finishes both once", { timeout: 60_000 }, async () => {
  const folder = tempFolder();
  const forge = await startFakeForge(withRemote(folder, { "a.txt": "one\n" }).remote);
  git(folder, "remote", "set-url", "origin", forge.url);
  const { world, model, telegram, promptId, sees } = await startHostedWorld(createStandInWorld, {
    project: { path: folder, allowedTools: "Bash" },
    sources: { forge: forge.source },
    secrets: { S: "the-webhook-secret", T: TOKEN },
  });
  const opening = new Promise((reached) => {
    forge.fault = (request) => request.startsWith("POST /api") && new Promise(reached.bind(null, true));
  });
  model.script.push(bash(EDIT), PUBLISH, "proposed.");
  telegram.say(1, "fix it");
  await sees(1, "proposed.");
  telegram.say(1, `yes ${await promptId("+two")}`);
  await opening;
  await world.killHub();
  forge.fault = () => undefined;
  await world.startHub();
  await sees(1, "/alice/app/pulls/1");
  expect([forge.pushes, forge.pulls.length]).toEqual([1, 1]);
  expect(await world.cli("runs", "show", "1")).toMatch(/^pull request +http\S+\/alice\/app\/pulls\/1$/m);
});

test("a failure past followUps still reaches Claude if a person has spoken since the push", async () => {
  const { bench, remote, propose, yes, turn, branches } = await startWithForge({ followUps: 0 });
  await propose(EDIT);
  await yes("/pulls/1");
  const failure = { kind: "workflow_run.completed.failure", code: { commit: git(remote, "rev-parse", branches()) } };
  expect((await bench.hub.publishing.screen(failure)).filtered).toContain("needs a person");
  await bench.pass(1000);
  await turn("true", "bob");
  expect((await bench.hub.publishing.screen(failure)).filtered).toBeUndefined();
});
