import { count, joinLines, repositoryKey } from "../../base/index.ts";
import type { IncomingEvent } from "../../sources/source.ts";
import { type Change, pullKey } from "../changes/change-table.ts";
import { FAILURE, isPersonsWord } from "../events/index.ts";
import type { Publisher, PublishingUses } from "./publisher.ts";

const PUSHED = /^push\b|^(?:pull|merge)_request\.(?:open|synchronize|update)/;

/** Keeps the hub's own pushes from waking Claude without end. Resolves with why this event is not for Claude, if it is not. */
export async function screenFollowUp(
  uses: PublishingUses,
  publisher: Publisher,
  event: IncomingEvent,
): Promise<string | undefined> {
  const { db, changes, conversations, projects } = uses;
  const { code: { commit, pullRequest } = {}, kind = "", repository = "" } = event;
  if (!commit && !pullRequest) return event.filtered;
  const pull = pullRequest && pullKey(repositoryKey(repository) ?? "", pullRequest);
  const onPull = pull ? changes.table.latestOn(pull) : undefined;
  const own = commit ? changes.table.pushedAs(commit) : onPull;
  const followed = onPull ?? own;
  if (followed)
    await db.write((tx) => publisher.lookSoon(tx, followed, followed.commitId === commit && kind.endsWith("success")));
  if (event.filtered || !own?.proposal || isPersonsWord({ chat: null, kind }) || own.state === "merged")
    return event.filtered;
  const { unattended, destination, approvedAt = 0 } = own.proposal;
  // On any other branch, it was a person who put the commit there.
  const isOwnPush = PUSHED.test(kind) && (pullRequest || event.branch === destination.branch);
  if (!FAILURE.test(kind)) return isOwnPush ? `It reports Switchboard's own push of change ${own.id}.` : undefined;

  const later = changes.table.select("where base = ? and state = 'published'", own.commitId ?? "")[0];
  if (later) return `Change ${later.id} has been pushed on top of the commit that failed.`;
  const { followUps = 0 } = projects.named(own.project)?.settings ?? {};
  if (unattended < followUps || (conversations.get(own.conversation)?.heardAt ?? 0) > approvedAt) return undefined;
  const tried: Change[] = [];
  for (let each: Change | undefined = own; each && tried.length < 10; each = changes.table.pushedAs(each.base))
    tried.unshift(each);
  const { pullRequest: number, branch, url } = destination;
  const subject = number ? `Pull request ${number}` : `The branch ${branch}`;
  const why = `${subject} needs a person: CI still fails after ${count(unattended, "turn")} with no word from one.`;
  const attempts = tried.map(({ id, proposal }) => `- ${proposal?.title} (change ${id})`);
  const lines = [why, "What was tried:", ...attempts, url, "A comment or a push by a person has Claude go on."];
  await db.write((tx) => publisher.tell(tx, own, joinLines(lines)));
  return why;
}
