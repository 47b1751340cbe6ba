import type { ReadOptions } from "../../provider.ts";
import type { Fields } from "../../summary/fields.ts";
import { isListed, loginOf } from "../authors.ts";

/** Whose text Claude may read in one repository. */
export interface Trust {
  /** Gitea and Forgejo send payloads of the same shape, but say less in them about people and forks. */
  isGitHub: boolean;
  isPrivate: boolean;
  ownId?: string;
  admits(user: Fields): boolean;
  /** Whether it is safe to read what this user started: a run, or an event of a kind that we do not know. */
  knows(user: Fields): boolean;
}

/**
 * Whether only invited people can read it. GitHub sets `private` on an internal repository too, which is open to a whole
 * enterprise. Gitea does not, neither on an internal one nor on one whose owner is "limited".
 */
export function isPrivateRepository(body: Fields, repository: Fields): boolean {
  const visibility = repository.text("visibility") || (body.has("enterprise") ? "unknown" : "private");
  return repository.at("private").value === true && visibility === "private";
}

/** Anyone could have written an issue that was transferred from a repository that is not private. */
export function outsideIssueIn(body: Fields, { outsideIssues = [] }: ReadOptions): string | undefined {
  const isOutside =
    (body.has("changes.old_repository") && !isPrivateRepository(body, body.at("changes.old_repository"))) ||
    ["issue.id", "changes.old_issue.id"].some((path) => outsideIssues.includes(body.text(path)));
  return isOutside ? body.text("issue.id") : undefined;
}

export function trustIn(body: Fields, repository: Fields, options: ReadOptions): Trust {
  const { type, authors } = options;
  const isGitHub = type === "github";
  const isPrivate = isPrivateRepository(body, repository) && outsideIssueIn(body, options) === undefined;
  // On GitHub `authors` adds to the members. Elsewhere, once it is set, it is the whole list.
  const admitsInvited = isPrivate && (isGitHub || !authors);
  // A bot was not invited as a person is, and may pass on anyone's words.
  const isPerson = (user: Fields): boolean =>
    Boolean(loginOf(user)) && user.text("type") !== "Bot" && user.number("id") >= 0;
  const isOwner = (user: Fields): boolean =>
    isPerson(user) && loginOf(user) === repository.text("full_name").split("/")[0];
  const admits = (user: Fields): boolean =>
    isListed(user, options) || (admitsInvited && isPerson(user)) || (isGitHub && isOwner(user));
  const knows = (user: Fields): boolean => admits(user) || isOwner(user) || user.text("id") === options.ownId;
  return { isGitHub, isPrivate, ownId: options.ownId, admits, knows };
}
