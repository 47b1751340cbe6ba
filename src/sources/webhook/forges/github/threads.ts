import { hash } from "node:crypto";
import type { Post, Summary } from "../../provider.ts";
import { all, commas, type Fields, words } from "../../summary/fields.ts";
import { loginOf, personOf } from "../authors.ts";
import { unlessWithheld } from "../withhold.ts";
import { placeLines } from "../wording.ts";
import { authorOf } from "./gate.ts";
import { isPrivateRepository } from "./trust.ts";

const THREADS = ["pull_request", "issue", "discussion"];

/** Gitea's names for the verdict of a review. */
const GITEA_VERDICTS: Record<string, string> = {
  pull_request_review_approved: "approved",
  pull_request_review_rejected: "changes requested",
  pull_request_review_comment: "commented",
};

/** An event in an issue, a pull request or a discussion, or a comment on a commit. Undefined for any other. */
export function summariseThread(body: Fields, where: string): Summary | undefined {
  const key = THREADS.find((candidate) => body.has(candidate));
  const post = ["comment", "review"].find((candidate) => body.has(candidate));
  if (!key && !post) return undefined;
  const thread = body.at(key ?? "no thread");
  const noun = thread.has("pull_request") || body.has("is_pull") ? "pull request" : key?.replace("_", " ");
  const title = noun
    ? words(noun, all`#${thread.text("number")}`, all`"${thread.text("title")}"`, where)
    : words("commit", body.text("comment.commit_id").slice(0, 12), where);
  const summary = post ? summarisePost(body, post, title) : summariseChange(body, thread, title);
  const id = key === "discussion" ? "" : all`${body.text("repository.full_name")}#${thread.text("number")}`;
  const description = post ? thread.whole("body") : "";
  // Once the branch is deleted, Gitea keeps its name only in the label.
  const branch = thread.text(thread.text("head.ref").startsWith("refs/pull/") ? "head.label" : "head.ref");
  return {
    ...summary,
    link: summary.link || thread.link("html_url"),
    branch: unlessWithheld(branch),
    subject: all`${body.link("repository.html_url")}#${thread.text("number")}`,
    post: {
      ...readPost(body, post ?? key ?? ""),
      isComment: Boolean(post),
      thread: id ? { id, isPublic: !isPrivateRepository(body, body.at("repository")), description } : undefined,
    },
  };
}

function readPost(body: Fields, path: string): Pick<Post, "id" | "author" | "isNew" | "verdict" | "line"> {
  const post = body.at(path);
  const author = authorOf(body, path);
  // Gitea's reviews have no id.
  const content = () => words(loginOf(author), body.text("pull_request.updated_at"), body.whole("review.content"));
  return {
    id: `${path}-${body.text(`${path}.id`) || hash("sha256", content()).slice(0, 12)}`,
    author: personOf(author),
    isNew: ["created", "opened", "submitted", "reviewed"].includes(body.text("action")),
    verdict: path === "review" ? verdictOf(post).toLowerCase() || "commented" : undefined,
    line:
      post.has("path") && body.has("pull_request")
        ? { thread: post.text("in_reply_to_id", "id"), place: unlessWithheld(placeOf(post)) }
        : undefined,
  };
}

const verdictOf = (post: Fields): string => post.text("state") || (GITEA_VERDICTS[post.text("type")] ?? "");

function placeOf(post: Fields): string {
  const lines = [post.text("start_line", "original_start_line"), post.text("line", "original_line")];
  return words(post.text("path"), all`line ${lines.filter(Boolean).join("-")}`);
}

function summarisePost(body: Fields, key: string, title: string): Summary {
  const post = body.at(key);
  const noun = key === "comment" ? "Comment" : "Review";
  const action = body.text("action").replace(/^reviewed$/, "submitted");
  // GitHub sends each comment on a line as an event of its own. Gitea sends none.
  const lacksLines = post.has("type") && key === "review" && !body.has("line_comments");
  return {
    lines: [
      words(noun, all`(${verdictOf(post)})`, action, all`by ${loginOf(authorOf(body, key))}`, `on ${title}`),
      ...placeLines(placeOf(post), post.whole("diff_hunk")),
      lacksLines ? "Its comments on lines, if any, were not fetched." : "",
    ],
    prose: post.whole("body", "content"),
    link: post.link("html_url"),
  };
}

function summariseChange(body: Fields, thread: Fields, title: string): Summary {
  const action = body.text("action") === "closed" && thread.has("merged") ? "merged" : body.text("action");
  const labels = body.has("label") ? [body.at("label")] : action.startsWith("label") ? thread.list("labels") : [];
  return {
    lines: [
      words(
        body.text("sender.login"),
        action.startsWith("synchronize") ? "pushed to" : action,
        body.has("thread") ? "a review thread on" : "",
        title,
        all`with ${commas(labels.map((label) => all`"${label.text("name")}"`))}`,
        all`for ${body.text("assignee.login", "requested_reviewer.login", "requested_team.name", "milestone.title")}`,
      ),
      words(
        all`${unlessWithheld(thread.text("head.ref"))} into ${thread.text("base.ref")}`,
        all`at ${thread.text("head.sha").slice(0, 12)}`,
      ),
    ],
    prose: ["opened", "edited", "reopened", "created"].includes(action) ? thread.whole("body") : "",
  };
}
