import { isContainer } from "../../../../base/index.ts";
import type { Fields } from "../../summary/fields.ts";
import { loginOf, notListed } from "../authors.ts";
import { withholdAllBut, withholdFields, withholdObject, withholdProfiles, withholdWhere } from "../withhold.ts";
import { gateCi } from "./gate-ci.ts";
import type { Trust } from "./trust.ts";

const INSIDERS = ["OWNER", "MEMBER", "COLLABORATOR"];

/** What people write, most particular first. The first one present is what the event is about. */
const WRITINGS = ["comment", "review", "answer", "issue", "pull_request", "discussion"];

/** The other objects in such an event that no stranger can write. */
const SURROUNDINGS = [
  ...["repository", "organization", "enterprise", "installation", "sender", "changes"],
  ...["label", "milestone", "type", "assignee", "requested_reviewer", "requested_team"],
];

/** The forge itself writes these, or someone with write access does. */
const TRUSTED_KINDS = new RegExp(
  `^(?:${[
    "push|create|delete|release|(?:registry_)?package|page_build|merge_group|status|deploy_key|deployment\\w*",
    "workflow_\\w+|check_\\w+|action_run_\\w+",
    "dependabot_alert|code_scanning_alert|secret_scanning_\\w+|security_\\w+|branch_protection_\\w+",
    "repository(?:_dispatch|_import|_ruleset|_vulnerability_alert)?|public|meta|custom_property\\w*",
    "label|milestone|project\\w*|member|membership|organization|org_block|team\\w*",
    "installation\\w*|github_app_authorization|marketplace_purchase|sponsorship|star|watch",
  ].join("|")})$`,
);

/**
 * Takes strangers' text out of `body`, and says why the event is refused if a stranger wrote the very thing that it is
 * about. That text stays, for the owner to read and perhaps release.
 */
export function gate(body: Fields, event: string, trust: Trust): string | undefined {
  // GitHub's payloads hold no profiles, and those in these events are of people with write access.
  if (!trust.isGitHub && !["push", "create", "delete", "release"].includes(event))
    withholdProfiles(body.value, trust.knows);
  const refusedRun = gateCi(body, event, trust);
  if (refusedRun) return refusedRun;
  const [subject, ...context] = WRITINGS.filter((path) => body.has(path) && isContainer(body.at(path).value));
  withholdEmbedded(body, trust);
  if (subject) return gateWriting(body, subject, context, trust);

  const sender = body.at("sender");
  if (event === "repository_advisory") {
    // Anyone can report a vulnerability. Only a maintainer can publish the report.
    const author = body.at("repository_advisory.author");
    const isVetted = body.text("action") === "published" || trust.admits(author);
    return isVetted ? undefined : notListed(author.has("login") ? author : sender, "Reported");
  }
  // On Gitea, anyone can push to these refs, to open or update a pull request.
  if (event === "push" && /^refs\/(?:pull|for)\//.test(body.text("ref")) && !trust.knows(sender))
    return notListed(sender, "Pushed to a pull request");
  if (!TRUSTED_KINDS.test(event) && !trust.knows(sender)) {
    withholdAllBut(body, "action", "repository", "organization", "installation", "sender");
    body.replace("sender", { login: loginOf(sender) });
  }
  return undefined;
}

/** Other writings can come along with an event or an issue, such as a sub-issue or a pinned comment. */
function withholdEmbedded(body: Fields, trust: Trust): void {
  const isEmbedded = (key: string, value: unknown): boolean =>
    isContainer(value) && "author_association" in value && !WRITINGS.includes(key);
  for (const parent of [body, ...WRITINGS.map((path) => body.at(path))])
    withholdWhere(parent, (key, value) => isEmbedded(key, value) && !isAdmitted(parent, key, trust));
}

function gateWriting(body: Fields, subject: string, context: string[], trust: Trust): string | undefined {
  const author = authorOf(body, subject);
  const refused = isAdmitted(body, subject, trust)
    ? undefined
    : notListed(author, trust.isGitHub ? "Written from outside the repository" : "Written");

  const isSameAuthor = (user: Fields): boolean => Boolean(loginOf(user)) && loginOf(user) === loginOf(author);
  for (const path of context) {
    if (isAdmitted(body, path, trust) || (refused && isSameAuthor(authorOf(body, path)))) continue;
    if (body.text(`${path}.user.id`) === trust.ownId) continue;
    withholdObject(body, path);
    withholdFields(body, "comment.diff_hunk", "comment.path", "changes");
  }
  // A member can open a pull request from a stranger's fork.
  const forkOwner = body.at("pull_request.head.repo.owner");
  const isKnownHead =
    isOwnBranch(body) || trust.knows(forkOwner) || loginOf(forkOwner) === body.text("pull_request.user.login");
  if (forkOwner.has("login") && !isKnownHead) withholdFields(body.at("pull_request.head"), "ref", "label", "repo");

  withholdWhere(body, (key, value) => isContainer(value) && !WRITINGS.includes(key) && !SURROUNDINGS.includes(key));
  withholdFields(body.at("changes"), "new_issue", "old_issue", "new_discussion");
  return refused;
}

function isAdmitted(body: Fields, path: string, { isGitHub, admits }: Trust): boolean {
  if (isGitHub && INSIDERS.includes(body.text(`${path}.author_association`))) return true;
  // GitHub hides a private member's membership, but a branch in the repository shows write access. On Gitea it does
  // not: a pull request that anyone opens by pushing to refs/for/ has the repository itself as its head.
  if (isGitHub && path === "pull_request" && isOwnBranch(body)) return true;
  // Gitea credits what it has migrated from another forge to whoever migrated it.
  if (body.text(`${path}.original_author`)) return false;
  return admits(authorOf(body, path));
}

function isOwnBranch(body: Fields): boolean {
  const head = body.text("pull_request.head.repo.full_name");
  return Boolean(head) && head === body.text("repository.full_name");
}

/** Gitea's reviews name no author: it is the sender. */
export function authorOf(body: Fields, path: string): Fields {
  return body.at(body.has(`${path}.user`) || path !== "review" ? `${path}.user` : "sender");
}
