import { compact } from "../../base/index.ts";
import type { ProjectSettings } from "../../config/projects.ts";
import type { Bounds } from "../../confinement/bounds.ts";
import type { Prepared } from "../workspaces/prepare.ts";

/** What Claude is told, at the start of each process, about where it works. */

export function describeWorkspace(prepared: Prepared, formerFolder?: string): string[] {
  const { root, head, branch, movedFrom, behind, whyStale, isRemade } = prepared;
  return compact([
    `You work in ${root}, a clone that is this conversation's own, based on commit ${head}${branch ? ` of the branch ${branch}` : ""}.`,
    "It has no remote. Whatever you leave in its files, committed or not, is kept as this conversation's change, which people can see.",
    formerFolder && `You have moved there from ${formerFolder}. What you left in that folder did not come along.`,
    movedFrom && `The code has moved on from ${movedFrom}, and your files have moved with it.`,
    behind &&
      `The code has moved on to commit ${behind}. Your files stay as you left them. To see what is new: git diff ${head} ${behind}`,
    whyStale && "The remote could not be reached, so this is the state that was last fetched.",
    isRemade &&
      "Its files have been made again from your last edits, which are uncommitted now. What git ignores is gone.",
  ]);
}

export function describeCommands({ setup, check }: ProjectSettings): string[] {
  return compact([
    setup && `Before you first build or test, and only then, install what the project needs with: ${setup}`,
    check && `To check a change, run exactly this, by itself, after your last edit: ${check}`,
  ]);
}

export function describeConfinement(bounds: Bounds | undefined): string[] {
  if (!bounds) return [];
  if (!bounds.hasSandbox)
    return ["Each shell command interrupts a person, who has to approve it. Use few, and the file tools for the rest."];
  return [
    `Commands run in a sandbox, with no credentials and a home folder of their own. They can reach ${bounds.domains.join(", ") || "no domain"}.`,
    "If it stops something, say what: the owner can allow it. Listening on a unix socket fails with EPERM. For tests that do, ask with run_outside_sandbox.",
    ...(bounds.workspace ? [] : ["Git's own files are read-only here, so ask in that way to stage or commit too."]),
  ];
}
