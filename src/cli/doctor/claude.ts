import { existsSync } from "node:fs";
import { win32 } from "node:path";
import { HOSTING_NEEDS } from "../../agents/claude/client.ts";
import { isBelow } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import type { Config } from "../../config/schema.ts";
import { offeredRules } from "../../link/permission-rules.ts";
import { findChannelFaults, readManagedSettings, WITHOUT_CHANNELS } from "../channel-availability.ts";
import { enabledPlugins, findPlugin, findServerEntry, missingRules, readSettings } from "../claude-files.ts";
import { loadErrors, PLUGIN_NEEDS } from "../plugin.ts";
import { outputOf } from "../programs.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

const REGISTRATION = "Registration";
const RUN_INIT = "Run: switchboard init";

export function checkNode(version: string, platform: NodeJS.Platform, arch: string): Finding {
  if (isBelow(version, "20.12.0")) return fail("Node", `${version} is too old`, "Install Node 20.12 or later.");
  if (platform !== "win32" || arch === "x64") return ok("Node", version);
  const fix = "Install the x64 build of Node, which Windows 11 on ARM also runs. Then install Switchboard again.";
  return fail("Node", `the database library has no build for ${arch} Node on Windows`, fix);
}

export function checkClaude(version: string | undefined, asPlugin: boolean): Finding {
  const [check, update] = ["Claude Code", "Run: claude update"];
  if (!version) return fail(check, "`claude` is not on the PATH", "Install Claude Code, or add it to the PATH.");
  if (isBelow(version, "2.1.81")) return fail(check, `${version} is too old for channels with relay`, update);
  if (asPlugin && isBelow(version, PLUGIN_NEEDS))
    return fail(check, `${version} is too old for the plugin, which needs ${PLUGIN_NEEDS}`, update);
  if (isBelow(version, "2.1.234")) return warn(check, `${version} does not mask credentials in prompts`, update);
  if (isBelow(version, HOSTING_NEEDS)) return warn(check, `${version} is too old for hosted sessions`, update);
  return ok(check, version);
}

export function checkRegistration(home: Home, { sources }: Config): Finding[] {
  const [plugin, entry] = [findPlugin(), findServerEntry()];
  const missing = Object.values(missingRules(offeredRules(home, plugin !== undefined))).flat().length;
  const rivals = enabledPlugins().filter((id) =>
    Object.values(sources).some(({ type }) => id.startsWith(`${type}@`) && !type.startsWith("git")),
  );
  const lack = `${missing} of ours are missing, so in a terminal session a reply may wait on a dialog`;
  const addThem = `Run: switchboard init --yes${entry && !plugin ? " --bare" : ""}`;
  const warnOfRival = (id: string): Finding =>
    warn("Other plugins", `${id} may be using the same bot`, `If so, run: claude plugin disable ${id}`);
  return [
    plugin ? checkPlugin(plugin, entry !== undefined) : checkServerEntry(entry),
    missing > 0 ? warn("Permission rules", lack, addThem) : ok("Permission rules", "all in place"),
    ...rivals.map(warnOfRival),
  ];
}

function checkPlugin(plugin: string, hasEntryToo: boolean): Finding {
  if (hasEntryToo)
    return fail(REGISTRATION, "both the plugin and a server entry are there, so each session runs twice", RUN_INIT);
  if (!outputOf("node", "--version"))
    return fail(REGISTRATION, "the plugin needs `node` on the PATH", "Add it, or run: switchboard init --bare");
  const errors = loadErrors(plugin);
  if (!errors) return warn(REGISTRATION, `Claude Code did not say whether ${plugin} loads`, "Run: claude plugin list");
  if (errors.length > 0) return fail(REGISTRATION, `${plugin} failed to load: ${errors.join("; ")}`, RUN_INIT);
  if (readSettings().disableAllHooks)
    return warn(REGISTRATION, "disableAllHooks is set", "Unset it to get receipts, reminders and questions.");
  return ok(REGISTRATION, `the plugin ${plugin}`);
}

export function checkServerEntry(entry: Record<string, unknown> | undefined): Finding {
  if (!entry) return fail(REGISTRATION, "Claude Code does not know Switchboard", RUN_INIT);
  // The Windows form of `isAbsolute` knows both kinds of path. The `/c` of `cmd /c` is not one.
  const words = [entry.command, entry.args].flat().map(String);
  const gone = words.find((path) => win32.isAbsolute(path) && !/^\/\w$/.test(path) && !existsSync(path));
  return gone
    ? fail(REGISTRATION, `the server entry points at ${gone}, which is gone`, RUN_INIT)
    : ok(REGISTRATION, "a server entry, without the plugin's hooks");
}

export function checkEnvironment(): Finding[] {
  const faults = findChannelFaults(readManagedSettings());
  if (faults.length === 0)
    return [ok("Environment", `nothing here turns channels off, though your account may. ${WITHOUT_CHANNELS}`)];
  return faults;
}
