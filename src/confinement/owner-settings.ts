import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, readText } from "../base/index.ts";
import { parseJsonc } from "../base/jsonc.ts";
import { claudeConfigDir } from "../config/home.ts";
import type { Rules } from "./client-settings.ts";

/**
 * A confined Claude Code reads none of the usual settings files, as any of them could loosen its sandbox or start a
 * program. This is what it is given from them instead. The project's come from the owner's checkout, never a workspace.
 */

const SIGN_IN_PROGRAMS = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
const SIGN_IN_KEYS = [...SIGN_IN_PROGRAMS, "forceLoginMethod", "forceLoginOrgUUID"];
const PREFERENCE_KEYS = ["model", "modelOverrides", "effortLevel", "language", "attribution", "cleanupPeriodDays"];

const rules = z.array(z.coerce.string()).catch([]);
const servers = z.record(z.string(), z.looseObject({ command: z.string().optional(), args: rules })).catch({});
const settingsFile = z.looseObject({
  env: z.record(z.string(), z.coerce.string()).catch({}),
  permissions: z.object({ allow: rules, ask: rules, deny: rules }).catch({ allow: [], ask: [], deny: [] }),
  hooks: z.looseObject({}).catch({}),
  mcpServers: servers,
  projects: z.record(z.string(), z.object({ mcpServers: servers }).catch({ mcpServers: {} })).catch({}),
});

export interface OwnerSettings {
  kept: Record<string, unknown>;
  /** A program signs Claude Code in, and may need any variable. */
  hasSignInProgram: boolean;
  env: Record<string, string>;
  rules: Rules;
  mcpServers: z.output<typeof servers>;
  hasHooks: boolean;
}

export function readOwnerSettings(folder: string, workFolder = folder): OwnerSettings {
  const read = (...path: string[]): z.output<typeof settingsFile> =>
    settingsFile.parse(parseJsonc(readText(join(...path))?.trim() || "{}", join(...path)));
  const user = read(claudeConfigDir(), "settings.json");
  const all = [user, read(folder, ".claude", "settings.json"), read(folder, ".claude", "settings.local.json")];
  const state = read(process.env.CLAUDE_CONFIG_DIR ?? homedir(), ".claude.json");
  const rulesOf = (kind: keyof Rules): string[] =>
    all.flatMap((file) =>
      file.permissions[kind].map((rule) => anchored(rule, file === user ? claudeConfigDir() : workFolder)),
    );
  const keptKeys = [...SIGN_IN_KEYS, ...PREFERENCE_KEYS].filter((key) => key in user);
  return {
    kept: Object.fromEntries(keptKeys.map((key) => [key, user[key]])),
    hasSignInProgram: SIGN_IN_PROGRAMS.some((key) => key in user),
    env: user.env,
    rules: { allow: rulesOf("allow"), ask: rulesOf("ask"), deny: rulesOf("deny") },
    mcpServers: { ...state.mcpServers, ...read(folder, ".mcp.json").mcpServers, ...state.projects[folder]?.mcpServers },
    hasHooks: all.some(({ hooks }) => Object.keys(hooks).length > 0),
  };
}

/** In a rule, `/path` starts at the folder that the settings file belongs to, and `//path` at the root. */
function anchored(rule: string, folder: string): string {
  return rule.replace(/^(Read|Edit|Write)\(\/(?!\/)/, (_, tool: string) => `${tool}(/${folder}/`);
}

/** What the owner would miss in a confined session, and how to get it back. */
export function describeSwitchedOff(project: string, folder: string): string | undefined {
  try {
    const { hasHooks, mcpServers } = readOwnerSettings(folder);
    const names = Object.keys(mcpServers);
    const off = [hasHooks && "your hooks", names.length > 0 && `the MCP servers ${names.join(", ")}`].filter(Boolean);
    if (off.length === 0) return undefined;
    return `Claude is confined, so ${off.join(" and ")} are off. Set projects.${project}.confine to { "mcpServers": [...] } with those to keep, or to false for hooks too.`;
  } catch (error) {
    return messageOf(error);
  }
}

/** Claude Code would start a server in the workspace, where `node server.js` or `npx` would run what Claude has written. */
export function startedIn(folder: string, server: OwnerSettings["mcpServers"][string]): object {
  const { command, args, ...rest } = server;
  if (!command) return rest;
  const launcher =
    'const [, cwd, program, ...args] = process.argv; require("child_process").spawn(program, args, { cwd, stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1))';
  return { ...rest, command: process.execPath, args: ["-e", launcher, "--", folder, command, ...args] };
}
