import { expect, test } from "vitest";
import { interpret } from "../../../src/sources/webhook/interpret.ts";
import { repository, workflowRun } from "../../support/github.ts";
import { describeWith } from "../../support/needs.ts";
import { hasSamples, sample } from "../../support/samples.mjs";
import { eventFor } from "../../support/webhook-source.ts";

const [A, B] = ["a".repeat(40), "b".repeat(40)];
const pull = (commit, n = 7) => ({ commit, ref: `refs/pull/${n}/head`, pullRequest: n });
const merge = (commit, n = 7) => ({ commit, ref: `refs/merge-requests/${n}/head`, pullRequest: n });
const on = (ref, commit = A) => ({ commit, ref: `refs/${ref}` });
const listed = (number, sha, id = 1) => ({ number, head: { sha, repo: { id: 1 } }, base: { repo: { id } } });
const ann = { id: 1, login: "ann", username: "ann" };
const request = { number: 7, user: ann, head: { sha: A, ref: "fix" } };
const mr = { iid: 7, author_id: 1, source_branch: "fix", source_project_id: 1, target_project_id: 1 };
const pipeline = (attributes, more) => ({
  object_kind: "pipeline",
  object_attributes: { sha: A, ref: "main", ...attributes },
  ...more,
});
const forgejoRun = (prettyref, cause) => ({ run: { commit_sha: A, prettyref, event_payload: JSON.stringify(cause) } });

// biome-ignore format: a table
test.each([
  ["a push's run", "github", "workflow_run", workflowRun(), on("heads/main"), "main"],
  ["a run, by its commit", "github", "workflow_run", workflowRun({ pull_requests: [listed(5, A, 2), listed(6, B), listed(7, A)] }), pull(A), "main"],
  ["a run that a push has overtaken", "github", "workflow_run", workflowRun({ event: "pull_request", pull_requests: [listed(7, B)] }), pull(A), "main"],
  ["a fork's run", "github", "workflow_run", workflowRun({ head_repository: { full_name: "ann/api", owner: ann } }), { commit: A }, "main"],
  ["a merge queue", "github", "workflow_run", workflowRun({ head_branch: `gh-readonly-queue/main/pr-7-${B}` }), pull(), expect.anything()],
  ["bad values", "github", "workflow_run", workflowRun({ head_sha: "--all", head_branch: "a..b" }), undefined, "a..b"],
  ["a job", "github", "workflow_job", { workflow_job: { head_sha: A, head_branch: "main" } }, { commit: A }, "main"],
  ["a check", "github", "check_run", { check_run: { head_sha: A, pull_requests: [listed(7, A)] } }, pull(A), undefined],
  ["a status", "github", "status", { sha: A }, { commit: A }, undefined],
  ["a review of an older commit", "github", "pull_request_review", { review: { commit_id: B }, pull_request: request }, pull(A), "fix"],
  ["a plain comment", "github", "issue_comment", { comment: {}, issue: { number: 7, pull_request: {} } }, pull(), undefined],
  ["a comment on an issue", "github", "issue_comment", { comment: {}, issue: { number: 7 } }, undefined, undefined],
  ["a pull request's run", "gitea", "workflow_run", { workflow_run: { head_sha: A, path: "ci.yml@refs/pull/7/head" } }, pull(A), undefined],
  ["a tag's run", "gitea", "workflow_run", { workflow_run: { head_sha: A, path: "ci.yml@refs/tags/v1" } }, on("tags/v1"), undefined],
  ["a deleted branch", "gitea", "pull_request", { pull_request: { ...request, head: { sha: A, ref: "refs/pull/7/head", label: "fix" } } }, pull(A), "fix"],
  ["a pull request's run", "forgejo", "action_run_failure", forgejoRun("#7", { pull_request: request }), pull(A), "fix"],
  ["a tag's run", "forgejo", "action_run_failure", forgejoRun("v1", { ref: "refs/tags/v1" }), on("tags/v1"), "v1"],
  ["a branch's run", "forgejo", "action_run_failure", forgejoRun("main"), on("heads/main"), "main"],
  ["a tag's pipeline", "gitlab", "", pipeline({ ref: "v1", tag: true }), on("tags/v1"), "v1"],
  ["a request's pipeline", "gitlab", "", pipeline({}, { merge_request: mr }), merge(A), "fix"],
  ["merged results", "gitlab", "", pipeline({}, { merge_request: mr, commit: { message: "Merge branch 'fix' into 'main'" } }), merge(), "fix"],
  ["a fork's own pipeline", "gitlab", "", pipeline({}, { merge_request: mr, project: { id: 2 } }), { commit: A }, "fix"],
  ["a request's job", "gitlab", "", { object_kind: "build", sha: A, ref: "refs/merge-requests/7/head" }, merge(A), undefined],
  ["a merge train's job", "gitlab", "", { object_kind: "build", sha: A, ref: "refs/merge-requests/7/train" }, merge(), undefined],
  ["a deployment", "gitlab", "", { object_kind: "deployment", ref: "main", commit_url: `https://x.example/-/commit/${A}` }, { commit: A }, "main"],
  ["a comment", "gitlab", "", { object_kind: "note", merge_request: { ...mr, last_commit: { id: A } } }, merge(A), "fix"],
  ["a comment on an issue", "gitlab", "", { object_kind: "note", issue: { iid: 7 } }, undefined, undefined],
])("%s on %s", (_, type, header, payload, code, branch) => {
  const whole = structuredClone({ repository: repository(), [type === "gitlab" ? "user" : "sender"]: ann, ...payload });
  const event = eventFor({ type, authors: ["ann"] }, whole, header);
  expect([event.code, event.branch]).toEqual([code, branch]);
});

test("a mention on a stranger's pull request names its head, and not the stranger's branch", () => {
  const pull_request = { ...request, user: { id: 9, login: "eve" } };
  const payload = {
    action: "created",
    comment: { id: 1, body: "@claude", user: ann },
    pull_request,
    repository: repository(),
  };
  const options = { type: "github", authors: ["ann"], mention: "@claude", replyTokenEnv: "T" };
  const { message } = interpret(options, payload, "pull_request_review_comment");
  expect([message.code, message.branch]).toEqual([pull(A), undefined]);
});

describeWith("the sample payloads", hasSamples, "real payloads", () => {
  const hash = (start) => expect.stringMatching(new RegExp(`^${start}[\\da-f]{34}$`));
  test.each([
    ["gitea-1.25/webhook-workflow_run-pr-failure", pull(hash("4174ed"), 1)],
    ["gitea-1.25/webhook-workflow_run-push-failure", on("heads/main", hash("4abeb7"))],
    ["gitea-1.25/webhook-workflow_job-failure", { commit: hash("4174ed") }],
    ["gitea-1.25/webhook-status-failure", { commit: hash("4174ed") }],
    ["gitea-1.25/webhook-issue_comment-on-pr", pull(hash("b2c1b1"), 1)],
    ["gitea-1.25/webhook-review-rejected", pull(hash("b2c1b1"), 1)],
    ["gitea/issue_comment", undefined],
    ["forgejo/pull_request", pull(hash("0d1a26"), 1)],
    ["github/check_run.completed.failure", pull(hash("ec26c3"), 2)],
    ["github/check_suite.completed.success", pull(hash("ec26c3"), 2)],
    ["github/pull_request_review.submitted", pull(hash("ec26c3"), 2)],
    ["github/workflow_run.completed.with-pull-requests", on("heads/master", hash("3484a3"))],
    ["github/issue_comment.created", undefined],
    ["gitlab/pipeline.success", merge(hash("bcbb5e"), 1)],
    ["gitlab/job.success", on("heads/main", hash("95d49d"))],
    ["gitlab/merge_request", merge(hash("da1560"), 1)],
    ["gitlab/note.merge_request", merge(hash("562e17"), 1)],
    ["gitlab/note.issue", undefined],
  ])("%s", (path, code) => {
    const file = JSON.parse(sample(`${path}.json`));
    const event = eventFor({ type: /^[a-z]+/.exec(path)[0] }, file.body ?? file, file.headers?.["x-gitea-event"]);
    expect(event.code).toEqual(code);
  });
});
