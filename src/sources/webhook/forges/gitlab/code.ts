import { validCode } from "../../../code-ref.ts";
import type { CodeRef } from "../../../source.ts";
import type { Fields } from "../../summary/fields.ts";

/** Read it before the gate, which withholds hashes along with a stranger's text. It holds no name from a fork. */
export function codeOf(body: Fields, event: string): CodeRef | undefined {
  if (event === "pipeline" || event === "job" || event === "deployment") return codeOfCi(body, event);
  if (event === "push" || event === "tag_push")
    return validCode({ commit: body.whole("checkout_sha"), ref: body.whole("ref") });
  const request = body.at(event === "merge_request" ? "object_attributes" : "merge_request");
  if (request.has("iid")) return ofMergeRequest(request.whole("iid"), request.whole("last_commit.id"));
  return validCode({ commit: body.whole("object_attributes.commit_id") });
}

function ofMergeRequest(iid: string, commit: string): CodeRef | undefined {
  return validCode({ commit, ref: `refs/merge-requests/${iid}/head`, pullRequest: iid });
}

function codeOfCi(body: Fields, event: string): CodeRef | undefined {
  const run = event === "pipeline" ? body.at("object_attributes") : body;
  const name = run.whole("ref");
  const commit = run.whole("sha") || (body.whole("commit_url").split("/").at(-1) ?? "");
  const request = body.at("merge_request");
  const [, iid = request.whole("iid"), tested] = /^refs\/merge-requests\/(\d+)\/(\w+)$/.exec(name) ?? [];
  if (!iid) {
    // A deployment does not say whether its ref is a tag.
    const ref = event === "deployment" ? "" : `refs/${run.has("tag") ? "tags" : "heads"}/${name}`;
    return validCode({ commit, ref });
  }
  // Merged results and merge trains test a commit that is on neither branch, so no fix can be based on it. A pipeline's
  // ref is the source branch even then, and only the message tells. An author's own merge is found again by the ref.
  const mayBeTrial = tested ? tested !== "head" : /^Merge /.test(body.whole("commit.message", "commit.title"));
  const head = mayBeTrial ? request.whole("last_commit.id") : commit;
  // In a fork's own pipeline, the number is that of another project's merge request.
  const [target, project] = [request.text("target_project_id"), body.text("project.id")];
  return target && project && target !== project ? validCode({ commit: head }) : ofMergeRequest(iid, head);
}
