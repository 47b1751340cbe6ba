import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { isBelow, unavailable, validate, writeText } from "../base/index.ts";
import { parseJsonc } from "../base/jsonc.ts";
import { claudeConfigDir, type Home } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";
import { findPlugin } from "./claude-files.ts";
import { mustRun, outputOf } from "./programs.ts";

/** Installing and removing the Claude Code plugin, through Claude Code's own commands. */

/** Older releases of Claude Code fail to load a plugin whose hooks call an MCP tool. */
export const PLUGIN_NEEDS = "2.1.118";

const OUR_PLUGIN = "switchboard@switchboard";
const WITHOUT_PLUGIN = "To register without the plugin: switchboard init --bare";

const pluginList = z.array(z.object({ id: z.string(), errors: z.array(z.string()).default([]) }));

/** Read by plugin/launch.mjs. */
const launchFile = (): string => join(claudeConfigDir(), "channels", "switchboard-launch.json");

/** `version` is that of Claude Code. */
export function installPlugin(home: Home, version: string): string {
  const tooOld = `The plugin needs Claude Code ${PLUGIN_NEEDS}, and this is ${version}. Run: claude update`;
  if (isBelow(version, PLUGIN_NEEDS)) throw unavailable(`${tooOld}\n${WITHOUT_PLUGIN}`);
  // An organisation's own marketplace may already provide it.
  const plugin = findPlugin() ?? OUR_PLUGIN;
  if (plugin === OUR_PLUGIN) {
    // It is installed afresh, so that the hooks are those of this release, wherever the package now is.
    removePlugin();
    mustRun("claude", ["plugin", "marketplace", "add", dirname(dirname(CLI_PATH))], WITHOUT_PLUGIN);
    mustRun("claude", ["plugin", "install", plugin], WITHOUT_PLUGIN);
  }
  const launch = { cli: CLI_PATH, home: process.env.SWITCHBOARD_HOME ? home.root : undefined };
  writeText(launchFile(), JSON.stringify(launch));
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

/** Why Claude Code does not load an enabled plugin: nothing if it does, and undefined if it would not say. */
export function loadErrors(plugin: string): string[] | undefined {
  const output = outputOf("claude", "plugin", "list", "--json");
  if (output === undefined) return undefined;
  const what = "The output of `claude plugin list`";
  const listed = validate(pluginList, parseJsonc(output, what), what).find(({ id }) => id === plugin);
  return listed?.errors ?? ["it is enabled, but not installed"];
}
