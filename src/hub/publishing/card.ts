import { revealExceptEmoji } from "../../protocol/permission.ts";
import type { Card } from "../approvals/prompt-table.ts";
import type { Change, Proposal } from "../changes/change-table.ts";
import { describeFiles, listFiles, summaryOf } from "../runs/change-line.ts";
import { describeDestination } from "./destination.ts";

export function describeCheck({ check }: Proposal): string {
  if (!check) return "The project has no check command, so nothing was seen to pass.";
  const result = { passed: "PASSED", failed: "FAILED", unseen: "was NOT SEEN to run" }[check.result];
  return `The check ${result} on these files: ${check.command}`;
}

/** Claude's own words are set as code, so that they cannot pass for the hub's. */
export function cardOf(change: Change, proposal: Proposal, diff: Pick<Card, "passages" | "files">): Card {
  const { title, body, destination, pointedOut } = proposal;
  const facts = [
    `To ${revealExceptEmoji(describeDestination(destination))}.`,
    `${describeFiles(summaryOf(change, 10))}.`,
    describeCheck(proposal),
    pointedOut.length > 0 &&
      `Look closely, as CI or an agent will run these, or no diff shows them: ${listFiles(pointedOut, 20)}`,
  ];
  const words = { code: revealExceptEmoji(`${title}\n\n${body}`.trim()) };
  return {
    change: change.id,
    passages: [words, { text: facts.filter(Boolean).join("\n") }, ...diff.passages],
    files: diff.files,
  };
}
