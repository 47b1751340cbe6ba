import { endOf } from "../../../forges/logs.ts";
import { all, type Fields } from "../summary/fields.ts";
import { unlessWithheld } from "./withhold.ts";

/** Parts of summaries that are the same on every forge. */

const COMMITS_SHOWN = 5;
const HUNK_LENGTH = 1500;

export const NAMES_WITHHELD = "Names are withheld, as this may come from a fork.";

export function lastCommits(push: Fields): string[] {
  const commits = push.list("commits");
  const earlier = Math.max(commits.length, push.number("total_commits", "total_commits_count")) - COMMITS_SHOWN;
  return [
    ...commits.slice(-COMMITS_SHOWN).map((commit) => commit.commit("id", "message")),
    earlier > 0 ? `and ${earlier} earlier commits` : "",
  ];
}

/** Where a comment on a line is, with the diff that leads there. */
export function placeLines(place: string, hunk: string): string[] {
  return [all`At ${place}`, endOf(unlessWithheld(hunk), HUNK_LENGTH).replace(/^(?=.)/gm, "| ")];
}

/** A name in quotes, unless it is missing or withheld. */
export const quoted = (name: string): string => all`"${unlessWithheld(name)}"`;

/** Orders the states of a run that share a time: waiting, running, ended. */
export function stageOf(status: string): number {
  if (/^(?:in_progress|running|canceling)$/.test(status)) return 1;
  return /^(?:requested|queued|waiting.*|pending|created|preparing|scheduled|blocked|manual|)$/.test(status) ? 0 : 2;
}

/** One number that sorts by attempt, then by time, then by stage. */
export function runOrder(attempt: number, timeMs: number, stage: number): number {
  return attempt * 1e12 + Math.floor(timeMs / 1000) * 10 + stage;
}
