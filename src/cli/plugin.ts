import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeText } from "../base/files.ts";
import { claudeConfigDir, type Home } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";
import { findPlugin } from "./claude-files.ts";
import { mustRun, outputOf } from "./programs.ts";

/** Installing and removing the Claude Code plugin, through Claude Code's own commands. */

const OUR_PLUGIN = "switchboard@switchboard";

/** Read by plugin/launch.mjs. */
function launchFile(): string {
  return join(claudeConfigDir(), "channels", "switchboard-launch.json");
}

export function installPlugin(home: Home): string {
  // An organisation's own marketplace may already provide it.
  const plugin = findPlugin() ?? OUR_PLUGIN;
  if (plugin === OUR_PLUGIN) {
    // Afresh, so that the hooks are those of this release, wherever the package now is.
    removePlugin();
    const remedy = "To register without the plugin: switchboard init --bare";
    mustRun("claude", ["plugin", "marketplace", "add", dirname(dirname(CLI_PATH))], remedy);
    mustRun("claude", ["plugin", "install", plugin], remedy);
  }
  writeText(
    launchFile(),
    JSON.stringify({ cli: CLI_PATH, home: process.env.SWITCHBOARD_HOME ? home.root : undefined }),
  );
  return plugin;
}

export function removePlugin(): boolean {
  const plugin = findPlugin();
  if (plugin)
    mustRun("claude", ["plugin", "uninstall", plugin], "Remove it with /plugin in Claude Code, then run this again.");
  // This fails if it was never added.
  if (plugin === OUR_PLUGIN) outputOf("claude", "plugin", "marketplace", "remove", "switchboard");
  rmSync(launchFile(), { force: true });
  return plugin !== undefined;
}
