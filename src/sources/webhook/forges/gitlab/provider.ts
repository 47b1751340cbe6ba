import { DAY } from "../../../../base/index.ts";
import { isSigned } from "../../../../forges/signature.ts";
import type { Provider, Reading } from "../../provider.ts";
import { anyOf, plainSecret, standardWebhooks } from "../../request/verify.ts";
import { all, dotted, Fields, words } from "../../summary/fields.ts";
import { outline } from "../../summary/outline.ts";
import { loginOf } from "../authors.ts";
import { lastCommits } from "../wording.ts";
import { identify, readDeployment, readPipelineOrJob } from "./ci.ts";
import { codeOf } from "./code.ts";
import { gate, outsideIssueIn, THREAD_KINDS } from "./gate.ts";
import { readNote, readThread } from "./threads.ts";

/** Fields that the first line of a summary tells, or that are the same in every event. */
const TOLD = ["object_kind", "event_type", "event_name", "action", "user", "user_url", "project", "repository"];

export const gitlab: Provider = {
  verify: anyOf(plainSecret("x-gitlab-token"), standardWebhooks),
  proof: "the X-Gitlab-Token header, or a signing token's signature",
  idHeaders: ["webhook-id", "idempotency-key"],
  replayMs: DAY,
  defaultEvents: [
    ...["pipeline.failed", "job.failed", "deployment.failed", "note.create"],
    ...THREAD_KINDS.map((kind) => `${kind}.open`),
  ],
  read(body, _named, options) {
    const event = body.text("object_kind", "event_name").replace(/^build$/, "job") || "unknown";
    const user = body.has("user")
      ? body.at("user")
      : new Fields({ id: body.text("user_id"), username: body.text("user_username") });
    const repository =
      body.link("project.web_url", "repository.homepage") || projectOf(body.link("object_attributes.url"));
    const state = identify(body, event, repository);
    const outsideIssue = outsideIssueIn(body, user);
    const code = codeOf(body, event);
    const isOwnRequest = isSigned(body.whole("merge_request.description"));
    const refused = gate(body, event, user, options);
    const summary = summarise(body, event, user, repository);
    return { ...state, ...summary, code, refused, repository, outsideIssue, isOwnRequest };
  },
};

/** A vulnerability names its project only in its own address. */
function projectOf(url: string): string {
  return url.includes("/-/") ? url.slice(0, url.indexOf("/-/")) : "";
}

function summarise(body: Fields, event: string, user: Fields, repository: string): Reading {
  const project = body.text("project.path_with_namespace") || repository.replace(/^\w+:\/\/[^/]+\//, "");
  const whereAndWho = words(all`in ${project}`, all`by ${loginOf(user)}`);
  if (event === "pipeline" || event === "job") return readPipelineOrJob(body, event, whereAndWho, repository);
  if (event === "deployment") return readDeployment(body, whereAndWho, repository);
  if (event === "note") return readNote(body, user, whereAndWho);
  if (THREAD_KINDS.includes(event)) return readThread(body, event, user, whereAndWho);
  if (event === "push" || event === "tag_push") {
    const branch = body.text("ref").replace(/^refs\/\w+\//, "");
    const verb = /^0+$/.test(body.text("after")) ? "Deleted" : "Pushed";
    const lines = [words(verb, branch, whereAndWho), ...lastCommits(body)];
    return { kind: event, branch, lines, link: all`${repository}/-/commits/${branch}` };
  }
  const kind = dotted(event, body.text("status", "object_attributes.action", "action"));
  const { lines, link } = outline(body, TOLD);
  const ownLink = body.link("object_attributes.url", "object_attributes.awarded_on_url");
  return { kind, lines: [words("Event", kind, whereAndWho), ...lines], link: ownLink || link || repository };
}
