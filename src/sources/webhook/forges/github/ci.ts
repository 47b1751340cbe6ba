import type { Summary } from "../../provider.ts";
import { all, commas, type Fields, indented, words } from "../../summary/fields.ts";
import { unlessWithheld, WITHHELD } from "../withhold.ts";
import { NAMES_WITHHELD, quoted, runOrder, stageOf } from "../wording.ts";

/** `outcome` ends the event's kind. */
export type CiSummary = Summary & { outcome: string };

/** Gitea's own Actions post statuses as this user. */
export const ACTIONS_USER_ID = "-2";

const NOUNS: Record<string, string> = {
  workflow_run: "Workflow",
  workflow_job: "Job",
  check_run: "Check",
  check_suite: "Check suite",
};

export const isRun = (event: string): boolean => Object.hasOwn(NOUNS, event);

/** What a run's, job's, check's or status's states have in common. Read it before the gate withholds the names. */
export function identify(body: Fields, event: string): Pick<Summary, "stateOf" | "order"> {
  const prefix = `${event} ${body.text("repository.full_name", "run.repository.full_name")}`;
  const run = body.at(event);
  const stage = stageOf(run.text("conclusion", "status"));
  const [attempt, name] = [run.number("run_attempt"), run.text("name")];
  const time = run.time("created_at", "started_at", "updated_at", "completed_at");
  if (event === "workflow_job") {
    // A job that is run again gets a new id. Two jobs can share a name, so in one attempt a failure outranks a success.
    const hasFailed = ["failure", "timed_out"].includes(run.text("conclusion"));
    const job = all`${run.text("run_id")} ${name}` || run.text("id");
    return { stateOf: all`${prefix} ${job}`, order: runOrder(attempt, 0, stage + Number(hasFailed)) };
  }
  if (event === "check_run") {
    const check = all`${run.text("check_suite.id")} ${name}` || run.text("id");
    return { stateOf: all`${prefix} ${check}`, order: runOrder(0, time, stage) };
  }
  if (isRun(event)) return { stateOf: all`${prefix} ${run.text("id")}`, order: runOrder(attempt, time, stage) };
  // Each status is a new record, with a higher id.
  if (event === "status")
    return { stateOf: all`${prefix} ${body.text("sha")} ${body.text("context")}`, order: body.number("id") };
  if (event === "deployment_status")
    return { stateOf: all`${prefix} ${body.text("deployment.id")}`, order: run.number("id") };
  if (!event.startsWith("action_run_")) return {};
  return { stateOf: all`run ${body.link("run.html_url")}`, order: body.time("run.stopped", "run.updated") };
}

/** One failure is reported for its job, as a check or a status, and for its run. Only the run's event stands for it. */
export function placeInRun(body: Fields, event: string, isGitHub: boolean): Pick<Summary, "failedRun" | "isRepeat"> {
  if (event === "action_run_failure") return { failedRun: body.number("run.id") };
  const hasFailed = /^(?:failure|timed_out)$/.test(body.text("workflow_run.conclusion"));
  if (event === "workflow_run") return hasFailed ? { failedRun: body.number("workflow_run.id") } : {};
  const isOfActions =
    body.text("check_run.app.slug") === "github-actions" ||
    (event === "deployment_status" && body.has("workflow_run")) ||
    (event === "status" && !isGitHub && body.text("sender.id") === ACTIONS_USER_ID);
  // Other CI's checks each say what failed, which their suite does not.
  return { isRepeat: isOfActions || event === "workflow_job" || event === "check_suite" };
}

export function summariseRun(body: Fields, event: string, whereAndWho: string): CiSummary {
  const run = body.at(event);
  const repository = body.link("repository.html_url");
  const name =
    unlessWithheld(body.text("workflow.name", `${event}.name`, `${event}.app.name`)) ||
    run.text("path").replace(/@.*/, "");
  const branch = unlessWithheld(run.text("head_branch", "check_suite.head_branch"));
  const outcome = run.text("conclusion");
  const failedSteps = run.list("steps").filter((step) => step.text("conclusion") === "failure");
  const requests = run.list("pull_requests").filter((request) => request.text("base") !== WITHHELD);
  // Gitea names the pull request only in the workflow's path.
  const numbers =
    /@refs\/pull\/(\d+)\//.exec(run.text("path"))?.slice(1) ?? requests.map((each) => each.text("number"));
  const what = words(NOUNS[event] ?? "", quoted(name), all`of ${quoted(run.text("workflow_name"))}`, all`on ${branch}`);
  return {
    outcome,
    branch,
    subject: all`${repository}#${numbers[0] ?? ""}` || all`${repository}@${run.text("head_sha")}`,
    lines: [
      `${words(what, whereAndWho)}: ${outcome || run.text("status") || "updated"}`,
      all`Failed steps: ${commas(failedSteps.map((step) => step.text("name")))}`,
      words(run.text("output.title"), indented(run.whole("output.summary"), 300)),
      event !== "workflow_run" && run.text("name", "head_branch") === WITHHELD ? NAMES_WITHHELD : "",
      all`Commit: ${run.commit("head_sha", "head_commit.message")}`,
      commas([
        all`${event.replace("workflow_", "")}_id ${run.text("id")}`,
        all`run_id ${run.text("run_id")}`,
        run.number("run_attempt") > 1 ? `attempt ${run.text("run_attempt")}` : "",
        ...numbers.map((number) => all`PR #${number}`),
      ]),
    ],
    link: run.link("html_url") || all`${repository}/commit/${run.text("head_sha")}/checks`,
  };
}

export function summariseForgejoRun(body: Fields, whereAndWho: string): Summary {
  const run = body.at("run");
  const ref = run.text("prettyref");
  const isPullRequest = /^#\d+$/.test(ref);
  const what = words("Workflow", quoted(run.text("workflow_id")), all`on ${ref}`, whereAndWho);
  return {
    branch: isPullRequest ? undefined : ref,
    subject: all`${run.link("repository.html_url")}${isPullRequest ? ref : all`@${run.text("commit_sha")}`}`,
    lines: [
      `${what}: ${run.text("status") || body.text("action") || "updated"}`,
      all`Commit: ${words(run.text("commit_sha").slice(0, 12), unlessWithheld(run.text("title")))}`,
      all`run ${run.text("index_in_repo")}`,
    ],
    link: run.link("html_url"),
  };
}

/** A commit's status, or a deployment's. */
export function summariseStatus(body: Fields, event: string, whereAndWho: string): CiSummary {
  const status = event === "status" ? body : body.at(event);
  const repository = body.link("repository.html_url");
  const told = (path: string): string => unlessWithheld(status.text(path));
  const [outcome, sha] = [status.text("state"), body.text("deployment.sha", "sha")];
  const branch = unlessWithheld(body.text("deployment.ref"));
  const what =
    event === "status"
      ? words("Status", told("context"))
      : words("Deployment", body.text("deployment.id"), all`to ${told("environment")}`);
  return {
    outcome,
    branch,
    subject: all`${repository}@${sha}`,
    lines: [
      `${words(what, whereAndWho)}: ${outcome || "updated"}`,
      body.text("context", "deployment.ref") === WITHHELD ? NAMES_WITHHELD : "",
      all`Commit: ${words(branch, sha.slice(0, 12))}`,
      told("description"),
    ],
    link:
      status.link("log_url", "target_url") ||
      (event === "status" ? all`${repository}/commit/${sha}` : all`${repository}/deployments`),
  };
}
