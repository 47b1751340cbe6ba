import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { validate } from "../base/index.ts";
import { readJsonc } from "../base/jsonc.ts";
import { readSettings } from "./claude-files.ts";
import { type Finding, fail, warn } from "./doctor/finding.ts";

/** What on this machine keeps Claude Code from using channels. What Anthropic's servers decide cannot be seen here. */

export const WITHOUT_CHANNELS =
  "Without channels, use hosted sessions (switchboard project add), or ask Claude to call the inbox tool.";
const LOG_IN = `Use a claude.ai or Console login. ${WITHOUT_CHANNELS}`;
const UNSET = `Unset it, and restart Claude Code. ${WITHOUT_CHANNELS}`;

const PROVIDERS = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const SUSPECTS = [
  "DISABLE_TELEMETRY",
  "DO_NOT_TRACK",
  "DISABLE_GROWTHBOOK",
  "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
];

const managedSchema = z.object({
  channelsEnabled: z.boolean().optional(),
  allowedChannelPlugins: z.array(z.object({ plugin: z.string(), marketplace: z.string() })).optional(),
});
type ManagedSettings = z.output<typeof managedSchema>;

export function managedFolder(platform: NodeJS.Platform): string {
  if (platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

/** The organisation's policy, or undefined if no file holds one. Later files override values, and add to lists. */
export function readManagedSettings(folder = managedFolder(process.platform)): ManagedSettings | undefined {
  const extras = join(folder, "managed-settings.d");
  const names = existsSync(extras) ? readdirSync(extras).filter((name) => /^[^.].*\.json$/.test(name)) : [];
  const files = [join(folder, "managed-settings.json"), ...names.sort().map((name) => join(extras, name))]
    .filter(existsSync)
    .map((path) => validate(managedSchema, readJsonc(path), path));
  if (files.length === 0) return undefined;
  return {
    channelsEnabled: files.findLast((file) => file.channelsEnabled !== undefined)?.channelsEnabled,
    allowedChannelPlugins: files.flatMap((file) => file.allowedChannelPlugins ?? []),
  };
}

export function findChannelFaults(
  managed: ManagedSettings | undefined,
  env: Record<string, unknown> = { ...process.env, ...readSettings().env },
): Finding[] {
  const isSet = (name: string): boolean => !/^(?:0|false|)$/i.test(String(env[name] ?? ""));
  const faults = [
    ...PROVIDERS.filter(isSet).map((name) =>
      fail("Provider", `${name} is set, and that provider has no channels`, LOG_IN),
    ),
    // Only a warning: users report the effect, but Anthropic does not document it.
    ...SUSPECTS.filter(isSet).map((name) =>
      warn("Environment", `${name} is set, a possible cause of "Channels are not currently available"`, UNSET),
    ),
  ];
  if (!managed || managed.channelsEnabled === true) return faults;
  const detail = "the managed settings do not set channelsEnabled to true, so channels are off";
  const fix = "Ask an admin to set it. Hosted sessions follow the same rule. Claude can still call the inbox tool.";
  return [...faults, fail("Organisation", detail, fix)];
}
