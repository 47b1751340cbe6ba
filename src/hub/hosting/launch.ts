import { type LaunchSettings, SERVER_NAME } from "../../agents/claude/launch.ts";
import { isContainer } from "../../base/json.ts";
import type { Home } from "../../config/home.ts";
import { commandOf } from "../../config/projects.ts";
import type { Config } from "../../config/schema.ts";
import { readSecrets } from "../../config/secrets.ts";
import { HOSTED_VARIABLE } from "../../link/instructions.ts";
import { offeredRules } from "../../link/permission-rules.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { SourceEntry } from "../../sources/manifest.ts";
import type { Settings } from "../home/settings.ts";
import { type ListedProject, usesWorkspaces } from "./projects.ts";
import { SCREENED_TOOLS } from "./screen.ts";

/** A hub that a session started has these from that session. A child would take them for its own. */
const OF_ANOTHER_SESSION =
  /^(?:CLAUDECODE|CLAUDE_(?:PROJECT_DIR|PID|PLUGIN_\w+|ENV_FILE)|CLAUDE_CODE_(?:SESSION_ID|ENTRYPOINT|SSE_PORT|CHILD_SESSION)|SWITCHBOARD_SESSION)$/;
/** Claude Code needs these, wherever else they are set. */
const CLAUDES_OWN = /^(?:ANTHROPIC_\w+|CLAUDE_\w+|\w+_PROXY|PATH|HOME)$/i;

/** Besides Claude Code's own, the hub's settings that a process is started with. */
export type ProcessSettings = LaunchSettings & { hub: object };

export function launchSettingsOf(home: Home, { hosting }: Config, project: ListedProject): ProcessSettings {
  const { permissionMode, model, allowedTools, copy, setup, check } = project.settings;
  const { ask, deny } = offeredRules(home, false);
  return {
    command: commandOf(hosting),
    permissionMode,
    model,
    hub: [project.name, usesWorkspaces(project), copy, setup, check],
    // These reach the owner's other sessions.
    removedTools: ["ListAgents", "SendMessage"],
    screenedTools: SCREENED_TOOLS,
    clientSettings: {
      permissions: { allow: [`mcp__${SERVER_NAME}`, ...allowedTools], ask, deny },
      autoMemoryEnabled: false,
      crossSessionInbound: "refuse",
    },
  };
}

/** The hub's environment, without the hub's secrets. */
export function childEnvironment(home: Home, settings: Settings): NodeJS.ProcessEnv {
  const named = new Set([
    ...Object.values(settings.config.sources).flatMap(secretVariablesOf),
    ...Object.keys(readSecrets(home)).filter((name) => !CLAUDES_OWN.test(name)),
  ]);
  const kept = Object.entries(process.env).filter(
    ([name, value = ""]) => !named.has(name) && !settings.isSecret(name, value) && !OF_ANOTHER_SESSION.test(name),
  );
  return { ...Object.fromEntries(kept), [HOSTED_VARIABLE]: "1" };
}

/** Also for a source that has failed to load, and so has read none of them. */
function secretVariablesOf(entry: SourceEntry): string[] {
  const inOptions = Object.entries(entry).flatMap(([key, value]) =>
    key.endsWith("Env") ? (isContainer(value) ? Object.values(value) : [value]) : [],
  );
  return [...(manifestOf(entry).secrets?.(entry).flat() ?? []), ...inOptions.map(String)];
}
