import { jsonOrText } from "../../../../base/index.ts";
import { validCode } from "../../../code-ref.ts";
import type { CodeRef } from "../../../source.ts";
import type { Reading } from "../../provider.ts";
import { all, Fields } from "../../summary/fields.ts";
import { isRun } from "./ci.ts";

/** Read it before the gate, which withholds hashes along with a stranger's text. It holds no name from a fork. */
export function locate(body: Fields, event: string, isGitHub: boolean): Pick<Reading, "code" | "branch"> {
  if (event.startsWith("action_run_")) return locateForgejoRun(body.at("run"));
  return { code: isRun(event) ? codeOfRun(body, event, isGitHub) : codeOfOther(body, event) };
}

function ofPullRequest(number: string, commit?: string): CodeRef | undefined {
  return validCode({ commit, ref: `refs/pull/${number}/head`, pullRequest: number });
}

function codeOfOther(body: Fields, event: string): CodeRef | undefined {
  if (event === "push") return validCode({ commit: body.whole("head_commit.id", "after"), ref: body.whole("ref") });
  const number = body.whole("pull_request.number", "issue.number", "number");
  // A review may be of an earlier commit, but what answers it belongs on the head.
  if (body.has("pull_request") || body.has("issue.pull_request") || body.has("is_pull"))
    return ofPullRequest(number, body.whole("pull_request.head.sha"));
  const commit = body.whole("deployment.sha", "sha", "comment.commit_id");
  return ofMergeQueue(body.whole("deployment.ref", "branches.0.name")) ?? validCode({ commit });
}

/** A merge queue tests a commit of its own making, on which no fix can be based. */
function ofMergeQueue(branch: string): CodeRef | undefined {
  const number = /^gh-readonly-queue\/.+\/pr-(\d+)-[\da-f]+$/.exec(branch)?.[1];
  return number ? ofPullRequest(number) : undefined;
}

function codeOfRun(body: Fields, event: string, isGitHub: boolean): CodeRef | undefined {
  const run = body.at(event);
  const [commit, trigger] = [run.whole("head_sha"), run.text("event")];
  const branch = run.whole("head_branch", "check_suite.head_branch");
  // Gitea's path is FILE@REF, and at 1.25 nothing else names the pull request.
  const pathRef = isGitHub ? "" : (/@(refs\/.+)$/.exec(run.whole("path"))?.[1] ?? "");
  // The list holds every open pull request from that branch, even those into other repositories.
  const requests = run
    .list("pull_requests")
    .filter((request) => ["", body.text("repository.id")].includes(request.text("base.repo.id")));
  const request =
    requests.find((each) => each.whole("head.sha") === commit) ??
    (trigger.startsWith("pull_request") ? requests[0] : undefined);
  const number = /@refs\/pull\/(\d+)\/\w+$/.exec(run.whole("path"))?.[1] ?? request?.whole("number");
  // GitHub's jobs and checks do not say whether their branch is a fork's. Gitea names only the repository's own.
  const head = run.text("head_repository.full_name");
  const isOwn = head ? head === body.text("repository.full_name") : !isGitHub && !trigger.startsWith("pull_request");
  const ref = pathRef || (isOwn ? all`refs/${trigger === "release" ? "tags" : "heads"}/${branch}` : "");
  return ofMergeQueue(branch) ?? (number ? ofPullRequest(number, commit) : validCode({ commit, ref }));
}

function locateForgejoRun(run: Fields): Pick<Reading, "code" | "branch"> {
  const [commit, name] = [run.whole("commit_sha"), run.whole("prettyref")];
  // Only the event that started the run tells a tag from a branch, and names a pull request's branch.
  const cause = new Fields(jsonOrText(run.whole("event_payload")));
  if (!/^#\d+$/.test(name)) {
    const ref = `refs/${cause.whole("ref") === `refs/tags/${name}` ? "tags" : "heads"}/${name}`;
    return { code: validCode({ commit, ref }) };
  }
  const branch = run.has("is_fork_pull_request") ? "" : cause.text("pull_request.head.ref");
  return { code: ofPullRequest(name.slice(1), commit), branch: branch.startsWith("refs/") ? "" : branch };
}
