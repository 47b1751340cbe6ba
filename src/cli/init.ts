import { existsSync } from "node:fs";
import { versionOf } from "../agents/claude/client.ts";
import { writeText } from "../base/index.ts";
import { createHome, findHome, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { offeredRules } from "../link/permission-rules.ts";
import * as claudeFiles from "./claude-files.ts";
import { callHub } from "./client.ts";
import { confirm, curlLines, isInteractive, print } from "./output.ts";
import { installPlugin, removePlugin } from "./plugin.ts";

const FIRST_SENDER = "me";
const FIRST_CONFIG = `{
  // Saved changes apply at once. Secrets go in .env, beside this file.
  "$schema": "./config.schema.json"
}
`;

interface InitOptions {
  yes?: boolean;
  bare?: boolean;
  rules: boolean;
}

export async function init(options: InitOptions): Promise<void> {
  const home = findHome();
  // Both are read first, so that a broken file stops us before anything has changed.
  claudeFiles.findServerEntry();
  claudeFiles.readSettings();
  createHome(home);
  // A new file in place of one that has vanished would replace the last good config.
  if (!existsSync(home.config) && !loadConfig(home).fault) writeText(home.config, FIRST_CONFIG);

  const version = options.bare ? undefined : await versionOf(["claude"]);
  const asPlugin = version !== undefined;
  // Never both, or each session would run the server twice.
  if (asPlugin) {
    print(`Installed the plugin ${installPlugin(home, version)}.`);
    claudeFiles.removeServerEntry();
  } else {
    removePlugin();
    claudeFiles.addServerEntry(home);
    print(
      `Registered the server "switchboard" in ${claudeFiles.statePath()}.`,
      !options.bare && "`claude` is not on your PATH. Once it is, run this again to get the plugin.",
    );
  }
  if (options.rules) await offerRules(home, asPlugin, options);

  const isFirst = (await callHub("listSenders", {})).length === 0;
  const token = isFirst ? (await callHub("addSender", { name: FIRST_SENDER, role: "approver" })).token : undefined;
  const { http, faults } = await callHub("status", {});
  print(
    "",
    token
      ? `Made the sender "${FIRST_SENDER}", an approver. Its token is shown only here.`
      : "Your senders and their tokens are unchanged.",
    "Start Claude Code in a project:",
    "  switchboard run",
    "Or let the hub start it by itself, whenever it is needed. In the project's folder:",
    "  switchboard project add",
    http.url &&
      `Then read replies in a second terminal, and send from a third:\n${curlLines(http.url, token ?? "TOKEN")}`,
    ...faults.map((fault) => `Fault: ${fault}`),
  );
  if (!options.yes && asPlugin) await offerProject(home);
}

async function offerProject(home: Home): Promise<void> {
  const isFirst = Object.keys(loadConfig(home).config.projects).length === 0;
  const question = `\nMay the hub start Claude Code by itself in ${process.cwd()}? That folder's hooks and settings would run with no trust dialog.`;
  if (isFirst && isInteractive() && existsSync(".git") && (await confirm(question, false)))
    await (await import("./project.ts")).add(".", {});
}

async function offerRules(home: Home, asPlugin: boolean, { yes, bare }: InitOptions): Promise<void> {
  const rules = claudeFiles.missingRules(offeredRules(home, asPlugin));
  const lines = Object.entries(rules).flatMap(([kind, list]) => list.map((rule) => `  ${kind.padEnd(5)} ${rule}`));
  if (lines.length === 0) return;
  print(
    "",
    "These permission rules let Claude reply and read attachments without a dialog, ask before access changes, and keep it from our secrets:",
    ...lines,
  );
  if (yes || (isInteractive() && (await confirm(`Add them to ${claudeFiles.settingsPath()}?`, true)))) {
    claudeFiles.addRules(rules);
    print(`Added to ${claudeFiles.settingsPath()}.`);
  } else {
    const effect = rules.allow.length > 0 ? "each reply will open a dialog" : "Claude is not held to them";
    print(`Not added, so in a terminal session ${effect}. To add them: switchboard init --yes${bare ? " --bare" : ""}`);
  }
}
