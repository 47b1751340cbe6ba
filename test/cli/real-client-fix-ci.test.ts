import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { commit, git } from "../support/git.ts";
import { hasGitea, startGitea } from "../support/gitea.ts";
import { bash, ourTool } from "../support/hosted-world.ts";
import { describeWith } from "../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../support/real-claude.ts";
import { CLI } from "../support/world.ts";

const WORKFLOW = "on: push\njobs:\n  test:\n    runs-on: test\n    steps:\n      - run: make test\n";

describeWith("gitea and the real client, offline", hasGitea && CLAUDE && isOffline, "a new user", () => {
  test.each(["a webhook", "polling"])("needs two commands to have a failure fixed, by %s", async (way) => {
    const [{ world, model }, gitea] = await Promise.all([createClaudeWorld(), startGitea()]);
    const cwd = world.project("app");
    const switchboard = (...args) =>
      promisify(execFile)(process.execPath, [process.env.SWITCHBOARD_TEST_INSTALLED ?? CLI, ...args], {
        cwd,
        env: world.env,
      });
    const pushTo = gitea.remote.replace("//", `//alice:${gitea.alice.token}@`);
    git(cwd, "clone", "-q", gitea.remote, ".");
    git(cwd, "checkout", "-qb", "feature");
    const makefile = "test:\n\tgrep -q two a.txt\n";
    commit(cwd, { Makefile: makefile, "a.txt": "one\n", ".gitea/workflows/ci.yml": WORKFLOW });
    const runner = await gitea.addRunner();

    await switchboard("project", "add");
    const flags = way === "polling" ? [] : ["--public-url", world.url];
    await switchboard("source", "add", "gitea", "--fix-ci", "--token", gitea.alice.token, ...flags);
    await world.sender("dev", "--approver");
    const chat = await world.stream();

    model.script.push(bash("echo two >> a.txt"), bash("make test"), ourTool("publish", { title: "Add two" }), "Done.");
    git(cwd, "push", "-q", pushTo, "feature");
    await runner.finishJob("failure");
    await expect.poll(() => chat.text).toMatch(/branch feature.*PASSED.*\+two/s);
    await world.post(`yes ${/\(id (\w+)\)/.exec(chat.text)[1]}`);
    await expect.poll(() => chat.text).toContain("Published change 1");
    git(cwd, "fetch", "-q");
    expect(git(cwd, "show", "origin/feature:a.txt")).toBe("one\ntwo");
    await runner.finishJob("success");
    await expect.poll(() => chat.text).toMatch(/CI.*pass/);
    expect(model.requests.at(-1).match(/then call publish/g)).toHaveLength(1);
    expect(await world.json("runs")).toHaveLength(1);
    expect(model.requests.join()).not.toContain(gitea.alice.token);
  });
});
