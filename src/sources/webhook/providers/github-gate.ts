import { isListed, loginOf, notListed, withholdAllBut, withholdFields, withholdObject } from "../authors.ts";
import type { Fields } from "../fields.ts";

/** A signature proves that GitHub sent it, not who wrote it. Gitea's payloads have the same shape. */

const INSIDERS = ["OWNER", "MEMBER", "COLLABORATOR"];

/** What people write, most particular first. The first one present is what the event is about. */
const WRITINGS = ["comment", "review", "answer", "issue", "pull_request", "discussion"];

/** Only someone who can write to the repository causes these. */
const WRITERS_ONLY = ["push", "create", "delete", "release", "deployment", "deployment_status", "status"];

/** Runs that these start are titled by a commit or a person with write access. */
const WRITERS_TRIGGERS = [
  "push",
  "schedule",
  "workflow_dispatch",
  "repository_dispatch",
  "release",
  "pull_request",
  "merge_group",
];

export interface Gate {
  authors?: string[];
  /** GitHub says how each author relates to the repository. Gitea does not. */
  isGitHub: boolean;
}

/** Says why the event is refused, or else takes strangers' text out of `body`. */
export function gate(body: Fields, event: string, { authors, isGitHub }: Gate): string | undefined {
  const isKnown = (user: Fields): boolean =>
    isListed(user, authors) ||
    (isGitHub && user.has("login") && user.text("login") === body.text("repository.full_name").split("/")[0]);

  if (body.has("workflow_run")) {
    const refused = gateRun(body, isKnown);
    if (refused || event === "workflow_run") return refused;
  }
  if (["workflow_job", "check_run", "check_suite"].includes(event)) return gateCheck(body, event, isKnown);

  const passes = (path: string): boolean =>
    isListed(authorOf(body, path), authors) || (isGitHub && INSIDERS.includes(body.text(`${path}.author_association`)));
  const [subject, ...context] = WRITINGS.filter((path) => body.has(path));
  if (subject) {
    if (!passes(subject))
      return notListed(authorOf(body, subject), isGitHub ? "Written from outside the repository" : "Written");
    for (const path of context.filter((each) => !passes(each))) {
      withholdObject(body, path);
      withholdFields(body, "comment.diff_hunk", "comment.path", "changes", "thread");
    }
    const others = Object.keys(body.value ?? {}).filter((key) =>
      /^(?:thread|(?:parent|sub|blocked|blocking)_issue)$/.test(key),
    );
    withholdFields(body, ...others, "changes.new_issue", "changes.old_issue");
    return undefined;
  }

  // Any commit can get a status, a fork's too.
  if (event === "status") withholdFields(body, "commit", "branches");
  if (isKnown(body.at("sender")) || (isGitHub && WRITERS_ONLY.includes(event))) return undefined;
  if (WRITERS_ONLY.includes(event)) return notListed(body.at("sender"), "Pushed or published");
  withholdAllBut(body, "action", "repository", "organization", "sender");
  body.replace("sender", { login: loginOf(body.at("sender")) });
  return undefined;
}

/** Gitea's reviews name no author: it is the sender. */
function authorOf(body: Fields, path: string): Fields {
  return body.at(body.has(`${path}.user`) || path !== "review" ? `${path}.user` : "sender");
}

function gateRun(body: Fields, isKnown: (user: Fields) => boolean): string | undefined {
  const run = body.at("workflow_run");
  const head = run.text("head_repository.full_name");
  // A fork that has been deleted leaves no head repository.
  const isFork = head ? head !== body.text("repository.full_name") : run.text("event").startsWith("pull_request");
  if (isFork && !isKnown(run.at("head_repository.owner")))
    return notListed(run.at("head_repository.owner"), "A run from a fork owned");
  // A run that an issue or a comment started is titled after the issue, whoever started it.
  if (run.has("event") && !WRITERS_TRIGGERS.includes(run.text("event"))) {
    withholdFields(run, "display_title", "name");
  }
  return undefined;
}

/** These payloads do not say whether the code came from a fork, whose author would have chosen every name in them. */
function gateCheck(body: Fields, event: string, isKnown: (user: Fields) => boolean): string | undefined {
  const check = body.at(event);
  const suite = event === "check_run" ? check.at("check_suite") : check;
  const startedByKnown = isKnown(body.at("sender")) && Number(check.text("run_attempt") || 1) === 1;
  if (event !== "workflow_job" && suite.at("head_branch").value === null && !startedByKnown) {
    return notListed(body.at("sender"), "A check of a fork, started");
  }
  const ownBranch = suite
    .list("pull_requests")
    .some((request) => request.text("head.repo.id") === body.text("repository.id"));
  if (startedByKnown || ownBranch || body.has("repository.private")) return undefined;
  withholdFields(
    check,
    "name",
    "workflow_name",
    "head_branch",
    "head_commit",
    "steps",
    "labels",
    "output",
    "deployment",
    "check_suite.head_branch",
  );
  withholdFields(body, "deployment");
  return undefined;
}
