import { relative, sep } from "node:path";
import type { ProposedCall, Screening } from "../agents/claude/agent.ts";
import { compact, expandPath, hasSecretName, isInside, matchesGlob, realPath } from "../base/index.ts";
import { type Bounds, mayReach } from "./bounds.ts";

/**
 * Claude Code reads, unasked, any file in its folder and every transcript that was made there. Its permission rules
 * cannot prevent that: they miss `cat .e*` and `grep -r`. So each call that could read a file is screened here first.
 */

export const SHELLS = ["Bash", "PowerShell", "Monitor"];
export const READERS = ["Read", "Grep", "Glob"];
export const SCREENED_TOOLS = [...SHELLS, ...READERS, "Edit", "Write", "NotebookEdit", "WebFetch"];

export type ScreenedCall = Pick<ProposedCall, "tool" | "input" | "cwd" | "permissionMode">;

interface Reach {
  /** The folder that Claude works in. */
  folder: string;
  /** Where Claude Code and the hub keep every conversation's words. */
  sharedFolders: readonly string[];
  /** Whether a file in one of those is this conversation's own. */
  isOwn(path: string): boolean;
  /** Claude Code's allow rules, from all of its settings. */
  allowRules: readonly string[];
  /** Set if the conversation is confined. */
  bounds?: Bounds;
}

const OWN: Screening = { decision: "allow", reason: "It is this conversation's own file." };
const FOREIGN: Screening = {
  decision: "deny",
  reason: "Other conversations are kept there. Only this conversation's own files can be opened, with the Read tool.",
};
const SECRET: Screening = { decision: "ask", reason: "Files with such a name often hold secrets." };
const ANY_FILE: Screening = { decision: "ask", reason: "It could show files that hold secrets, such as .env." };

const CONFINED: Screening = { decision: "allow", reason: "It stays within the workspace and the sandbox." };
const NO_SANDBOX: Screening = { decision: "ask", reason: "The sandbox does not work on this machine." };
const UNLISTED: Screening = { decision: "deny", reason: "That domain is not among the project's confine.domains." };
const GITS_OWN: Screening = { decision: "deny", reason: "Git's own files cannot be edited. Use git commands." };

/** Commands that show no file's content. Claude Code still asks about those that change something. */
const SHOWS_NO_CONTENT = [
  /^(?:ls|pwd|cd|echo|true|sleep|which|mkdir|touch|rm|rmdir)(?: |$)/,
  /^find (?!.*-files0)/,
  /^git (?:status(?: -s| -sb| --short| --porcelain)?|branch(?: -[arv]+)?|log --oneline(?: -\d+)?)$/,
  /^(?:head|tail|wc|sort|uniq)(?: -\w+| -n \d+)*$/,
];

/** Undefined leaves the decision to Claude Code. */
export function screen({ tool, input, cwd, permissionMode }: ScreenedCall, reach: Reach): Screening | undefined {
  const { bounds } = reach;
  const free = bounds?.workspace && permissionMode !== "plan" ? CONFINED : undefined;
  if (tool === "WebFetch") return bounds && (mayReach(bounds, hostIn(input)) ? free : UNLISTED);
  if (SHELLS.includes(tool)) {
    if (bounds && !bounds.hasSandbox) return NO_SANDBOX;
    // A monitor's WebSocket is opened by Claude Code itself, outside the sandbox.
    if (bounds && typeof input.command !== "string") return UNLISTED;
    return free ?? screenCommand(tool, String(input.command ?? ""), reach);
  }
  const given = expandPath(pathIn(input) ?? ".", cwd);
  const real = realPath(given);
  if ([given, real].some((path) => reach.sharedFolders.some((folder) => isInside(folder, path))))
    return tool === "Read" && reach.isOwn(real) ? OWN : FOREIGN;
  if (bounds && !READERS.includes(tool)) return screenEdit(real, bounds.writable, free);
  if (bounds?.workspace) {
    // Claude Code would ask about the folders that are opened to it for reading.
    const isOpened = !isInside(bounds.workspace, real) && bounds.readable.some((folder) => isInside(folder, real));
    return tool === "Read" && isOpened ? free : undefined;
  }
  if (tool === "Grep") return reach.allowRules.includes(tool) ? undefined : ANY_FILE;
  const isSecret = tool === "Read" && [given, real].some((path) => hasSecretName(relative(reach.folder, path)));
  return isSecret ? SECRET : undefined;
}

export function pathIn(input: ScreenedCall["input"]): string | undefined {
  const path = input.file_path ?? input.notebook_path ?? input.path;
  return typeof path === "string" ? path : undefined;
}

export function hostIn({ url }: ScreenedCall["input"]): string {
  return typeof url === "string" && URL.canParse(url) ? new URL(url).hostname : "";
}

/** Claude Code's own settings could start a program, so it is left to ask about those. */
function screenEdit(path: string, writable: readonly string[], free: Screening | undefined): Screening | undefined {
  const root = writable.find((folder) => isInside(folder, path));
  if (!root) return undefined;
  const parts = relative(root, path).toLowerCase().split(sep);
  if (parts.includes(".git")) return GITS_OWN;
  return parts.includes(".claude") || parts.includes(".mcp.json") ? undefined : free;
}

function screenCommand(tool: string, command: string, { sharedFolders, allowRules }: Reach): Screening | undefined {
  // The last two parts of a folder's path are there whether it is written in full or from the home folder.
  if (sharedFolders.some((folder) => command.includes(folder.split(sep).slice(-2).join(sep)))) return FOREIGN;
  if (allowRules.includes(tool)) return undefined;
  const isAllowed = (part: string): boolean =>
    allowRules.some((rule) => matchesGlob(rule.replace(/[: ]\*\)$/, "*)"), `${tool}(${part})`));
  const isHarmless = (part: string): boolean =>
    !/[<`$(]/.test(part) && SHOWS_NO_CONTENT.some((pattern) => pattern.test(part));
  const pieces = command.replaceAll("2>&1", "").split(/[;&|\r\n]+/);
  const parts = compact(pieces.map((part) => part.trim()));
  const isWholeAllowed = allowRules.includes(`${tool}(${command})`);
  return isWholeAllowed || parts.every((part) => isAllowed(part) || isHarmless(part)) ? undefined : ANY_FILE;
}
