import type { Command } from "./client.ts";

/** The name under which Claude knows the host's tools. */
export const SERVER_NAME = "switchboard";

export interface Launch {
  command: Command;
  folder: string;
  env: NodeJS.ProcessEnv;
  /** Claude Code's id for the conversation. */
  claudeId: string;
  isResumed: boolean;
  /** What the conversation has cost so far, and what this process may add. */
  spentUsd: number;
  budgetUsd: number;
  permissionMode: string;
  model?: string;
  removedTools: readonly string[];
  /** The tools whose every call the host wants to see first. */
  screenedTools: readonly string[];
  /** In the form of Claude Code's settings file. */
  clientSettings: object;
  /** With this, Claude Code takes its settings, skills and MCP servers from nowhere but this folder and this file. */
  only?: { config: string; mcpConfig: string };
}

/** Nothing that a sender wrote is part of it. */
export function commandLine(launch: Launch): Command {
  const { command, claudeId, isResumed, budgetUsd, permissionMode, model, removedTools, clientSettings, only } = launch;
  return [
    ...command,
    ...["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--replay-user-messages"],
    // The mode is always named. Left to itself, a session can move into auto mode, which asks nobody.
    ...["--permission-prompt-tool", "stdio", "--permission-mode", permissionMode],
    ...[isResumed ? "--resume" : "--session-id", claudeId, "--max-budget-usd", String(budgetUsd)],
    ...["--settings", JSON.stringify(clientSettings), "--disallowedTools", removedTools.join()],
    // The host's tools are served over the same pipes, so they need no process, port or token.
    ...["--mcp-config", JSON.stringify({ mcpServers: { [SERVER_NAME]: { type: "sdk", name: SERVER_NAME } } })],
    ...(only
      ? [only.mcpConfig, "--strict-mcp-config", "--setting-sources", "project", "--project-config-root", only.config]
      : []),
    ...(model ? ["--model", model] : []),
  ];
}
