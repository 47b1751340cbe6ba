import { existsSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import type { Config } from "../../config/schema.ts";
import {
  enabledPlugins,
  findPlugin,
  findServerEntry,
  missingRules,
  offeredRules,
  readManagedSettings,
  readSettings,
} from "../claude-files.ts";
import { outputOf } from "../programs.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

const PROVIDERS = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const SUSPECTS = [
  "DISABLE_TELEMETRY",
  "DO_NOT_TRACK",
  "DISABLE_GROWTHBOOK",
  "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
];

const isBelow = (version: string, least: string): boolean => version.localeCompare(least, "en", { numeric: true }) < 0;

export function checkVersions(): Finding[] {
  const node = process.versions.node;
  const claude = /\d+\.\d+\.\d+/.exec(outputOf("claude", "--version") ?? "")?.[0];
  const checkClaude = (): Finding => {
    if (!claude)
      return fail("Claude Code", "`claude` is not on the PATH", "Install Claude Code, or add it to the PATH.");
    if (isBelow(claude, "2.1.81"))
      return fail("Claude Code", `${claude} is too old for channels with relay`, "Run: claude update");
    if (isBelow(claude, "2.1.234"))
      return warn("Claude Code", `${claude} does not mask credentials in prompts`, "Run: claude update");
    return ok("Claude Code", claude);
  };
  return [
    isBelow(node, "20.12.0") ? fail("Node", `${node} is too old`, "Install Node 20.12 or later.") : ok("Node", node),
    checkClaude(),
  ];
}

export function checkRegistration(home: Home, { sources }: Config): Finding[] {
  const [plugin, entry] = [findPlugin(), findServerEntry()];
  const check = "Registration";
  const register = (): Finding => {
    if (plugin && entry)
      return fail(
        check,
        "both the plugin and a server entry are there, so each session runs twice",
        "Run: switchboard init",
      );
    if (plugin && !outputOf("node", "--version"))
      return fail(check, "the plugin needs `node` on the PATH", "Add it, or run: switchboard init --bare");
    if (plugin && readSettings().disableAllHooks)
      return warn(check, "disableAllHooks is set", "Unset it to get receipts, reminders and questions.");
    if (plugin) return ok(check, `the plugin ${plugin}`);
    if (!entry) return fail(check, "Claude Code does not know Switchboard", "Run: switchboard init");
    const gone = [entry.command, ...(Array.isArray(entry.args) ? entry.args : [])].find(
      (path) => String(path).startsWith("/") && !existsSync(String(path)),
    );
    return gone
      ? fail(check, `the server entry points at ${gone}, which is gone`, "Run: switchboard init")
      : ok(check, "a server entry, without the plugin's hooks");
  };
  const missing = Object.values(missingRules(offeredRules(home, plugin !== undefined))).flat().length;
  const rivals = enabledPlugins().filter((id) =>
    Object.values(sources).some(({ type }) => id.startsWith(`${type}@`) && !type.startsWith("git")),
  );
  return [
    register(),
    missing > 0
      ? warn(
          "Permission rules",
          `${missing} of ours are missing, so a reply may wait on a dialog`,
          `Run: switchboard init --yes${entry && !plugin ? " --bare" : ""}`,
        )
      : ok("Permission rules", "all in place"),
    ...rivals.map((id) =>
      warn("Other plugins", `${id} may be using the same bot`, `If so, run: claude plugin disable ${id}`),
    ),
  ];
}

export function checkEnvironment(): Finding[] {
  const env = { ...process.env, ...readSettings().env };
  const isSet = (name: string): boolean => !/^(?:0|false|)$/i.test(String(env[name] ?? ""));
  const findings = [
    ...PROVIDERS.filter(isSet).map((name) =>
      fail(
        "Provider",
        `${name} is set, and that provider has no channels`,
        "Use a claude.ai or Console login. The inbox tool still works.",
      ),
    ),
    ...SUSPECTS.filter(isSet).map((name) =>
      warn(
        "Environment",
        `${name} is set, a possible cause of "Channels are not currently available"`,
        "Unset it, and restart Claude Code.",
      ),
    ),
    ...(readManagedSettings().channelsEnabled === false
      ? [fail("Organisation", "its policy turns channels off", "Ask an admin to set channelsEnabled.")]
      : []),
  ];
  return findings.length > 0 ? findings : [ok("Environment", "nothing here turns channels off")];
}
