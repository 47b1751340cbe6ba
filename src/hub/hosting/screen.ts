import { relative, sep } from "node:path";
import { expandPath, isInside, realPath } from "../../base/files.ts";
import { matchesGlob } from "../../base/glob.ts";
import { hasSecretName } from "../../base/secret-names.ts";

/**
 * Claude Code reads, unasked, any file in its folder and every transcript that was made there. Its permission rules
 * cannot prevent that: they miss `cat .e*` and `grep -r`. So each call that could read a file is screened here first.
 */

const SHELLS = ["Bash", "PowerShell", "Monitor"];
export const SCREENED_TOOLS: readonly string[] = [...SHELLS, "Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit"];

export interface ScreenedCall {
  tool: string;
  input: Record<string, unknown>;
  cwd: string;
}

export interface Reach {
  /** The folder that Claude works in. */
  folder: string;
  /** Where Claude Code and the hub keep every conversation's words. */
  sharedFolders: readonly string[];
  /** Whether a file in one of those is this conversation's own. */
  isOwn(path: string): boolean;
  /** Claude Code's allow rules, from all of its settings. */
  allowRules: readonly string[];
}

export interface Screening {
  decision: "allow" | "ask" | "deny";
  reason: string;
}

const OWN: Screening = { decision: "allow", reason: "It is this conversation's own file." };
const FOREIGN: Screening = {
  decision: "deny",
  reason: "Other conversations are kept there. Only this conversation's own files can be opened, with the Read tool.",
};
const SECRET: Screening = { decision: "ask", reason: "Files with such a name often hold secrets." };
const ANY_FILE: Screening = { decision: "ask", reason: "It could show files that hold secrets, such as .env." };

/** Commands that show no file's content. Claude Code still asks about those that change something. */
const SHOWS_NO_CONTENT = [
  /^(?:ls|pwd|cd|echo|true|sleep|which|mkdir|touch|rm|rmdir)(?: |$)/,
  /^find (?!.*-files0)/,
  /^git (?:status(?: -s| -sb| --short| --porcelain)?|branch(?: -[arv]+)?|log --oneline(?: -\d+)?)$/,
  /^(?:head|tail|wc|sort|uniq)(?: -\w+| -n \d+)*$/,
];

/** Undefined leaves the decision to Claude Code. */
export function screen({ tool, input, cwd }: ScreenedCall, reach: Reach): Screening | undefined {
  if (SHELLS.includes(tool)) return screenCommand(tool, String(input.command ?? ""), reach);
  const given = expandPath(String(input.file_path ?? input.notebook_path ?? input.path ?? "."), cwd);
  const paths = [given, realPath(given)];
  if (paths.some((path) => reach.sharedFolders.some((folder) => isInside(folder, path))))
    return tool === "Read" && reach.isOwn(realPath(given)) ? OWN : FOREIGN;
  if (tool === "Grep") return reach.allowRules.includes(tool) ? undefined : ANY_FILE;
  return tool === "Read" && paths.some((path) => hasSecretName(relative(reach.folder, path))) ? SECRET : undefined;
}

function screenCommand(tool: string, command: string, { sharedFolders, allowRules }: Reach): Screening | undefined {
  // The last two parts of a folder's path are there whether it is written in full or from the home folder.
  if (sharedFolders.some((folder) => command.includes(folder.split(sep).slice(-2).join(sep)))) return FOREIGN;
  if (allowRules.includes(tool)) return undefined;
  const isAllowed = (part: string): boolean =>
    allowRules.some((rule) => matchesGlob(rule.replace(/[: ]\*\)$/, "*)"), `${tool}(${part})`));
  const isHarmless = (part: string): boolean =>
    !/[<`$(]/.test(part) && SHOWS_NO_CONTENT.some((pattern) => pattern.test(part));
  const parts = command
    .replaceAll("2>&1", "")
    .split(/[;&|\r\n]+/)
    .flatMap((part) => part.trim() || []);
  const isWholeAllowed = allowRules.includes(`${tool}(${command})`);
  return isWholeAllowed || parts.every((part) => isAllowed(part) || isHarmless(part)) ? undefined : ANY_FILE;
}
