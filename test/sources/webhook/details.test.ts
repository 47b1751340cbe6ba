import { expect, onTestFinished, test } from "vitest";
import { createForge } from "../../../src/forges/index.ts";
import { startFakeForge, TOKEN } from "../../support/fake-forge.ts";
import { hasGitea, startGitea } from "../../support/gitea.ts";
import { SECRET, workflowRun } from "../../support/github.ts";
import { describeWith } from "../../support/needs.ts";
import { serve, webhookSource } from "../../support/webhook-source.ts";

const OURS = "<!-- switchboard publish -->\n\nA fix.";
const alice = { id: 1, login: "alice", username: "alice" };

function sourceFor({ type, apiRoot, token }, more, saved) {
  const hook = webhookSource(
    { type, apiRoot, replyTokenEnv: "T", ...more },
    { saved, secrets: { S: SECRET, T: token } },
  );
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  hook.source.run(stopping.signal).catch(() => {});
  const answer = ({ group, thread }, text) =>
    hook.source.send({ place: { kind: "group", id: group, thread }, text, nonce: "n", signal: stopping.signal });
  return Object.assign(hook, {
    answer,
    stop: () => stopping.abort(),
    wanted: () => hook.events.filter(({ filtered }) => !filtered),
  });
}

const repository = { id: 1, full_name: "alice/app", html_url: "https://git.example/alice/app" };
const project = { path_with_namespace: "alice/app", web_url: repository.html_url, visibility_level: 20 };
const FAILURES = {
  github: (id) => ["workflow_run", { ...workflowRun({ repo: "alice/app", id }), repository }],
  forgejo: (id) => ["action_run_failure", { run: { id, repository, workflow_id: "ci.yml", prettyref: "main" } }],
  gitlab: (id) => ["", { object_kind: "pipeline", project, object_attributes: { id, status: "failed", ref: "main" } }],
};

test.each(Object.keys(FAILURES))("on %s a failure carries the end of its log, or says why not", async (type) => {
  const fake = await startFakeForge(type);
  const hook = sourceFor(fake.access);
  await hook.deliver(...FAILURES[type](fake.failRun("a", `first\n${"filler\n".repeat(2000)}using ${TOKEN}\nnot ok 1`)));
  await hook.deliver(...FAILURES[type](fake.failRun("a", undefined)));
  fake.intercept = () => [502, ""];
  await hook.deliver(...FAILURES[type](5));
  const [long, expired, down] = hook.wanted();
  expect(long.text).toMatch(
    /untrusted.*get_event with path failed_logs\.0\.log\.\n(?:\| filler\n){500,900}\| using \[REDACTED\]\n\| not ok 1$/,
  );
  expect(long.payload.failed_logs[0].log).toMatch(/^first\n.*\[REDACTED\]/s);
  expect(expired.text).toMatch(/Job "unit": its log could not be read.*expired/);
  expect(down.text).toMatch(/The logs could not be read\. \w+ answered 502/);
});

test.each(["forgejo", "gitlab"])("on %s a failed run of a branch names its open pull request", async (type) => {
  const fake = await startFakeForge(type);
  const run = fake.failRun(fake.addBranch("main"), "not ok 1");
  await createForge(fake.access).openPullRequest("alice/app", { branch: "main", base: "stable", title: "A", body: "" });
  const hook = sourceFor(fake.access);
  await hook.deliver(...FAILURES[type](run));
  expect(hook.events[0].code.pullRequest).toBe(1);
});

test("a forge that hangs gets its answer, and the next hub finishes the delivery", async () => {
  const fake = await startFakeForge("github");
  fake.intercept = () => new Promise(() => {});
  const first = sourceFor(fake.access);
  expect(await first.deliver(...FAILURES.github(fake.failRun("a", "not ok 1")))).toEqual({ state: "queued" });
  first.stop();
  fake.intercept = undefined;
  const second = sourceFor(fake.access, {}, first.saved);
  await expect.poll(() => second.events).toMatchObject([{ text: expect.stringMatching(/\| not ok 1$/), keys: [{}] }]);
  expect([first.events, first.saved.get("waiting for details")]).toEqual([[], []]);
});

test("one failure is one event, other CI counts, and nothing is fetched for what is filtered", async () => {
  const fake = await startFakeForge("github");
  const hook = sourceFor(fake.access);
  const ended = (event, slug) =>
    hook.deliver(event, {
      action: "completed",
      repository,
      sender: alice,
      [event]: { conclusion: "failure", app: { slug } },
    });
  for (const event of ["workflow_job", "check_run", "check_suite"]) await ended(event, "github-actions");
  for (const event of ["check_run", "check_suite"]) await ended(event, "other-ci");
  await hook.deliver("status", { repository, state: "failure", context: "jenkins" });
  await hook.deliver(
    "workflow_run",
    workflowRun({ head_repository: { full_name: "mallory/api", owner: { login: "mallory" } } }),
  );
  expect([hook.wanted().map(({ kind }) => kind), fake.exchanges]).toEqual([
    ["check_run.completed.failure", "status.failure"],
    [],
  ]);
});

test("on GitHub, a line of our own pull request needs no mention, and is answered in its thread", async () => {
  const fake = await startFakeForge("github");
  const hook = sourceFor(fake.access, { mention: "@claude" });
  const { thread } = fake.commentOnLine(4, "First.");
  const pull_request = { number: 4, body: OURS, user: { id: 7, login: "bot" } };
  const comment = {
    id: 9,
    in_reply_to_id: thread,
    user: alice,
    body: "Why?",
    path: "a.txt",
    start_line: 1,
    line: 2,
    diff_hunk: "@@ -1 +1 @@\n+2",
  };
  await hook.deliver("pull_request_review_comment", { action: "created", repository, pull_request, comment });
  await hook.deliver("pull_request_review_comment", {
    action: "created",
    repository,
    pull_request: { ...pull_request, body: "" },
    comment,
  });
  await hook.deliver("pull_request_review", {
    action: "submitted",
    repository,
    pull_request,
    review: { id: 3, user: alice, state: "commented", body: null },
  });
  await hook.deliver("pull_request", {
    action: "opened",
    repository,
    pull_request: { ...pull_request, user: alice, body: `${OURS} @claude` },
  });
  expect([hook.wanted(), hook.messages]).toMatchObject([
    [],
    [{ code: { pullRequest: 4 }, text: expect.stringContaining("At a.txt line 1-2\n| @@ -1 +1 @@\n| +2\nWhy?") }],
  ]);
  await hook.answer(hook.messages[0], "Because.");
  expect(fake.posted(4)).toMatchObject([{ isInThread: true }]);
});

test("on GitLab, a comment on a line gets its hunk", async () => {
  const fake = await startFakeForge("gitlab");
  const hook = sourceFor(fake.access, { mention: "@claude", authors: ["alice"] });
  const { id, thread } = fake.commentOnLine(4, "Why?");
  const object_attributes = { id, discussion_id: thread, note: "Why?", position: { new_path: "a.txt", new_line: 2 } };
  const merge_request = { iid: 4, author_id: 7, source_project_id: 1, description: OURS };
  await hook.deliver("", { object_kind: "note", user: alice, project, object_attributes, merge_request });
  expect(hook.messages).toMatchObject([
    { text: expect.stringContaining("At a.txt line 2\n| @@ -1,2 +1,2 @@\n|  one\n| -two\n| +2\nWhy?") },
  ]);
  await hook.answer(hook.messages[0], "Because.");
  expect(fake.posted(4)).toMatchObject([{ isInThread: true }]);
});

describeWith("gitea and git", hasGitea, "a real Gitea", () => {
  test("our pull request's failure comes once with its log, and a comment on its line is answered", {
    timeout: 120_000,
  }, async () => {
    const gitea = await startGitea();
    // The token's account is not among the authors.
    const { alice, mallory: bot, apiRoot } = gitea;
    const call = (user, method, path, json) => user.call(method, `/repos/alice/app${path}`, json);
    const access = { type: "gitea", apiRoot, token: bot.token };
    const hook = sourceFor(access, { mention: "@claude", authors: ["alice"] });
    const url = await serve(async (request, response) => {
      await hook.post(Buffer.concat(await request.toArray()), request.headers);
      response.end();
    });
    await createForge({ ...access, token: alice.token }).ensureWebhook("alice/app", url, SECRET);
    await call(alice, "PUT", "/collaborators/mallory", { permission: "write" });
    const runner = await gitea.addRunner();
    const workflow = "on: pull_request\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: exit 1\n";
    await call(alice, "POST", "/contents/.gitea/workflows/ci.yml", { content: btoa(workflow) });
    await call(bot, "POST", "/contents/a.txt", { content: btoa("one\n2\n"), new_branch: "fix" });
    await createForge(access).openPullRequest("alice/app", { branch: "fix", base: "main", title: "Fix", body: "" });
    await runner.finishJob("failure", "not ok 1");
    const patiently = (read) => expect.poll(read, { timeout: 20_000 });
    await patiently(() => hook.events.filter(({ kind }) => kind.endsWith(".failure"))).toHaveLength(2);

    const comments = [{ path: "a.txt", new_position: 2, body: "Spell it." }];
    await call(alice, "POST", "/pulls/1/reviews", { event: "COMMENT", comments });
    await patiently(() => hook.messages).toMatchObject([
      { code: { pullRequest: 1 }, text: expect.stringMatching(/At a\.txt line 2\n\| @@ .*\| \+2\nSpell it\./s) },
    ]);
    await hook.answer(hook.messages[0], "Done.");
    await patiently(() => hook.events.at(-1).kind).toBe("issue_comment.created");
    expect((await call(alice, "GET", "/issues/1/comments")).at(-1).body).toMatch(/On a\.txt line 2:\n\nDone\.$/);
    expect(hook.wanted()).toMatchObject([{ code: { pullRequest: 1 }, text: expect.stringMatching(/\n\| not ok 1$/) }]);
  });
});
