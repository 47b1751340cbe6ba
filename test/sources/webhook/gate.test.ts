import fc from "fast-check";
import { expect, test } from "vitest";
import { interpret } from "../../../src/sources/webhook/interpret.ts";
import { repository, workflowRun } from "../../support/github.ts";
import { eventFor, webhookSource } from "../../support/webhook-source.ts";

const ann = { login: "ann", id: 1 };
const mallory = { login: "mallory", id: 66 };
const by = (user, author_association, more) => ({ user: { ...user }, author_association, ...more });
const PRIVATE = { repository: { ...repository(), private: true } };
const INTERNAL = { repository: { ...PRIVATE.repository, visibility: "internal" } };
const movedFrom = (old_repository) => ({ issue: by(mallory, "NONE"), changes: { old_repository }, ...PRIVATE });
const incident = { object_attributes: { author_id: 5, type: "Incident" } };
const project = (visibility_level = 20) => ({
  visibility_level,
  web_url: "https://g.example/a/b",
  path_with_namespace: "a/b",
});

function read(type, header, payload, options) {
  const place = type === "gitlab" ? { object_kind: header, project: project() } : { repository: repository() };
  return interpret({ type, events: ["*"], ...options }, structuredClone({ ...place, ...payload }), header);
}

const comment = (user, association = "NONE") => ({ comment: by(user, association), issue: by(ann, "MEMBER") });
const request = (from) => ({ pull_request: by(mallory, "CONTRIBUTOR", { head: { repo: { full_name: from } } }) });
const note = (username, more) => ({ user: { id: 5, username }, object_attributes: { author_id: 5 }, ...more });
const giteaRun = (actor) => workflowRun({ event: "pull_request", head_repository: undefined, actor });
const forkRun = workflowRun({ event: "pull_request", head_repository: { full_name: "mallory/api", owner: mallory } });
const forgejoRun = (user, more) => ({ run: { repository: repository(), trigger_user: user, ...more } });
const mergeRequest = (source_project_id) => ({ author_id: 5, source_project_id, target_project_id: 1 });

// biome-ignore format: one case to a line
test.each([
  [true, "a member", "github", "issue_comment", comment(ann, "MEMBER")],
  [true, "a listed login", "github", "issue_comment", comment(ann), ["@ANN"]],
  [true, "a listed id", "github", "issue_comment", comment(ann), ["1"]],
  [false, "a login that looks like a listed id", "github", "issue_comment", comment({ login: "1", id: 9 }), ["1"]],
  [false, "a contributor", "github", "issue_comment", comment(mallory, "CONTRIBUTOR")],
  [true, "anyone in a private repository", "github", "issue_comment", { ...comment(mallory), ...PRIVATE }, ["ann"]],
  [false, "a bot in a private repository", "github", "issue_comment", { ...comment({ ...mallory, type: "Bot" }), ...PRIVATE }],
  [true, "anyone in an enterprise's private repository", "github", "issue_comment", { ...comment(mallory), enterprise: { id: 1 }, repository: { ...PRIVATE.repository, visibility: "private" } }],
  [false, "anyone in an internal repository", "github", "issue_comment", { ...comment(mallory), ...INTERNAL }],
  [true, "a member in an internal repository", "github", "issue_comment", { ...comment(ann, "MEMBER"), ...INTERNAL }],
  [false, "anyone in an enterprise's repository that may be internal", "github", "issue_comment", { ...comment(mallory), ...PRIVATE, enterprise: { id: 1 } }],
  [false, "an issue moved from an internal repository", "github", "issues", movedFrom(INTERNAL.repository)],
  [true, "an issue moved from a private repository", "github", "issues", movedFrom(PRIVATE.repository)],
  [false, "a fork's run in an internal repository", "github", "workflow_run", { ...forkRun, ...INTERNAL }],
  [false, "anyone in an internal repository", "gitea", "issue_comment", { ...comment(mallory), repository: { ...repository(), internal: true } }],
  [false, "anyone in a limited owner's repository", "forgejo", "issue_comment", { ...comment(mallory), repository: { ...repository(), owner: { visibility: "limited" } } }],
  [true, "a request from the repository's own branch", "github", "pull_request", request("acme/api")],
  [false, "a request from a fork, closed by the owner", "github", "pull_request", { ...request("mallory/api"), sender: { login: "acme" } }],
  [false, "a fork's run", "github", "workflow_run", forkRun],
  [true, "a fork's run in a private repository", "github", "workflow_run", { ...forkRun, ...PRIVATE }],
  [false, "a fork's check", "github", "check_run", { check_run: { check_suite: { head_branch: null } }, sender: mallory }],
  [false, "an outsider's report of a flaw", "github", "repository_advisory", { action: "reported", repository_advisory: { author: mallory } }],
  [false, "a claim to be the owner", "gitea", "issue_comment", comment(mallory, "OWNER")],
  [false, "a request whose head is the repository, as with a push to refs/for/", "gitea", "pull_request", request("acme/api")],
  [true, "anyone in a private repository", "gitea", "issue_comment", { ...comment(mallory), ...PRIVATE }],
  [false, "the same, once authors is set", "gitea", "issue_comment", { ...comment(mallory), ...PRIVATE }, ["ann"]],
  [true, "a member's pull request run", "gitea", "workflow_run", giteaRun(ann), ["ann"]],
  [false, "a stranger's pull request run", "gitea", "workflow_run", giteaRun(mallory), ["ann"]],
  [true, "a push, which needs write access", "gitea", "push", { ref: "refs/heads/main", sender: mallory }],
  [false, "a push to a pull request", "gitea", "push", { ref: "refs/pull/1/head", sender: mallory }],
  [true, "a run of the repository's own code", "forgejo", "action_run_failure", forgejoRun(mallory)],
  [false, "a fork's run", "forgejo", "action_run_failure", forgejoRun(mallory, { is_fork_pull_request: true })],
  [false, "a comment", "gitlab", "note", note("mallory")],
  [true, "a comment in a private project", "gitlab", "note", note("mallory", { project: project(0) })],
  [false, "an email to its Service Desk", "gitlab", "issue", note("support-bot", { project: project(0) })],
  [false, "a comment in an internal project", "gitlab", "note", note("mallory", { project: project(10) })],
  ...["support-bot_acme", "support-bot1", "Support-Bot-a1b2", "alert-bot", "alert-bot_acme", "visual-review-bot"].map((bot) =>
    [false, `${bot} in a private project`, "gitlab", "note", note(bot, { project: project(0) })]),
  [true, "a person whose name starts like a bot's", "gitlab", "note", note("support-botha", { project: project(0) })],
  [false, "an incident that an alert opened", "gitlab", "issue", note("alert-bot", incident)],
  [false, "the same, when only others are listed", "gitlab", "issue", note("alert-bot", incident), ["ann"]],
  [true, "the same, when the bot is listed", "gitlab", "issue", note("alert-bot_acme", incident), ["alert-bot_acme"]],
  [true, "a request from the project's own branch", "gitlab", "merge_request", note("bob", { object_attributes: mergeRequest(1) })],
  [false, "a request from a fork", "gitlab", "merge_request", note("bob", { object_attributes: mergeRequest(2) })],
  [true, "a pipeline", "gitlab", "pipeline", note("bob", { merge_request: mergeRequest(1) })],
  [false, "a fork's pipeline", "gitlab", "pipeline", note("bob", { merge_request: mergeRequest(2) })],
])("admitted: %s, for %s on %s", (admitted, _name, type, header, payload, authors) => {
  const { filtered } = read(type, header, payload, { authors }).event;
  expect(filtered).toEqual(admitted ? undefined : expect.stringMatching(/by \S+, who is not in .*"authors"/));
});

test.each([
  ["github", "secret_scanning_alert", { alert: { secret_type: "FACT" } }],
  ["github", "code_scanning_alert", { alert: { rule: { description: "FACT" } }, sender: { login: "github" } }],
  ["github", "security_advisory", { security_advisory: { summary: "FACT" }, repository: undefined }],
  ["github", "repository_advisory", { action: "published", repository_advisory: { summary: "FACT", author: mallory } }],
  ["github", "repository_dispatch", { client_payload: { status: "FACT" }, sender: mallory }],
  ["github", "deployment_status", { deployment: { ref: "FACT" }, deployment_status: {}, ...PRIVATE }],
  ["github", "status", { context: "FACT", branches: [{ name: "main" }], sender: mallory }],
  ["gitea", "release", { release: { name: "FACT" }, sender: mallory }],
  ["gitea", "workflow_job", { workflow_job: { name: "FACT", head_branch: "main" }, sender: mallory }],
  ["gitlab", "release", { name: "FACT" }],
  ["gitlab", "deployment", { environment: "FACT", ref: "main" }],
  ["gitlab", "push", { commits: [{ message: "FACT" }], user_username: "bob" }],
])("%s's %s is not emptied, whoever sent it", (type, header, payload) => {
  const { event } = read(type, header, payload);
  expect([event.filtered, event.text]).toEqual([undefined, expect.stringContaining("FACT")]);
});

test.each([
  ["a colleague's issue", { action: "close" }, true],
  ["an issue that is moved in", { action: "open" }, false],
  ["a Service Desk ticket", { action: "close", confidential: true }, false],
  ["an alert's incident", { action: "close", type: "Incident" }, false],
])("in a private GitLab project, only what is surely its own is read: %s", (_name, more, isReadable) => {
  const object_attributes = { iid: 1, author_id: 66, title: "TITLE", ...more };
  const { event } = read("gitlab", "issue", note("ann", { project: project(0), object_attributes }));
  expect([event.filtered, JSON.stringify(event).includes("TITLE")]).toEqual([undefined, isReadable]);
});

test("a filtered comment keeps its own text for the owner to release, but not another stranger's", () => {
  const issue = by({ login: "eve", id: 67 }, "NONE", { title: "EVE" });
  const { event } = read("github", "issue_comment", { comment: by(mallory, "NONE", { body: "It crashes." }), issue });
  expect([event.filtered, event.text]).toEqual([
    expect.stringContaining("mallory"),
    expect.stringContaining("It crashes."),
  ]);
  expect(JSON.stringify(event)).not.toContain("EVE");
});

test("by default only failures get through", () => {
  const passes = (conclusion, events) =>
    !eventFor({ type: "github", events }, workflowRun({ conclusion }), "workflow_run").filtered;
  expect(["failure", "timed_out", "success", "cancelled"].map((each) => passes(each))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect([passes("success", ["Workflow_Run"]), passes("failure", ["push"])]).toEqual([true, false]);
});

/** Payloads with `x` in every field that the stranger can write. `actor` caused the event. */
function githubShapes(x, actor, action, isGitHub) {
  const stranger = isGitHub ? mallory : { ...mallory, full_name: x, description: x, website: x, location: x };
  const sender = actor === ann ? ann : stranger;
  const theirs = by(stranger, "NONE", { number: 5, title: x, body: x, aFieldOfTomorrow: x });
  const ours = by(ann, "MEMBER", { number: 6, body: "@claude look" });
  const fork = { id: 2, name: x, full_name: `mallory/${x}`, description: x, owner: stranger };
  const head = { ref: x, label: x, repo: fork, user: stranger };
  const pull_request = { ...theirs, head };
  const commit = { message: x, author: { name: x } };
  const diff = { diff_hunk: x, path: x };
  const intoFork = [{ number: 1, head: { repo: { id: 1 } }, base: { ref: x, repo: fork } }];
  const titled = { event: "issue_comment", name: x, display_title: x };
  const deployment = { ref: x, payload: { branch: x }, description: `Preview of ${x}`, environment: `preview-${x}` };
  const steps = [{ name: x, conclusion: "failure" }];
  // A member who runs a stranger's job again has not vouched for its names.
  const job = { name: x, workflow_name: x, labels: [x], steps, run_attempt: actor === ann ? 2 : 1 };
  const shared = [
    ["issues", { issue: theirs, changes: { title: { from: x } } }],
    ["issues", { issue: { ...ours, assignees: [stranger] } }],
    ["issue_comment", { comment: theirs, issue: ours }],
    ["issue_comment", { comment: ours, issue: theirs }],
    ["pull_request", { pull_request }],
    ["pull_request", { pull_request: { ...ours, head } }],
    ["fork", actor === ann ? {} : { forkee: fork }],
    ["brand_new", actor === ann ? {} : { thing: { text: x }, text: x }],
  ];
  const onGitHub = [
    ["pull_request_review", { review: theirs, pull_request: ours }],
    ["pull_request_review", { review: ours, pull_request }],
    ["pull_request_review_comment", { comment: { ...ours, ...diff }, pull_request }],
    ["pull_request_review_thread", { thread: { comments: [theirs] }, pull_request: ours }],
    ["commit_comment", { comment: theirs }],
    ["discussion", { discussion: ours, answer: theirs }],
    ["discussion", { discussion: ours, old_answer: theirs }],
    ["discussion_comment", { comment: ours, discussion: theirs }],
    ["issues", { issue: { ...ours, pinned_comment: theirs } }],
    ["issues", { issue: theirs, changes: { old_repository: { private: false } }, ...PRIVATE }],
    ["sub_issues", { parent_issue: ours, sub_issue: theirs }],
    ["issue_dependencies", { blocked_issue: theirs, blocking_issue: ours }],
    ["repository_advisory", { action: "reported", repository_advisory: { author: stranger, summary: x } }],
    [
      "workflow_run",
      workflowRun({ event: "pull_request", head_repository: fork, head_branch: x, head_commit: commit }),
    ],
    ["workflow_run", workflowRun({ ...titled, pull_requests: intoFork })],
    ["workflow_job", { workflow_job: { ...job, head_branch: x }, deployment }],
    ["check_suite", { check_suite: { head_branch: "main", pull_requests: intoFork } }],
    ["check_run", { check_run: { name: x, output: { title: x }, check_suite: { head_branch: x } }, sender: stranger }],
    ["status", { context: x, commit: { commit }, branches: [] }],
    ["deployment", { deployment }],
    ["deployment_status", { deployment, deployment_status: { target_url: `https://${x}.preview.example` } }],
    ["code_scanning_alert", { alert: { most_recent_instance: { ref: "refs/pull/5/merge", location: { path: x } } } }],
  ];
  const forgejo = { title: x, event_payload: x, trigger_user: sender, repository: repository() };
  const onGitea = [
    ["issue_comment", { comment: ours, issue: theirs, pull_request, is_pull: true }],
    ["issue_comment", { comment: ours, issue: { ...ours, original_author: "eve", title: x } }],
    ["pull_request_rejected", { review: { content: actor === ann ? "No." : x }, pull_request }],
    [
      "workflow_run",
      workflowRun({
        event: "pull_request",
        head_repository: null,
        actor: sender,
        display_title: x,
        path: `${x}@refs/pull/5/head`,
      }),
    ],
    ["workflow_run", workflowRun({ ...titled, head_repository: null, actor: sender })],
    ["workflow_job", { workflow_job: job }],
    ["status", { context: `${x} / (push) (pull_request)`, commit, sender: { login: "gitea-actions", id: -2 } }],
    ["push", { ref: "refs/pull/5/head", commits: [commit], sender: stranger }],
    ["action_run_failure", { run: { ...forgejo, is_fork_pull_request: true, workflow_id: x, event: "pull_request" } }],
    ["action_run_recover", { run: { ...forgejo, event: "issues" }, last_run: forgejo }],
  ];
  return [...shared, ...(isGitHub ? onGitHub : onGitea)].map(([header, payload]) => [
    header,
    { action, ...payload, sender: payload.sender?.id ? payload.sender : sender },
  ]);
}

function gitlabShapes(x, actor, action) {
  const stranger = { id: 66, username: "mallory", name: x };
  const user = actor === ann ? { id: 1, username: "ann" } : stranger;
  const theirs = { author_id: 66, iid: 5, title: x, description: x, note: x, aFieldOfTomorrow: x };
  const merge_request = {
    ...theirs,
    source_branch: x,
    source_project_id: 2,
    target_project_id: 1,
    last_commit: { message: x },
  };
  const changes = { title: { current: x } };
  const said = { author_id: user.id, note: actor === ann ? "@claude look" : x };
  const diff = { st_diff: { diff: x }, position: { new_path: x } };
  const ref = "refs/merge-requests/5/head";
  return [
    ...["issue", "work_item"].map((kind) => [kind, { object_attributes: { ...theirs, action }, changes }]),
    ["issue", { object_attributes: { author_id: 1, action }, assignees: [stranger] }],
    ["merge_request", { object_attributes: { ...merge_request, action }, changes }],
    ...["issue", "work_item", "snippet", "commit"].map((key) => ["note", { object_attributes: said, [key]: theirs }]),
    ["note", { object_attributes: { ...said, ...diff }, merge_request }],
    ["note", { object_attributes: { ...theirs, action: "update" } }],
    ["emoji", { object_attributes: { name: "tada" }, note: theirs, issue: theirs }],
    ["emoji", { object_attributes: { name: "tada" }, note: { author_id: 1, ...diff }, merge_request }],
    [
      "pipeline",
      {
        object_attributes: { ref: x, name: x, stages: [x] },
        merge_request,
        commit: { message: x },
        builds: [{ name: x }],
      },
    ],
    [
      "build",
      { ref, build_name: x, build_stage: x, commit: { message: x }, environment: { name: x }, user: { id: 1 } },
    ],
    ["deployment", { ref, environment: x, environment_slug: x, commit_title: x, user: { id: 1 } }],
    ["user_access_request_to_group", { user_name: x, user: undefined }],
    ["brand_new", actor === ann ? {} : { object_attributes: theirs }],
  ].map(([kind, payload]) => [kind, { user, ...payload }]);
}

test.each(["github", "gitea", "forgejo", "gitlab"])("nothing that a stranger writes on %s reaches Claude", (type) => {
  const property = fc.property(
    fc.record({
      suffix: fc.string({ unit: fc.constantFrom(..."aZ9-_/"), maxLength: 300 }),
      actor: fc.constantFrom(ann, mallory),
      action: fc.constantFrom("created", "opened", "edited", "closed", "completed", "open", "close", "update"),
      authors: fc.constantFrom(["ann"], ["1"], undefined),
      answers: fc.constantFrom({}, { mention: "@claude", replyTokenEnv: "T" }),
    }),
    ({ suffix, actor, action, authors, answers }) => {
      const x = `MARKER${suffix}`;
      const shapes =
        type === "gitlab" ? gitlabShapes(x, actor, action) : githubShapes(x, actor, action, type === "github");
      let delivered = 0;
      for (const [header, payload] of shapes) {
        const { event, message } = read(type, header, payload, { authors, ...answers });
        // The hub keeps `supersedes` to itself, and of a filtered event tells Claude only the reason.
        const readable = event.filtered ?? JSON.stringify([{ ...event, supersedes: 0 }, message]);
        expect(readable, header).not.toContain("MARKER");
        if (!event.filtered) delivered++;
      }
      expect(delivered).toBeGreaterThan(2);
    },
  );
  fc.assert(property, { seed: 19, numRuns: 60 });
});

const ticket = { id: 7, iid: 1, author_id: 66, title: "TITLE" };
const onGitLab = (object_kind, user, more) => [object_kind, { object_kind, project: project(0), user, ...more }];
const opened = (user) => onGitLab("issue", user, { object_attributes: { ...ticket, action: "open" } });
const noted = onGitLab("note", { id: 5, username: "ann" }, { object_attributes: { author_id: 5 }, issue: ticket });
const moved = by(mallory, "NONE", { id: 7, number: 1, title: "TITLE" });
const transferred = (from) => ["issues", { ...movedFrom(from), action: "opened", issue: moved }];
const commented = ["issue_comment", { ...comment(ann, "MEMBER"), ...PRIVATE, action: "created", issue: moved }];

test.each([
  ["a ticket that is not confidential", false, "gitlab", opened({ id: 66, username: "support-bot" }), noted],
  ["an issue that was moved in", false, "gitlab", opened({ id: 5, username: "ann" }), noted],
  ["a colleague's own issue", true, "gitlab", opened({ id: 66, username: "bob" }), noted],
  ["an issue from a public repository", false, "github", transferred(repository()), commented],
  ["an issue from a private repository", true, "github", transferred(PRIVATE.repository), commented],
])("on a later event, after a restart, %s is readable: %s", async (_name, isReadable, type, first, later) => {
  const before = webhookSource({ type, events: ["*"] });
  await before.deliver(...first);
  const after = webhookSource({ type, events: ["*"] }, { saved: before.saved });
  await after.deliver(...later);
  const [event] = after.events;
  expect([event.filtered, JSON.stringify(event).includes("TITLE")]).toEqual([undefined, isReadable]);
});
