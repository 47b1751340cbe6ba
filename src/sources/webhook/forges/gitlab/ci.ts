import type { Reading } from "../../provider.ts";
import { all, commas, dotted, type Fields, words } from "../../summary/fields.ts";
import { unlessWithheld, WITHHELD } from "../withhold.ts";
import { NAMES_WITHHELD, quoted, runOrder, stageOf } from "../wording.ts";

/** What the states of a pipeline, job or deployment have in common. Read it before the gate withholds the names. */
export function identify(body: Fields, event: string, repository: string): Pick<Reading, "stateOf" | "order"> {
  const prefix = `${event} ${repository}`;
  if (event === "job") {
    // A job that is retried gets a new, higher id.
    const job = all`${body.text("pipeline_id")} ${body.text("build_name")}` || body.text("build_id");
    return { stateOf: all`${prefix} ${job}`, order: body.number("build_id") * 10 + stageOf(body.text("build_status")) };
  }
  if (event === "deployment") {
    const order = runOrder(0, body.time("status_changed_at"), stageOf(body.text("status")));
    return { stateOf: all`${prefix} ${body.text("deployment_id")}`, order };
  }
  if (event !== "pipeline") return {};
  // A pipeline that is retried keeps its id, and only the times of its jobs show that it runs again.
  const pipeline = body.at("object_attributes");
  const times = [pipeline, ...body.list("builds")].map((each) => each.time("created_at", "started_at", "finished_at"));
  const latest = times.reduce((a, b) => Math.max(a, b));
  const order = runOrder(0, latest, stageOf(pipeline.text("status")));
  return { stateOf: all`${prefix} ${pipeline.text("id")}`, order };
}

export function readPipelineOrJob(body: Fields, event: string, whereAndWho: string, repository: string): Reading {
  const isJob = event === "job";
  const status = body.text(isJob ? "build_status" : "object_attributes.status");
  const id = body.text(isJob ? "build_id" : "object_attributes.id");
  const shaPath = isJob ? "sha" : "object_attributes.sha";
  const branch = unlessWithheld(body.text("merge_request.source_branch", "object_attributes.ref", "ref"));
  const failed = body.list("builds").filter((job) => job.text("status") === "failed" && !job.has("allow_failure"));
  const isAllowed = status === "failed" && body.has("build_allow_failure");
  const what = words(isJob ? "Job" : "Pipeline", id, quoted(body.text("build_name")), all`on ${branch}`, whereAndWho);
  return {
    kind: dotted(event, isAllowed ? "allowed_failure" : status),
    failedRun: !isJob && status === "failed" ? Number(id) : undefined,
    isRepeat: isJob,
    branch: branch.startsWith("refs/merge-requests/") ? "" : branch,
    subject: all`${repository}!${body.text("merge_request.iid")}` || all`${repository}@${body.text(shaPath)}`,
    lines: [
      words(`${what}: ${status || "updated"}`, isAllowed ? "(allowed to fail)" : ""),
      all`Failed jobs: ${commas(failed.map((job) => words(job.text("name"), all`(${job.text("id")})`)))}`,
      status === "failed" ? all`Reason: ${body.text("build_failure_reason")}` : "",
      body.text("commit") === WITHHELD ? NAMES_WITHHELD : "",
      all`Commit: ${body.commit(shaPath, "commit.message")}`,
      commas([all`pipeline ${body.text("pipeline_id")}`, all`merge request !${body.text("merge_request.iid")}`]),
    ],
    link: all`${repository}/-/${event}s/${id}`,
  };
}

export function readDeployment(body: Fields, whereAndWho: string, repository: string): Reading {
  const told = (path: string): string => unlessWithheld(body.text(path));
  const what = words("Deployment", told("deployment_id"), all`to ${told("environment")}`, whereAndWho);
  return {
    kind: dotted("deployment", told("status")),
    isRepeat: body.has("deployable_id"),
    branch: told("ref"),
    lines: [
      `${what}: ${told("status") || "updated"}`,
      all`Commit: ${words(told("ref"), told("short_sha"), told("commit_title"))}`,
    ],
    link: body.link("deployable_url") || repository,
  };
}
