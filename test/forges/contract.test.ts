import { describe, expect, test } from "vitest";
import { createForge } from "../../src/forges/index.ts";
import { git } from "../../src/git/run.ts";
import { startFakeForge } from "../support/fake-forge.ts";
import { hasGitea, startGitea } from "../support/gitea.ts";
import { differencesIn, hasDescription } from "../support/github-description.ts";
import { describeWith } from "../support/needs.ts";
import { tempFolder } from "../support/world.ts";

const APP = "alice/app";

/** What every forge must do. It is one story, since a real forge takes seconds to start. */
async function contract(server) {
  const forge = createForge(server.access);
  const open = (branch) => forge.openPullRequest(APP, { branch, base: "main", title: "Fix", body: "Why.\n/merge" });

  const rights = { push: true, openPullRequests: true, readLogs: true, administerHooks: true };
  expect(await forge.rights(APP)).toEqual({ login: server.login, ...rights });
  expect(await createForge({ ...server.access, token: server.readToken }).rights(APP)).toMatchObject({
    push: false,
    openPullRequests: false,
  });
  expect([await forge.user("Alice"), await forge.user("nobody")]).toEqual([{ id: "1", login: "alice" }, undefined]);
  await expect(createForge({ ...server.access, token: "expired" }).user()).rejects.toMatchObject({
    retryMs: 60_000,
    message: expect.stringContaining("expired"),
  });
  await expect(forge.pullRequest(APP, 99)).rejects.toMatchObject({ status: 404, retryMs: undefined });

  const commit = await server.addBranch("fix/a");
  await server.addForkPull("fix/a");
  expect(await forge.pullRequest(APP, 1)).toMatchObject({ isFork: true, branch: "fix/a" });
  expect(await forge.findPullRequest(APP, "fix/a")).toBeUndefined();
  const made = await open("fix/a");
  expect(made).toEqual({
    number: 2,
    url: expect.stringMatching(/\/2$/),
    state: "open",
    commit,
    branch: "fix/a",
    isFork: false,
  });
  expect([await open("fix/a"), await forge.pullRequest(APP, 2)]).toEqual([made, made]);
  const quickAction = server.access.type === "gitlab" ? " /merge" : "/merge";
  expect(await server.readPull(2)).toMatchObject({
    isDraft: true,
    body: `<!-- switchboard publish -->\n\nWhy.\n${quickAction}`,
  });

  const states = [await forge.ciState(APP, commit)];
  for (const step of ["a success", "b success", "c pending", "c failure", "c success"]) {
    await server.setStatus(commit, ...step.split(" "));
    states.push(await forge.ciState(APP, commit));
  }
  expect(states).toEqual(["none", "passed", "passed", "pending", "failed", "passed"]);

  const { id, thread } = await server.commentOnLine(2, "Spell it.");
  const onLine = {
    id,
    author: { id: "1", login: "alice" },
    body: "Spell it.",
    path: "a.txt",
    line: 2,
    hunk: expect.stringMatching(/^@@ .*\n\+2$/s),
  };
  expect(await forge.lineComments(APP, 2)).toMatchObject([onLine]);
  expect(await forge.lineComments(APP, 2, "999")).toEqual([]);
  const plain = { on: "pull request", number: 2, nonce: "n1", text: "Hello." };
  for (const comment of [plain, { ...plain, nonce: "n2", text: "Done.", line: { thread, place: "a.txt line 2" } }]) {
    const posted = await forge.comment(APP, comment);
    expect(await forge.comment(APP, { ...comment, mayExistSince: Date.now() - 600_000 })).toBe(posted);
  }
  const isInThread = ["github", "gitlab"].includes(server.access.type);
  expect(await server.posted(2)).toEqual([
    { body: "<!-- switchboard n1 -->\n\nHello.", isInThread: false },
    { body: `<!-- switchboard n2 -->\n\n${isInThread ? "" : "On a.txt line 2:\n\n"}Done.`, isInThread },
  ]);

  await server.endPull(2, "closed");
  expect([(await forge.pullRequest(APP, 2)).state, (await open("fix/a")).number]).toEqual(["closed", 3]);
  await server.endPull(3, "merged");
  expect((await forge.pullRequest(APP, 3)).state).toBe("merged");

  const run = await server.failRun(commit, "npm test\n\u001b[31mnot ok 1\u001b[0m");
  expect(await forge.failedLogs(APP, run)).toEqual([{ job: "unit", log: "npm test\nnot ok 1" }]);

  const url = `${server.site}/hook`;
  expect([await forge.ensureWebhook(APP, url, "one"), await forge.ensureWebhook(APP, url, "two")]).toEqual([
    "created",
    "updated",
  ]);
  expect(await server.hookUrls()).toEqual([url]);
}

describe("a fake", () => {
  test.each(["github", "gitlab", "forgejo"])("of %s keeps the contract", async (type) =>
    contract(await startFakeForge(type)),
  );
});

describeWith("SWITCHBOARD_TEST_ADAPTERS (see scripts/install-adapters)", hasDescription, "GitHub's description", () => {
  test("agrees with every request and reply of the contract", async () => {
    const fake = await startFakeForge("github");
    await contract(fake);
    expect(differencesIn(fake.exchanges)).toEqual([]);
    const wrong = {
      method: "POST",
      path: "/repos/a/b/pulls",
      query: { x: "" },
      json: { head: 1 },
      status: 201,
      reply: { iid: 1 },
    };
    expect(differencesIn([wrong])).toHaveLength(4);
  });
});

describeWith("gitea and git", hasGitea, "a real Gitea", () => {
  test("keeps the contract, and takes a push with the token", { timeout: 120_000 }, async () => {
    const gitea = await startGitea();
    const { alice, mallory, apiRoot } = gitea;
    const call = (method, path, json) => alice.call(method, `/repos/${APP}${path}`, json);
    const content = btoa("one\n2\n");
    const access = { type: "gitea", apiRoot, token: alice.token };
    await contract({
      access,
      site: new URL(apiRoot).origin,
      login: "alice",
      readToken: await gitea.addToken("read:repository"),
      async addBranch(new_branch) {
        await mallory.call("POST", `/repos/${APP}/forks`, {});
        return (await call("POST", "/contents/a.txt", { content, new_branch })).commit.sha;
      },
      async addForkPull(new_branch) {
        await mallory.call("POST", "/repos/mallory/app/contents/b.txt", { content, new_branch });
        await mallory.call("POST", `/repos/${APP}/pulls`, { title: "B", head: `mallory:${new_branch}`, base: "main" });
      },
      readPull: (number) => call("GET", `/pulls/${number}`).then(({ draft, body }) => ({ isDraft: draft, body })),
      async endPull(number, how) {
        await call("PATCH", `/pulls/${number}`, how === "closed" ? { state: how } : { title: "Fix" });
        // Gitea refuses until it has looked for conflicts.
        const merge = () => call("POST", `/pulls/${number}/merge`, { Do: "merge" }).then(() => true);
        if (how === "merged") await expect.poll(merge, { timeout: 30_000, interval: 500 }).toBe(true);
      },
      setStatus: (sha, context, state) => call("POST", `/statuses/${sha}`, { context, state }),
      async commentOnLine(number, body) {
        const comments = [{ path: "a.txt", new_position: 2, body }];
        const review = await call("POST", `/pulls/${number}/reviews`, { event: "COMMENT", comments });
        const [{ id }] = await call("GET", `/pulls/${number}/reviews/${review.id}/comments`);
        return { id: String(id), thread: String(id) };
      },
      posted: async (number) =>
        (await call("GET", `/issues/${number}/comments`)).map(({ body }) => ({ body, isInThread: false })),
      async failRun(_sha, log) {
        const runner = await gitea.addRunner();
        const workflow = "on: push\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: exit 1\n";
        await call("POST", "/contents/.gitea/workflows/ci.yml", { content: btoa(workflow) });
        await runner.finishJob("failure", log);
        return 1;
      },
      hookUrls: async () => (await call("GET", "/hooks")).map(({ config }) => config.url),
    });

    const outsider = await createForge({ ...access, token: mallory.token }).rights(APP);
    expect(outsider).toMatchObject({ login: "mallory", push: false, administerHooks: false });
    const forge = createForge(access);
    const { url, config } = forge.gitAccess(forge.repositoryAt(gitea.remote));
    const cwd = tempFolder();
    await git(["clone", "--bare", url, "."], { cwd, config });
    await git(["push", url, "main:refs/heads/pushed"], { cwd, config });
    expect((await call("GET", "/branches/pushed")).name).toBe("pushed");
  });
});
