import type { Fields } from "../../summary/fields.ts";
import { notListed } from "../authors.ts";
import { WITHHELD, withholdFields, withholdWhere } from "../withhold.ts";
import { ACTIONS_USER_ID } from "./ci.ts";
import type { Trust } from "./trust.ts";

/** Whoever opens a pull request from a fork chooses its branch name, its commit messages and every name in its workflows. */

/** Runs that these start are titled by a commit, or by a person with write access. */
const WRITERS_TRIGGERS = ["push", "schedule", "workflow_dispatch", "repository_dispatch", "release", "merge_group"];

/** Says why a run is refused, or else takes out of `body` what a fork's author may have chosen. */
export function gateCi(body: Fields, event: string, trust: Trust): string | undefined {
  if (event.startsWith("action_run_")) return gateForgejoRun(body, trust);
  const refused =
    (body.has("workflow_run") ? gateRun(body, trust) : undefined) ??
    (["workflow_job", "check_run", "check_suite"].includes(event) ? gateCheck(body, event, trust) : undefined);
  if (refused || trust.isPrivate) return refused;

  if (event === "status") withholdStatus(body);
  if (body.has("deployment")) withholdDeployment(body);
  if (event === "code_scanning_alert" && body.text("alert.most_recent_instance.ref", "ref").startsWith("refs/pull/"))
    withholdFields(body.at("alert"), "most_recent_instance", "instances");
  // These lists also hold pull requests into forks, whose base branch and title are the fork owner's.
  for (const path of ["workflow_run", "check_run", "check_run.check_suite", "check_suite"]) {
    for (const request of body.list(`${path}.pull_requests`))
      if (request.text("base.repo.id") !== request.text("head.repo.id")) withholdFields(request, "base", "head");
  }
  withholdFields(body, "pull_requests");
  return undefined;
}

function gateRun(body: Fields, { isGitHub, isPrivate, knows }: Trust): string | undefined {
  const run = body.at("workflow_run");
  const trigger = run.text("event");
  const isPullRequest = trigger.startsWith("pull_request");
  const head = run.text("head_repository.full_name");
  if (head || isGitHub) {
    // A fork that has been deleted leaves no head repository, and the run inside a deployment never has one.
    const isFork = head ? head !== body.text("repository.full_name") : isPullRequest;
    const owner = run.at("head_repository.owner", "actor");
    if (isFork && !isPrivate && !knows(owner)) return notListed(owner, "A run from a fork owned");
  } else if (isPullRequest) {
    // Gitea does not say where a pull request's code is, but only who started the run.
    const starter = run.has("actor") ? run.at("actor") : body.at("sender");
    if (!knows(starter)) return notListed(starter, "A run for a pull request, started");
  }
  // Other runs are titled after an issue or a pull request, which may be a stranger's whoever started the run.
  const isVetted = WRITERS_TRIGGERS.includes(trigger) || (head && trigger === "pull_request");
  if (trigger && !isVetted && !isPrivate) withholdFields(run, "display_title", "name");
  if (isPullRequest && !head && !isPrivate) {
    withholdFields(run, "head_branch", "head_commit");
    // Gitea's path is FILE@REF. `workflow` comes from the default branch, and so vouches for the file's name.
    if (!body.has("workflow")) run.replace("path", run.whole("path").replace(/^.*(?=@)|^.+/s, WITHHELD));
  }
  return undefined;
}

function gateForgejoRun(body: Fields, { isPrivate, knows }: Trust): string | undefined {
  const run = body.at("run");
  const isFork = run.has("is_fork_pull_request");
  // It holds the whole event that started the run, as one string.
  withholdFields(body, "run.event_payload", "last_run.event_payload", "last_run.title");
  if (isFork && !knows(run.at("trigger_user"))) return notListed(run.at("trigger_user"), "A run from a fork, started");
  if (isPrivate) return undefined;
  if (!WRITERS_TRIGGERS.includes(run.text("trigger_event", "event"))) withholdFields(run, "title");
  if (isFork) withholdFields(body, "run.workflow_id", "last_run.workflow_id");
  return undefined;
}

/** These payloads do not say whether the code came from a fork. */
function gateCheck(body: Fields, event: string, { isGitHub, isPrivate, knows }: Trust): string | undefined {
  if (isPrivate) return undefined;
  const check = body.at(event);
  const suite = event === "check_run" ? check.at("check_suite") : check;
  const startedByKnown = knows(body.at("sender")) && check.number("run_attempt") <= 1;
  if (event !== "workflow_job" && suite.at("head_branch").value === null && !startedByKnown)
    return notListed(body.at("sender"), "A check of a fork, started");
  // Gitea names the branch only when it is the repository's own.
  const isOwnBranch = isGitHub
    ? suite.list("pull_requests").some((request) => request.text("head.repo.id") === body.text("repository.id"))
    : Boolean(check.text("head_branch"));
  if (startedByKnown || isOwnBranch) return undefined;
  withholdFields(check, "name", "workflow_name", "head_branch", "head_commit", "steps", "labels", "output");
  withholdFields(body, "deployment", `${event}.deployment`, `${event}.check_suite.head_branch`);
  return undefined;
}

/** Any commit can get a status, and its context is often the name of a job. */
function withholdStatus(body: Fields): void {
  const mayBeFork =
    body.text("sender.id") === ACTIONS_USER_ID
      ? !/ \((?:push|release)\)$/.test(body.whole("context"))
      : body.has("branches") && body.list("branches").length === 0;
  withholdFields(body, "commit", ...(mayBeFork ? ["context"] : []));
}

/** A preview of a fork's pull request is deployed under the fork's branch name, which then shows in other fields too. */
function withholdDeployment(body: Fields): void {
  const ref = body.text("deployment.ref");
  const trigger = body.text("workflow_run.event");
  const isHarmless = ref === body.text("repository.default_branch") || /^(?:[\da-f]{7,64}|v?\d[\d.]*|)$/.test(ref);
  if (isHarmless || WRITERS_TRIGGERS.includes(trigger)) return;
  const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\d]/gu, "");
  const start = letters(ref).slice(0, 12);
  const repeatsRef = (key: string, value: unknown): boolean =>
    /environment|description|_url$|^(?:task|name)$/.test(key) &&
    typeof value === "string" &&
    letters(value).includes(start);
  for (const path of ["deployment", "deployment_status", "check_run", ""]) withholdWhere(body.at(path), repeatsRef);
  withholdFields(body, "deployment.ref", "deployment.payload", "workflow_run.head_branch");
}
