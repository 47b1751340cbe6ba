import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { editJsonc, readJsonc } from "../base/jsonc.ts";
import { validate } from "../base/validate.ts";
import { claudeConfigDir, type Home } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";

/** What we put into Claude Code's own files. Everything else in them stays as it is. */

export const SERVER_NAME = "switchboard";

export type Rules = Record<"allow" | "ask" | "deny", string[]>;

const ruleList = z.array(z.string()).optional();
const settingsSchema = z.object({
  permissions: z.object({ allow: ruleList, ask: ruleList, deny: ruleList }).optional(),
});
const stateSchema = z.object({ mcpServers: z.record(z.string(), z.unknown()).optional() });

export function statePath(): string {
  return join(process.env.CLAUDE_CONFIG_DIR ? claudeConfigDir() : homedir(), ".claude.json");
}

export function settingsPath(): string {
  return join(claudeConfigDir(), "settings.json");
}

export function readSettings(): z.output<typeof settingsSchema> {
  return validate(settingsSchema, readJsonc(settingsPath()), settingsPath());
}

export function hasServerEntry(): boolean {
  return validate(stateSchema, readJsonc(statePath()), statePath()).mcpServers?.[SERVER_NAME] !== undefined;
}

/** With full paths, as Claude Code may be started with a bare PATH. */
export function addServerEntry(home: Home): void {
  const env = process.env.SWITCHBOARD_HOME ? { SWITCHBOARD_HOME: home.root } : {};
  editJsonc(statePath(), ["mcpServers", SERVER_NAME], {
    type: "stdio",
    command: process.execPath,
    args: [CLI_PATH, "mcp"],
    env,
  });
}

export function offeredRules(home: Home, tools: string[]): Rules {
  const secrets = [home.secrets, `${home.database}*`];
  return {
    allow: tools.map((tool) => `mcp__${SERVER_NAME}__${tool}`),
    ask: ["sender", "access", "pair", "source", "import", "console", "init", "uninstall"].map(
      (command) => `Bash(switchboard ${command}:*)`,
    ),
    // In a rule, an absolute path starts with two slashes.
    deny: [...secrets.map((path) => `Read(/${path})`), `Edit(/${home.root}/**)`],
  };
}

export function missingRules(rules: Rules): Rules {
  const { permissions } = readSettings();
  const missing = (kind: keyof Rules): string[] => rules[kind].filter((rule) => !permissions?.[kind]?.includes(rule));
  return { allow: missing("allow"), ask: missing("ask"), deny: missing("deny") };
}

export function addRules(rules: Rules): void {
  for (const [kind, list] of Object.entries(missingRules(rules))) {
    for (const rule of list) editJsonc(settingsPath(), ["permissions", kind, -1], rule);
  }
}
