import { DAY } from "../../../base/units.ts";
import { WITHHELD } from "../authors.ts";
import { all, BODY_BYTES, commas, dotted, type Fields, words } from "../fields.ts";
import type { Provider, Reading } from "../provider.ts";
import { anyOf, signedBody, signedJson } from "../verify.ts";
import { type Gate, gate } from "./github-gate.ts";

type Summary = Pick<Reading, "lines" | "branch" | "supersedes"> & { outcome?: string };

/** The top-level key that gives each kind away, for a payload that comes without its header. */
const KIND_BY_KEYS = [
  ["ping", "zen"],
  ["pull_request_review_comment", "comment", "pull_request"],
  ["issue_comment", "comment", "issue"],
  ["pull_request_review", "review"],
  ["issues", "issue"],
  ["push", "pusher"],
  ...["deployment_status", "workflow_run", "workflow_job", "check_run", "check_suite", "pull_request", "release"].map(
    (key) => [key, key],
  ),
];

const QUIET = [
  ...["failure", "timed_out", "startup_failure"].map((outcome) => `*.completed.${outcome}`),
  ...["deployment_status.*", "status"].flatMap((event) => [`${event}.failure`, `${event}.error`]),
  ...["issues.opened", "pull_request.opened", "issue_comment.created"],
];

export const github: Provider = {
  verify: signedBody("x-hub-signature-256", "sha256"),
  proof: "the X-Hub-Signature-256 header",
  kindHeader: "x-github-event",
  idHeaders: ["x-github-delivery"],
  replayMs: 3 * DAY,
  quiet: [...QUIET, "pull_request_review.submitted", "pull_request_review_comment.created"],
  read: (body, event, { authors }) => read(body, event, { authors, isGitHub: true }),
};

export const gitea: Provider = {
  verify: anyOf(signedJson("x-gitea-signature"), signedJson("x-forgejo-signature")),
  proof: "the X-Gitea-Signature header",
  kindHeader: "x-gitea-event",
  idHeaders: ["x-gitea-delivery", "x-forgejo-delivery"],
  replayMs: DAY,
  quiet: [...QUIET, "pull_request_approved", "pull_request_rejected", "pull_request_comment", "action_run_failure"],
  read: (body, event, { authors }) => read(body, event, { authors, isGitHub: false }),
};

function read(body: Fields, named: string, rules: Gate): Reading {
  const event = named || (KIND_BY_KEYS.find(([, ...keys]) => keys.every((key) => body.has(key)))?.[0] ?? "unknown");
  const refused = gate(body, event, rules);
  const { outcome = "", ...summary } = summarise(body, event);
  return {
    ...summary,
    refused,
    kind: dotted(event, body.text("action"), outcome),
    repository: body.link("repository.html_url"),
  };
}

function summarise(body: Fields, event: string): Summary {
  const where = all`in ${body.text("repository.full_name")}`;
  const by = all`by ${body.text("sender.login")}`;
  if (["workflow_run", "workflow_job", "check_run", "check_suite"].includes(event))
    return ci(body, event, words(where, by));
  if (event === "push") return push(body, words(where, by));
  if (body.has("issue") || body.has("pull_request") || body.has("discussion")) return conversation(body, where);
  if (event === "deployment_status" || event === "status") {
    const status = event === "status" ? body : body.at(event);
    const outcome = status.text("state");
    const what =
      event === "status"
        ? words("Status", body.text("context"))
        : words("Deployment", body.text("deployment.id"), all`to ${status.text("environment")}`);
    const commit = words(body.text("deployment.ref"), body.text("deployment.sha", "sha").slice(0, 12));
    const link = status.link("log_url", "target_url") || all`${body.link("repository.html_url")}/deployments`;
    return {
      outcome,
      branch: body.text("deployment.ref"),
      lines: [
        `${words(what, where, by)}: ${outcome || "updated"}`,
        all`Commit: ${commit}`,
        status.text("description"),
        link,
      ],
    };
  }
  if (event === "release") {
    const release = body.at(event);
    const headline = words(
      "Release",
      release.text("tag_name"),
      all`"${release.text("name")}"`,
      body.text("action"),
      where,
      by,
    );
    return { lines: [headline, release.long("body", BODY_BYTES), release.link("html_url")] };
  }
  const link = body.link(
    `${event}.html_url`,
    "comment.html_url",
    "alert.html_url",
    "run.html_url",
    "repository.html_url",
  );
  return {
    lines: [
      words("Event", dotted(event, body.text("action")), body.text("ref"), where, by),
      body.long("comment.body", BODY_BYTES),
      link,
    ],
  };
}

function ci(body: Fields, event: string, whereAndWho: string): Summary {
  const run = body.at(event);
  const known = (text: string): string => (text === WITHHELD ? "" : text);
  const name = known(body.text("workflow.name", `${event}.name`, `${event}.app.name`)) || run.text("path");
  const branch = known(run.text("head_branch", "check_suite.head_branch"));
  const outcome = run.text("conclusion");
  const noun = { workflow_run: "Workflow", workflow_job: "Job", check_run: "Check" }[event] ?? "Check suite";
  const failedSteps = run.list("steps").filter((step) => step.text("conclusion") === "failure");
  const sha = run.text("head_sha");
  const ids = [
    all`${event.replace("workflow_", "")}_id ${run.text("id")}`,
    all`run_id ${run.text("run_id")}`,
    Number(run.text("run_attempt")) > 1 ? `attempt ${run.text("run_attempt")}` : "",
    ...run.list("pull_requests").map((request) => all`PR #${request.text("number")}`),
  ];
  return {
    outcome,
    branch,
    supersedes: all`${event} ${body.text("repository.full_name")} ${run.text("id")}`,
    lines: [
      `${words(noun, all`"${name}"`, all`of "${known(run.text("workflow_name"))}"`, all`on ${branch}`, whereAndWho)}: ${outcome || run.text("status") || "updated"}`,
      all`Failed steps: ${commas(failedSteps.map((step) => step.text("name")))}`,
      words(run.text("output.title"), run.long("output.summary", 300)),
      run.text("head_branch", "check_suite.head_branch") === WITHHELD
        ? "Names are withheld, as this may come from a fork."
        : "",
      all`Commit: ${words(sha.slice(0, 12), run.subject("head_commit.message"))}`,
      commas(ids),
      run.link("html_url") || all`${body.link("repository.html_url")}/commit/${sha}/checks`,
    ],
  };
}

function push(body: Fields, whereAndWho: string): Summary {
  const [, type, name = ""] = /^(?:refs\/(heads|tags)\/)?(.*)$/.exec(body.text("ref")) ?? [];
  const verb = body.has("deleted") ? "Deleted" : body.has("forced") ? "Force-pushed" : "Pushed";
  const commits = body.list("commits");
  return {
    branch: type === "heads" ? name : undefined,
    lines: [
      words(verb, type === "tags" ? "tag" : "branch", name, whereAndWho),
      ...commits.slice(-5).map((commit) => words(commit.text("id").slice(0, 12), commit.subject("message"))),
      commits.length > 5 ? `and ${commits.length - 5} earlier commits` : "",
      body.link("compare", "compare_url", "head_commit.url"),
    ],
  };
}

function conversation(body: Fields, where: string): Summary {
  const key = ["pull_request", "issue", "discussion"].find((candidate) => body.has(candidate)) ?? "";
  const thread = body.at(key);
  const noun = thread.has("pull_request") || body.has("is_pull") ? "pull request" : key.replace("_", " ");
  const title = words(noun, all`#${thread.text("number")}`, all`"${thread.text("title")}"`, where);
  const action = body.text("action") === "closed" && thread.has("merged") ? "merged" : body.text("action");
  const branch = thread.text("head.ref");
  const remark = ["comment", "review"].find((candidate) => body.has(candidate));
  if (remark) {
    const said = body.at(remark);
    const author = said.text("user.login") || body.text("sender.login");
    return {
      branch,
      lines: [
        words(
          remark === "comment" ? "Comment" : "Review",
          all`(${said.text("state", "type")})`,
          action,
          all`by ${author}`,
          "on",
          title,
        ),
        all`At ${words(said.text("path"), all`line ${said.text("line", "original_line")}`)}`,
        said.long("body", BODY_BYTES) || said.long("content", BODY_BYTES),
        said.link("html_url") || thread.link("html_url"),
      ],
    };
  }
  return {
    branch,
    lines: [
      words(
        body.text("sender.login"),
        action === "synchronize" ? "pushed to" : action,
        title,
        all`with "${body.text("label.name")}"`,
      ),
      words(all`${branch} into ${thread.text("base.ref")}`, all`at ${thread.text("head.sha").slice(0, 12)}`),
      ["opened", "edited", "reopened", "created"].includes(action) ? thread.long("body", BODY_BYTES) : "",
      thread.link("html_url"),
    ],
  };
}
