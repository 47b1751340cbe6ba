import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { holdsToken, type Mask, MIB } from "../../base/index.ts";
import type { ChangedFile } from "../../git/snapshots.ts";
import type { Workspace } from "../workspaces/workspace-table.ts";

/** What in a change an approver must not miss, and what must not leave at all. */

export const MAX_SCANNED_BYTES = 20 * MIB;

const RUN_BY_OTHERS = new RegExp(
  `(?:^|/)(?:${[
    "\\.(?:github|gitea|forgejo|gitlab|circleci|buildkite|woodpecker|drone|travis|ci|husky|githooks|pre-commit-config)\\b",
    "\\.(?:claude|cursor\\w*|vscode|devcontainer|envrc|npmrc|gitattributes|gitmodules|mcp\\.json)\\b",
    "(?:CLAUDE|AGENTS|GEMINI)\\.[\\w.]+$|\\w+-pipelines\\.|(?:Jenkins|Docker|Make)file|CODEOWNERS$|package\\.json$|(?:setup\\.py|build\\.rs)$",
  ].join("|")})`,
  "i",
);
const SECRET_SETTING = /(?:secret|token|password|key)\w{0,30}["']? ?[=:] ?["']?([^\s"']{12,})/gi;

/** The files that CI or an agent will run, and those that no diff shows. */
export function pointedOut(files: readonly ChangedFile[]): string[] {
  return files.flatMap(({ path, isBinary }) => (isBinary || RUN_BY_OTHERS.test(path) ? path : []));
}

/** Large files and deeper folders hold data or packages, and not settings. */
function secretsIn(path: string, isTop = true): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (isTop && stats?.isDirectory()) return readdirSync(path).flatMap((name) => secretsIn(join(path, name), false));
  const text = stats?.isFile() && stats.size <= MIB ? readFileSync(path, "utf8") : "";
  return [...text.matchAll(SECRET_SETTING)].map(([, value = ""]) => value);
}

/** Where a secret is, if the change adds one: a token by its shape, one of the hub's, or one from a copied file. */
export function findSecret(patch: string, message: string, workspace: Workspace, maskOurs: Mask): string | undefined {
  const values = workspace.copied.flatMap((path) => secretsIn(join(workspace.repository, path)));
  const isSecret = (text: string): boolean =>
    holdsToken(text) || maskOurs(text) !== text || values.some((value) => text.includes(value));
  if (isSecret(message)) return "its title or description";
  const addsSecret = (part: string): boolean => {
    const lines = part.split("\n").flatMap((line) => (line[0] === "+" ? line.slice(1) : []));
    const added = lines.join("\n");
    // In UTF-16, a NUL stands beside each letter.
    return isSecret(added) || (added.includes("\0") && isSecret(added.replaceAll("\0", "")));
  };
  const file = patch.split("\ndiff --git ").find(addsSecret);
  return file && (/^\+\+\+ "?b\/(.*)/m.exec(file)?.[1] ?? "a file");
}
