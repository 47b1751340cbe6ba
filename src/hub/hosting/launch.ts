import type { Launch } from "../../agents/claude/process.ts";
import { isContainer } from "../../base/json.ts";
import type { Home } from "../../config/home.ts";
import { readSecrets } from "../../config/secrets.ts";
import { commandOf } from "../../link/hosted-client.ts";
import { HOSTED_VARIABLE } from "../../link/instructions.ts";
import { offeredRules } from "../../link/permission-rules.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { SourceEntry } from "../../sources/manifest.ts";
import type { Settings } from "../home/settings.ts";
import type { Conversation } from "./conversations.ts";
import type { ListedProject } from "./projects.ts";

/** The name under which Claude knows our tools. */
export const SERVER_NAME = "switchboard";

/** A hub that a session started has these from that session. A child would take them for its own. */
const OF_ANOTHER_SESSION =
  /^(?:CLAUDECODE|CLAUDE_(?:PROJECT_DIR|PID|PLUGIN_\w+|ENV_FILE)|CLAUDE_CODE_(?:SESSION_ID|ENTRYPOINT|SSE_PORT|CHILD_SESSION)|SWITCHBOARD_SESSION)$/;
/** Claude Code needs these, wherever else they are set. */
const CLAUDES_OWN = /^(?:ANTHROPIC_\w+|CLAUDE_\w+|\w+_PROXY|PATH|HOME)$/i;

/** How Claude Code is started for a conversation. Nothing that a sender wrote is part of it. */
export function launchOf(
  home: Home,
  settings: Settings,
  project: ListedProject,
  conversation: Conversation,
  budgetUsd: number,
): Launch {
  const { permissionMode, model, allowedTools } = project.settings;
  const { claudeId, isStarted, worktree } = conversation;
  const { ask, deny } = offeredRules(home, false);
  const permissions = { allow: [`mcp__${SERVER_NAME}`, ...allowedTools], ask, deny };
  const [command, ...first] = commandOf(settings.config);
  const args = [
    ...first,
    ...["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--replay-user-messages"],
    // The mode is always named. Left to itself, a session can move into auto mode, which asks nobody.
    ...["--permission-prompt-tool", "stdio", "--permission-mode", permissionMode],
    ...[isStarted ? "--resume" : "--session-id", claudeId, "--max-budget-usd", String(budgetUsd)],
    ...["--settings", JSON.stringify({ permissions, autoMemoryEnabled: false, crossSessionInbound: "refuse" })],
    // These reach the owner's other sessions.
    ...["--disallowedTools", "ListAgents,SendMessage"],
    // Our tools are served over the same pipes, so they need no process, port or token.
    ...["--mcp-config", JSON.stringify({ mcpServers: { [SERVER_NAME]: { type: "sdk", name: SERVER_NAME } } })],
    ...(model ? ["--model", model] : []),
    ...(worktree ? ["--worktree", worktree] : []),
  ];
  return { command, args, folder: project.folder, env: childEnvironment(home, settings) };
}

/** The hub's environment, without the hub's secrets. */
function childEnvironment(home: Home, settings: Settings): NodeJS.ProcessEnv {
  const named = new Set([
    ...Object.values(settings.config.sources).flatMap(secretVariablesOf),
    ...Object.keys(readSecrets(home)).filter((name) => !CLAUDES_OWN.test(name)),
  ]);
  const kept = Object.entries(process.env).filter(
    ([name, value = ""]) => !named.has(name) && !settings.isSecret(name, value) && !OF_ANOTHER_SESSION.test(name),
  );
  return { ...Object.fromEntries(kept), [HOSTED_VARIABLE]: "1", CLAUDE_CODE_STARTUP_FAILURE_RESULTS: "1" };
}

/** Also for a source that has failed to load, and so has read none of them. */
function secretVariablesOf(entry: SourceEntry): string[] {
  const inOptions = Object.entries(entry).flatMap(([key, value]) =>
    key.endsWith("Env") ? (isContainer(value) ? Object.values(value) : [value]) : [],
  );
  return [...(manifestOf(entry).secrets?.(entry).flat() ?? []), ...inOptions.map(String)];
}
