import { isContainer } from "../../../../base/index.ts";
import type { ReadOptions } from "../../provider.ts";
import { Fields } from "../../summary/fields.ts";
import { isListed, notListed } from "../authors.ts";
import { withholdAllBut, withholdFields, withholdObject, withholdProfiles, withholdWhere } from "../withhold.ts";

/** The kinds whose `object_attributes` is an issue or a merge request. An incident or a task is a work item. */
export const THREAD_KINDS: string[] = ["issue", "work_item", "incident", "merge_request"];

/** GitLab itself writes these, or someone with write access does. The last are the hooks of a group. */
const TRUSTED_KINDS =
  /^(?:push|tag_push|release|feature_flag|wiki_page|milestone|access_token|vulnerability|(?:user|project|subgroup)_\w+)$/;

/** The objects in an issue's or a comment's event that no stranger can write. */
const SURROUNDINGS = /^(?:object_attributes|user|project|repository|labels|assignees|reviewers|changes)$/;

/**
 * These users write what outsiders sent: an email to the Service Desk, an alert, or feedback on a review app. GitLab may
 * add a number or a group's name, as in `support-bot_acme`.
 */
const RELAYING_BOTS = /^(?:support|alert|visual-review)-bot(?![a-z])/i;

export function isPrivate(body: Fields): boolean {
  return body.text("project.visibility_level", "repository.visibility_level") === "0";
}

/** An issue that a relaying bot opens, or that someone other than its author moves in. */
export function outsideIssueIn(body: Fields, user: Fields): string | undefined {
  const object = body.at("object_attributes");
  const isNewIssue = isPrivate(body) && object.text("action") === "open" && !object.has("source_project_id");
  const isRelayed = RELAYING_BOTS.test(user.text("username")) || object.text("author_id") !== user.text("id");
  return isNewIssue && isRelayed ? object.text("id") : undefined;
}

/**
 * Takes strangers' text out of `body`, and says why the event is refused if a stranger caused it. Their own text then
 * stays, for the owner to read and perhaps release.
 */
export function gate(body: Fields, event: string, user: Fields, options: ReadOptions): string | undefined {
  // Once `authors` is set, it is the whole list.
  const admitsInvited = !options.authors && isPrivate(body);
  const admits = (someone: Fields): boolean =>
    isListed(someone, options) ||
    (admitsInvited && someone.has("username") && !RELAYING_BOTS.test(someone.text("username")));

  if (["pipeline", "job", "deployment"].includes(event)) return gateCi(body, event, user, admits(user));
  if ([...THREAD_KINDS, "note", "emoji"].includes(event)) {
    withholdProfiles(body.value, admits);
    const isAdmitted = admits(user);
    return gateWriting(body, event, user, options) || isAdmitted ? undefined : notListed(user, "Written");
  }
  if (event.startsWith("user_access_request")) withholdFields(body, "user_name", "user_email");
  if (!TRUSTED_KINDS.test(event) && !admits(user)) withholdAllBut(body, "object_kind", "event_name", "project");
  return undefined;
}

/** Returns whether its user wrote it on one of the project's own branches. */
function gateWriting(body: Fields, event: string, user: Fields, options: ReadOptions): boolean {
  const { authors, ownId, outsideIssues = [] } = options;
  // Only a developer can open a merge request from one of the project's own branches.
  const isOwnBranch = (object: Fields): boolean =>
    !authors &&
    object.has("source_project_id") &&
    object.text("source_project_id") === object.text("target_project_id");
  // GitLab names the user who acted, and gives only an id for whoever wrote the issue or request.
  const isByUser = (object: Fields): boolean => user.has("id") && object.text("author_id") === user.text("id");
  // A stranger's words reach a private project when an issue is moved there, as a Service Desk ticket, or as an alert's incident.
  const mayBeFromOutside = (object: Fields): boolean =>
    object.text("action") === "open" ||
    outsideIssues.includes(object.text("id")) ||
    object.has("confidential") ||
    ["Ticket", "Incident"].includes(object.text("type"));
  const isPrivateWork = (object: Fields): boolean =>
    !authors && isPrivate(body) && object.has("iid") && !mayBeFromOutside(object);
  const isReadable = (object: Fields): boolean =>
    isByUser(object) ||
    isOwnBranch(object) ||
    (object.has("source_project_id") && object.text("author_id") === ownId) ||
    isPrivateWork(object) ||
    isListed(new Fields({ id: object.text("author_id") }), options);

  const others = body.keys().filter((key) => !SURROUNDINGS.test(key) && isContainer(body.at(key).value));
  for (const key of others.filter((each) => !isReadable(body.at(each)))) {
    withholdObject(body, key);
    for (const note of [body.at("object_attributes"), body.at("note")])
      withholdFields(note, "st_diff", "diff_hunk", "position", "original_position", "change_position");
  }

  // The action does not tell who wrote it: when a member moves a stranger's issue, the hook says "open".
  const object = body.at("object_attributes");
  const isUsersOwn = event === "emoji" || (event === "note" && object.text("action") !== "update");
  if (!isUsersOwn && !isReadable(object)) {
    withholdObject(body, "object_attributes");
    withholdFields(body, "changes");
  }
  return isOwnBranch(object) && isByUser(object);
}

/** Whoever opens a merge request from a fork chooses its branch name, its commit messages and the names of its jobs. */
function gateCi(body: Fields, event: string, user: Fields, isUserAdmitted: boolean): string | undefined {
  const isFork = body.text("merge_request.source_project_id") !== body.text("merge_request.target_project_id");
  if (isFork && !isUserAdmitted) return notListed(user, "A pipeline for a fork, started");
  // A job or a deployment does not say whose merge request it is for.
  const mayBeFork = isFork || (event !== "pipeline" && body.text("ref").startsWith("refs/merge-requests/"));
  if (!mayBeFork || isPrivate(body)) return undefined;
  withholdObject(body, "merge_request");
  withholdFields(body, "commit", "commit_title", "builds", "build_name", "build_stage");
  withholdWhere(body, (key) => key.startsWith("environment"));
  withholdFields(body.at("object_attributes"), "ref", "name", "stages", "variables");
  return undefined;
}
