import type { Post, Reading } from "../../provider.ts";
import { all, commas, dotted, type Fields, words } from "../../summary/fields.ts";
import { personOf } from "../authors.ts";
import { placeLines } from "../wording.ts";
import { isPrivate } from "./gate.ts";

export function readNote(body: Fields, user: Fields, whereAndWho: string): Reading {
  const note = body.at("object_attributes");
  const key = ["merge_request", "issue", "work_item"].find((candidate) => body.has(candidate)) ?? "snippet";
  const thread = body.at(key);
  const number = key === "snippet" ? "" : numberOf(thread, key);
  const target = all`${key.replace("_", " ")} ${number}` || words(note.text("noteable_type"), note.text("commit_id"));
  const action = note.text("action") || "create";
  const [first, last] = ["position.line_range.start", "position"].map((at) =>
    note.text(`${at}.new_line`, `${at}.old_line`),
  );
  const lines = [...new Set([first, last])].filter(Boolean).join("-");
  const place = words(note.text("position.new_path"), all`line ${lines}`);
  const noun = action === "update" ? "Edited comment" : "Comment";
  const heading = words(noun, all`on ${target}`, all`"${thread.text("title")}"`, whereAndWho);
  // An answer to an internal note would be seen by people who cannot see the note.
  const isInternal =
    note.has("internal") || (body.text("event_type") === "confidential_note" && !thread.has("confidential"));
  return {
    kind: dotted("note", action),
    branch: thread.text("source_branch"),
    subject: all`${body.link("project.web_url")}${number}`,
    lines: [heading, ...placeLines(place, note.whole("diff_hunk"))],
    prose: note.whole("note"),
    link: note.link("url"),
    post: {
      id: `note-${note.text("id")}`,
      author: personOf(user),
      isComment: true,
      isNew: action === "create",
      line: key === "merge_request" && note.has("position") ? { thread: note.text("discussion_id"), place } : undefined,
      thread: isInternal ? undefined : threadOf(body, thread, number, thread.whole("description")),
    },
  };
}

/** An issue, a merge request, or another work item such as an incident. */
export function readThread(body: Fields, event: string, user: Fields, whereAndWho: string): Reading {
  const thread = body.at("object_attributes");
  const action = thread.text("action");
  const number = numberOf(thread, event);
  const noun = event === "merge_request" ? "Merge request" : thread.text("type") || "Issue";
  const changed = body.at("changes").keys();
  const changes = changed.filter((key) => !/^(?:updated|last_edited)_/.test(key));
  const branch = thread.text("source_branch");
  return {
    kind: dotted(event, action),
    branch,
    subject: all`${body.link("project.web_url")}${number}`,
    lines: [
      `${words(noun, number, all`"${thread.text("title")}"`, whereAndWho)}: ${action || "updated"}`,
      commas([
        all`${branch} into ${thread.text("target_branch")}`,
        all`severity ${thread.text("severity").replace(/^unknown$/, "")}`,
        all`escalation ${thread.text("escalation_status")}`,
        action === "update" ? all`changed ${commas(changes)}` : "",
      ]),
    ],
    prose: thread.whole("description"),
    link: thread.link("url"),
    post: {
      id: "description",
      author: personOf(user),
      isComment: false,
      // When an issue is moved, the hook says "open" and names whoever moved it.
      isNew: action === "open" && thread.text("author_id") === user.text("id"),
      thread: threadOf(body, thread, number, ""),
    },
  };
}

function numberOf(thread: Fields, key: string): string {
  return all`${key === "merge_request" ? "!" : "#"}${thread.text("iid")}`;
}

function threadOf(body: Fields, thread: Fields, number: string, description: string): Post["thread"] {
  const id = all`${body.text("project.path_with_namespace")}${number}`;
  return id ? { id, isPublic: !isPrivate(body) && !thread.has("confidential"), description } : undefined;
}
