import { MINUTE } from "../../../base/index.ts";
import type { Provider, Summary } from "../provider.ts";
import { anyOf, signedBody } from "../request/verify.ts";
import { all, commas, dotted, type Fields, words } from "../summary/fields.ts";
import { outline } from "../summary/outline.ts";

/** The actions that change an issue's state. An assignment, a comment or another occurrence is news of its own. */
const ISSUE_STATES = ["created", "resolved", "unresolved", "ignored", "archived"];

export const sentry: Provider = {
  verify: anyOf(signedBody("sentry-hook-signature"), signedBody("sentry-app-signature")),
  proof: "the Sentry-Hook-Signature header",
  kindHeaders: ["sentry-hook-resource"],
  idHeaders: ["request-id"],
  replayMs: 5 * MINUTE,
  read(body, named) {
    const data = body.at("data");
    const key = ["issue", "event", "error", "metric_alert", "comment"].find((candidate) => data.has(candidate));
    const resource = named || (key === "event" ? "event_alert" : key) || "unknown";
    const action = body.text("action");
    const summary = key ? summarise(data, key, action) : outline(data, []);
    const headline = words(
      "Sentry",
      resource.replace("_", " "),
      action,
      all`in ${data.text(`${key}.project.slug`, "project_slug")}`,
      all`by ${body.text("actor.name").replace(/^Sentry$/, "")}`,
    );
    const kind = resource === "installation" ? "ping" : dotted(resource, action);
    return { ...summary, kind, lines: [headline, ...summary.lines] };
  },
};

function summarise(data: Fields, key: string, action: string): Summary {
  const object = data.at(key);
  const issueId =
    data.text("issue.id", `${key}.issue_id`, "issue_id") || (/issues\/(\d+)/.exec(object.link("issue_url"))?.[1] ?? "");
  const issue = all`issue ${issueId}`;
  const title = data.text(`${key}.title`, "description_title");
  return {
    subject: issue,
    stateOf: key === "issue" && ISSUE_STATES.includes(action) ? issue : all`alert ${data.text("metric_alert.id")}`,
    // A metric alert that has been resolved never opens again: the next one has a new id.
    order: key === "metric_alert" ? Number(action === "resolved") : undefined,
    lines: [
      words(all`[${object.text("level")}]`, title, data.text("description_text")),
      all`At ${placeOf(object)}`,
      commas([
        all`issue ${words(object.text("shortId"), issueId)}`,
        all`event ${object.text("event_id")}`,
        all`environment ${object.text("environment")}`,
        all`rule "${data.text("triggered_rule")}"`,
        all`assigned to ${object.text("assignedTo.name")}`,
      ]),
    ],
    prose: data.whole("comment"),
    link: object.link("web_url", "permalink") || data.link("web_url"),
  };
}

/** The innermost frame of the project's own code, since the very last one is often inside a library. */
function placeOf(event: Fields): string {
  const frames = [...event.list("exception.values"), event].flatMap((each) => each.list("stacktrace.frames"));
  const frame = frames.findLast((each) => each.has("in_app")) ?? frames.at(-1);
  const place = frame && all`${frame.text("filename", "abs_path", "module")}:${frame.text("lineno")}`;
  return place || words(event.text("metadata.filename"), event.text("culprit"));
}
