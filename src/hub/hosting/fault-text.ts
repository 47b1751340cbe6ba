import { describeProcessFailure, describeWithCure } from "../../agents/claude/failure-text.ts";
import { count, describeTime, describeUsd } from "../../base/index.ts";
import type { Fault } from "./faults.ts";
import type { Wait } from "./plan.ts";

/** What is wrong, and what would end it. */
export function describeFault({ project, detail }: Pick<Fault, "project" | "detail">): string {
  const inPlace = `set projects.${project}.worktree to false, to have Claude work in the folder itself.`;
  switch (detail.code) {
    case "service":
      return describeWithCure(detail.failure);
    case "usage-limit":
      return `Claude has reached its subscription's usage limit. Work goes on by itself ${describeTime(detail.endsAt)}.`;
    case "folder-gone":
      return `Its folder, ${detail.folder}, is gone. Bring it back, or run: switchboard project remove ${project}`;
    case "opens-hub":
      return `${detail.path} would open the hub's own folder, or other conversations, to Claude. In projects.${project}, name only what it needs.`;
    case "budget":
      return `${detail.isForHub ? "The hub" : "It"} has reached its limit of ${describeUsd(detail.dailyUsd)} a day. Work goes on at midnight, or once ${detail.isForHub ? "hosting" : `projects.${project}`}.dailyUsd is raised in the config.`;
    case "overran":
      return `The turn reached its limit of ${count(detail.minutes, "minute")}. Raise projects.${project}.turnMinutes in the config to have it go on, or write again.`;
    case "code-missing":
      return `The event is about ${detail.what}, which cannot be fetched, and Claude works on no other code. It is tried again. Git says: ${detail.words}`;
    case "workspace-broken":
      return `Its workspace cannot be made ready. It is tried again. Git says: ${detail.words}`;
    case "no-commits":
      return `Its repository has no commit to start a workspace from. Make one, or ${inPlace}`;
    case "unsupported":
      return `Its repository uses ${detail.feature}, which a workspace would lack. To go on, ${inPlace}`;
    case "crash":
      return `${describeProcessFailure(detail)} It is tried again.`;
    default:
      return describeProcessFailure(detail);
  }
}

/** Why work for this project waits. */
export function describeWait(project: string, wait: Wait): string {
  switch (wait.wait) {
    case "fault":
      return `${project} cannot answer now. ${describeFault(wait.fault)}`;
    case "folder":
      return `${project} is working on something else, and takes one turn at a time.`;
    case "slot":
      return `The hub may run ${count(wait.maxSessions, "session")} at once, and has no room. This starts when one has finished, or once hosting.maxSessions is raised.`;
    case "answers":
      return "Too many turns wait for a person's answer. This starts when one of their prompts has been answered.";
    case "person":
      return `The sender has used the ${describeUsd(wait.dailyUsd)} that each member may spend in a day. Work goes on at midnight, or once hosting.personDailyUsd is raised.`;
    case "own-turn":
      return `Its conversation in ${project} is in the middle of a turn, which this cannot join. It comes next.`;
    case "ending":
      return `A session of ${project} starts as soon as another has ended.`;
  }
}
