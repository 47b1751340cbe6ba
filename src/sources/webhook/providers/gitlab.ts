import { DAY } from "../../../base/units.ts";
import { isListed, notListed, WITHHELD, withholdAllBut, withholdFields, withholdObject } from "../authors.ts";
import { all, BODY_BYTES, commas, dotted, Fields, words } from "../fields.ts";
import type { Provider, Reading } from "../provider.ts";
import { anyOf, plainSecret, standardWebhooks } from "../verify.ts";

export const gitlab: Provider = {
  verify: anyOf(plainSecret("x-gitlab-token"), standardWebhooks),
  proof: "the X-Gitlab-Token header, or a signing token's signature",
  idHeaders: ["webhook-id", "idempotency-key"],
  replayMs: DAY,
  quiet: ["pipeline.failed", "job.failed", "deployment.failed", "issue.open", "merge_request.open", "note.create"],
  read(body, _event, { authors }) {
    const event = body.text("object_kind").replace(/^build$/, "job") || "unknown";
    const user = body.has("user")
      ? body.at("user")
      : new Fields({ id: body.text("user_id"), username: body.text("user_username") });
    const refused = gate(body, event, user, authors);
    const repository = body.link("project.web_url", "repository.homepage");
    const context = words(
      all`in ${body.text("project.path_with_namespace") || repository.replace(/^\w+:\/\/[^/]+\//, "")}`,
      all`by ${user.text("username")}`,
    );
    return { ...summarise(body, event, context, repository), refused, repository };
  },
};

/** Says why the event is refused, or else takes strangers' text out of `body`. */
function gate(body: Fields, event: string, user: Fields, authors?: string[]): string | undefined {
  const userIsListed = isListed(user, authors);
  // GitLab names the user who acted, and gives only an id for whoever wrote the issue or request.
  const wrote = (path: string): boolean => {
    const id = body.text(`${path}.author_id`);
    return id === user.text("id") ? userIsListed : isListed(new Fields({ id }), authors);
  };

  if (["pipeline", "job", "deployment"].includes(event)) {
    const isFork = body.text("merge_request.source_project_id") !== body.text("merge_request.target_project_id");
    if (isFork && !userIsListed) return notListed(user, "A pipeline for a fork, started");
    if (isFork || !userIsListed) {
      withholdFields(body, "commit", "commit_title");
      withholdObject(body, "merge_request");
    }
    // A job does not say whose merge request it runs for.
    if (event === "job" && body.text("ref").startsWith("refs/merge-requests/"))
      withholdFields(body, "commit", "build_name", "build_stage", "environment");
    if (isFork)
      withholdFields(body, "object_attributes.ref", "object_attributes.name", "object_attributes.stages", "builds");
    return undefined;
  }
  if (!["note", "issue", "merge_request", "push", "tag_push"].includes(event)) {
    if (!userIsListed) withholdAllBut(body, "object_kind", "project");
    return undefined;
  }
  if (!userIsListed) return notListed(user, "Written");
  const othersWork = ["issue", "merge_request", "snippet", "commit"].filter((path) => body.has(path) && !wrote(path));
  for (const path of othersWork) withholdObject(body, path);
  if (othersWork.length > 0)
    withholdFields(
      body,
      "object_attributes.st_diff",
      "object_attributes.position",
      "object_attributes.original_position",
    );

  const action = body.text("object_attributes.action");
  if (["issue", "merge_request"].includes(event) && action !== "open" && !wrote("object_attributes")) {
    withholdObject(body, "object_attributes");
    Object.assign(body.at("object_attributes").value ?? {}, { action });
    withholdFields(body, "changes");
  }
  return undefined;
}

function summarise(
  body: Fields,
  event: string,
  context: string,
  repository: string,
): Pick<Reading, "kind" | "lines" | "branch" | "supersedes"> {
  const object = body.at("object_attributes");
  const action = object.text("action");
  if (event === "pipeline" || event === "job") {
    const isJob = event === "job";
    const [status, id] = isJob
      ? [body.text("build_status"), body.text("build_id")]
      : [object.text("status"), object.text("id")];
    const branch = body.text("object_attributes.ref", "ref").replace(WITHHELD, "");
    const failed = body.list("builds").filter((job) => job.text("status") === "failed");
    return {
      kind: dotted(event, body.has("build_allow_failure") && status === "failed" ? "allowed_failure" : status),
      branch,
      supersedes: all`${event} ${repository} ${id}`,
      lines: [
        `${words(isJob ? "Job" : "Pipeline", id, all`"${body.text("build_name")}"`, all`on ${branch}`, context)}: ${status || "updated"}`,
        all`Failed jobs: ${commas(failed.map((job) => words(job.text("name"), all`(${job.text("id")})`)))}`,
        status === "failed" ? all`Reason: ${body.text("build_failure_reason")}` : "",
        all`Commit: ${words(body.text("object_attributes.sha", "sha").slice(0, 12), body.subject("commit.message"))}`,
        commas([all`pipeline ${body.text("pipeline_id")}`, all`merge request !${body.text("merge_request.iid")}`]),
        all`${repository}/-/${event}s/${id}`,
      ],
    };
  }
  if (event === "note") {
    const target =
      all`merge request !${body.text("merge_request.iid")}` ||
      all`issue #${body.text("issue.iid")}` ||
      object.text("noteable_type");
    const headline = words(
      "Comment",
      all`on ${target}`,
      all`"${body.text("merge_request.title", "issue.title")}"`,
      context,
    );
    return {
      kind: dotted(event, action || "create"),
      branch: body.text("merge_request.source_branch"),
      lines: [headline, object.long("note", BODY_BYTES), object.link("url")],
    };
  }
  if (event === "issue" || event === "merge_request") {
    const number =
      event === "issue"
        ? words("Issue", all`#${object.text("iid")}`)
        : words("Merge request", all`!${object.text("iid")}`);
    const branch = object.text("source_branch");
    const headline = `${words(number, all`"${object.text("title")}"`, context)}: ${action || "updated"}`;
    return {
      kind: dotted(event, action),
      branch,
      lines: [
        headline,
        all`${branch} into ${object.text("target_branch")}`,
        object.long("description", BODY_BYTES),
        object.link("url"),
      ],
    };
  }
  if (event === "push" || event === "tag_push") {
    const branch = body.text("ref").replace(/^refs\/\w+\//, "");
    const commits = body
      .list("commits")
      .slice(-5)
      .map((commit) => words(commit.text("id").slice(0, 12), commit.subject("message")));
    return {
      kind: event,
      branch,
      lines: [words("Pushed", branch, context), ...commits, all`${repository}/-/commits/${branch}`],
    };
  }
  const kind = dotted(event, body.text("status") || action);
  return {
    kind,
    lines: [
      words("Event", kind, all`to ${body.text("environment")}`, context),
      body.link("deployable_url", "object_attributes.url", "url") || repository,
    ],
  };
}
