import { DAY } from "../../../../base/index.ts";
import { isSigned } from "../../../../forges/signature.ts";
import type { Provider, Reading, ReadOptions, Summary } from "../../provider.ts";
import { giteaSignature, signedBody } from "../../request/verify.ts";
import { all, dotted, type Fields, words } from "../../summary/fields.ts";
import { outline } from "../../summary/outline.ts";
import { loginOf } from "../authors.ts";
import { lastCommits } from "../wording.ts";
import { identify, isRun, placeInRun, summariseForgejoRun, summariseRun, summariseStatus } from "./ci.ts";
import { locate } from "./code.ts";
import { gate } from "./gate.ts";
import { summariseSecurity } from "./security.ts";
import { summariseThread } from "./threads.ts";
import { outsideIssueIn, trustIn } from "./trust.ts";

/** The fields that give each kind away, for a payload that comes without its header. */
const KIND_BY_FIELDS = [
  ["ping", "zen"],
  ["issue_comment", "comment", "issue"],
  ["pull_request_review_comment", "comment", "pull_request"],
  ["pull_request_review", "review"],
  ["issues", "issue"],
  ["push", "pusher"],
  ["status", "sha", "state", "context"],
  ["dependabot_alert", "alert.dependency"],
  ...["deployment_status", "workflow_run", "workflow_job", "check_run", "check_suite", "pull_request", "release"].map(
    (key) => [key, key],
  ),
];

const DEFAULT_EVENTS = [
  ...["failure", "timed_out", "startup_failure"].map((outcome) => `*.completed.${outcome}`),
  ...["deployment_status.*", "status"].flatMap((event) => [`${event}.failure`, `${event}.error`]),
  ...["issues.opened", "pull_request.opened", "issue_comment.created"],
];

/** Fields that the first line of a summary tells, or that are the same in every event. */
const TOLD = ["action", "repository", "sender", "installation", "enterprise", "organization"];
const OWNER_FACTS = ["description", "visibility", "default_branch", "stargazers_count", "app_slug", "account.login"];

export const github: Provider = {
  verify: signedBody("x-hub-signature-256", "sha256"),
  proof: "the X-Hub-Signature-256 header",
  kindHeaders: ["x-github-event"],
  idHeaders: ["x-github-delivery"],
  replayMs: 3 * DAY,
  defaultEvents: [...DEFAULT_EVENTS, "pull_request_review.submitted", "pull_request_review_comment.created"],
  read,
};

/** Forgejo too. */
export const gitea: Provider = {
  verify: giteaSignature,
  proof: "the X-Gitea-Signature header",
  kindHeaders: ["x-gitea-event", "x-forgejo-event"],
  idHeaders: ["x-gitea-delivery", "x-forgejo-delivery"],
  replayMs: DAY,
  defaultEvents: [
    ...DEFAULT_EVENTS,
    ...["pull_request_approved", "pull_request_rejected", "pull_request_comment", "action_run_failure"],
  ],
  read,
};

function read(body: Fields, named: string, options: ReadOptions): Reading {
  const event = named || guessEvent(body);
  const repository = body.at("run.repository", "repository");
  const state = identify(body, event);
  const { code, branch } = locate(body, event, options.type === "github");
  const outsideIssue = body.has("changes.old_repository") ? outsideIssueIn(body, options) : undefined;
  const isOwnRequest = Boolean(code?.pullRequest) && isSigned(body.whole("pull_request.body", "issue.body"));
  const ci = placeInRun(body, event, options.type === "github");
  const refused = gate(body, event, trustIn(body, repository, options));
  const { outcome = "", ...summary } = summarise(body, event, repository);
  return {
    ...state,
    ...summary,
    ...ci,
    isOwnRequest,
    code,
    branch: branch || summary.branch,
    refused,
    outsideIssue,
    kind: dotted(event, body.text("action"), outcome),
    key: options.poll && event === "workflow_run" ? keyOfEndedRun(body.at(event)) : undefined,
    repository: repository.link("html_url"),
  };
}

/** The same for a run's webhook and for the run as polled. Gitea does not count attempts. */
export function keyOfEndedRun(run: Fields): string {
  if (!run.has("conclusion")) return "";
  return `run ${run.text("id")} ${run.number("run_attempt") || run.time("completed_at") || 1}`;
}

function guessEvent(body: Fields): string {
  if (body.has("run.workflow_id")) return `action_run_${body.text("action")}`;
  return KIND_BY_FIELDS.find(([, ...paths]) => paths.every((path) => body.has(path)))?.[0] ?? "unknown";
}

function summarise(body: Fields, event: string, repository: Fields): Summary & { outcome?: string } {
  const where = all`in ${repository.text("full_name") || body.text("organization.login")}`;
  const whereAndWho = words(where, all`by ${loginOf(body.at("sender", "run.trigger_user"))}`);
  if (isRun(event)) return summariseRun(body, event, whereAndWho);
  if (event.startsWith("action_run_")) return summariseForgejoRun(body, whereAndWho);
  if (event === "status" || event === "deployment_status") return summariseStatus(body, event, whereAndWho);
  if (event === "push") return summarisePush(body, whereAndWho);
  if (event === "release") return summariseRelease(body, whereAndWho);
  const summary = summariseThread(body, where) ?? summariseSecurity(body, event, where);
  return summary ?? summariseOther(body, event, whereAndWho);
}

function summarisePush(body: Fields, whereAndWho: string): Summary {
  const [, type, name = ""] = /^(?:refs\/(heads|tags)\/)?(.*)$/.exec(body.text("ref")) ?? [];
  const verb = body.has("deleted") ? "Deleted" : body.has("forced") ? "Force-pushed" : "Pushed";
  return {
    branch: type === "heads" ? name : undefined,
    lines: [words(verb, type === "tags" ? "tag" : "branch", name, whereAndWho), ...lastCommits(body)],
    link: body.link("compare", "compare_url", "head_commit.url"),
  };
}

function summariseRelease(body: Fields, whereAndWho: string): Summary {
  const release = body.at("release");
  const what = words("Release", release.text("tag_name"), all`"${release.text("name")}"`);
  const heading = words(what, body.text("action"), whereAndWho);
  return { lines: [heading], prose: release.whole("body"), link: release.link("html_url") };
}

function summariseOther(body: Fields, event: string, whereAndWho: string): Summary {
  const { lines, link } = outline(body, event === "deployment" ? [...TOLD, "workflow", "workflow_run"] : TOLD);
  // Some events, such as a star, have no object of their own.
  const owner = ["repository", "installation", "organization"].find((key) => body.has(key)) ?? "sender";
  const facts = OWNER_FACTS.map((key) => all`${owner}.${key}: ${body.text(`${owner}.${key}`)}`);
  return {
    lines: [words("Event", dotted(event, body.text("action")), whereAndWho), ...(lines.length > 0 ? lines : facts)],
    link: link || body.link(`${owner}.html_url`, "sender.html_url"),
  };
}
