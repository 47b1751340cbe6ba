import { isInside } from "../base/index.ts";
import type { Bounds } from "./bounds.ts";
import { SHELLS } from "./screen.ts";

export type Rules = Record<"allow" | "ask" | "deny", readonly string[]>;

/**
 * Claude Code's settings for these bounds. Its sandbox holds commands, and the two blocks hold its file tools. Hooks and
 * the shell in skills would run outside both. `attachments` is screened file by file.
 */
export function confinedSettings(bounds: Bounds, rules: Rules, attachments: string): object {
  const { hasSandbox, folder, hidden, readable, writable, domains, deniedDomains, deniedVariables } = bounds;
  // The sandbox would take these allow rules as leave to write or connect.
  const allow = rules.allow.filter((rule) => !/^(?:(?:Edit|Write)\((?:[~/]|.*\.\.)|WebFetch\()/.test(rule));
  // Claude Code guards hooks and config, but through .git/commondir the owner's own git would still run Claude's.
  const denyWrite = bounds.gitFolders.filter((path) => !isInside(path, folder));
  return {
    disableAllHooks: true,
    disableSkillShellExecution: true,
    disableClaudeAiConnectors: true,
    permissions: {
      ...{ allow, deny: rules.deny, ask: [...rules.ask, ...(hasSandbox ? [] : SHELLS)] },
      additionalDirectories: writable.filter((path) => ![folder, bounds.home, bounds.temp].includes(path)),
      blockReadsOutsideWorkingDirectories: true,
      blockWritesOutsideWorkingDirectories: true,
      blockReadsExemptPaths: [attachments, ...readable],
    },
    sandbox: hasSandbox
      ? {
          enabled: true,
          failIfUnavailable: true,
          allowUnsandboxedCommands: false,
          filesystem: { denyRead: hidden, allowRead: readable, allowWrite: writable, denyWrite },
          credentials: { envVars: deniedVariables.map((name) => ({ name, mode: "deny" })) },
          network: { allowedDomains: domains, deniedDomains, strictAllowlist: true, allowLocalBinding: false },
        }
      : { enabled: false },
  };
}
