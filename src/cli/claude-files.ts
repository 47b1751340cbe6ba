import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { SERVER_NAME } from "../agents/claude/launch.ts";
import { validate } from "../base/index.ts";
import { editJsonc, readJsonc } from "../base/jsonc.ts";
import { claudeConfigDir, type Home } from "../config/home.ts";
import type { Rules } from "../confinement/client-settings.ts";
import { CLI_PATH } from "../link/connect.ts";
import { lastingNodePath } from "./programs.ts";

/** What we read from, and put into, Claude Code's own files. Everything else in them stays as it is. */

const ruleList = z.array(z.string()).optional();
const settingsSchema = z.object({
  permissions: z.object({ allow: ruleList, ask: ruleList, deny: ruleList }).optional(),
  enabledPlugins: z.record(z.string(), z.unknown()).optional(),
  env: z.record(z.string(), z.unknown()).optional(),
  disableAllHooks: z.unknown().optional(),
});
const stateSchema = z.object({ mcpServers: z.record(z.string(), z.looseObject({})).optional() });

export function statePath(): string {
  return join(process.env.CLAUDE_CONFIG_DIR ? claudeConfigDir() : homedir(), ".claude.json");
}

export const settingsPath = (): string => join(claudeConfigDir(), "settings.json");

export function readSettings(): z.output<typeof settingsSchema> {
  return validate(settingsSchema, readJsonc(settingsPath()), settingsPath());
}

export function enabledPlugins(): string[] {
  return Object.entries(readSettings().enabledPlugins ?? {}).flatMap(([id, enabled]) => (enabled ? id : []));
}

/** `switchboard@MARKETPLACE`, if it is enabled. */
export const findPlugin = (): string | undefined => enabledPlugins().find((id) => id.startsWith(`${SERVER_NAME}@`));

export function findServerEntry(): Record<string, unknown> | undefined {
  return validate(stateSchema, readJsonc(statePath()), statePath()).mcpServers?.[SERVER_NAME];
}

/** The entry has full paths, since Claude Code may be started with a bare PATH. */
export function addServerEntry(home: Home): void {
  const env = process.env.SWITCHBOARD_HOME ? { SWITCHBOARD_HOME: home.root } : {};
  const entry = { type: "stdio", command: lastingNodePath(), args: [CLI_PATH, "mcp"], env };
  editJsonc(statePath(), ["mcpServers", SERVER_NAME], entry);
}

export function removeServerEntry(): boolean {
  const found = findServerEntry() !== undefined;
  if (found) editJsonc(statePath(), ["mcpServers", SERVER_NAME], undefined);
  return found;
}

export function missingRules(rules: Rules): Rules {
  const { permissions } = readSettings();
  const missing = (kind: keyof Rules): string[] => rules[kind].filter((rule) => !permissions?.[kind]?.includes(rule));
  return { allow: missing("allow"), ask: missing("ask"), deny: missing("deny") };
}

export function addRules(rules: Rules): void {
  for (const [kind, list] of Object.entries(missingRules(rules)))
    for (const rule of list) editJsonc(settingsPath(), ["permissions", kind, -1], rule);
}

export function removeRules(rules: Rules): boolean {
  let found = false;
  for (const kind of ["allow", "ask", "deny"] as const) {
    const present = readSettings().permissions?.[kind] ?? [];
    const kept = present.filter((rule) => !rules[kind].includes(rule));
    if (kept.length === present.length) continue;
    editJsonc(settingsPath(), ["permissions", kind], kept.length > 0 ? kept : undefined);
    found = true;
  }
  return found;
}
