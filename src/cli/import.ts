import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "dotenv";
import * as z from "zod";
import { flag, identifier, listOf, oneOf } from "../base/fields.ts";
import { count, expandPath, invalid, messageOf, notFound, readText, validate } from "../base/index.ts";
import { readJsonc } from "../base/jsonc.ts";
import { claudeConfigDir, findHome, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { POLICIES } from "../hub/access/pairings.ts";
import { chatOptions } from "../sources/manifest.ts";
import { callHub } from "./client.ts";
import { type JsonOption, report } from "./output.ts";
import { checkNameIsFree, saveSource } from "./source.ts";

/** Takes over from Anthropic's channel plugins. Their own state is only read. */

const PLATFORMS = ["telegram", "discord", "imessage"] as const;
type Platform = (typeof PLATFORMS)[number];

const ids = z.preprocess((list) => list ?? [], listOf(identifier));

const accessSchema = z.looseObject({
  dmPolicy: oneOf(...POLICIES).optional(),
  allowFrom: ids,
  groups: z.record(z.string(), z.object({ requireMention: flag.default(true), allowFrom: ids })).nullish(),
  pending: z.record(z.string(), z.unknown()).nullish(),
  mentionPatterns: listOf(z.string()).nullish(),
  ackReaction: z.string().nullish(),
});

interface PluginState {
  folder: string;
  access: z.output<typeof accessSchema>;
  env: Record<string, string>;
}

type Counts = { people: number; groups: number };
type Imported = Counts & { platform: Platform; from: string; source: string; notCarried: string[] };

export async function importPlugins(given: string | undefined, options: JsonOption & { from?: string }): Promise<void> {
  const only = validate(oneOf(...PLATFORMS).optional(), given, "PLATFORM");
  if (options.from && !only)
    throw invalid("With --from, name the platform too: switchboard import telegram --from FOLDER");
  // All are read first, so that a broken file stops us before anything has changed.
  const found = (only ? [only] : PLATFORMS).flatMap((platform) => {
    const folder = findPluginFolder(platform, options.from);
    return folder ? { platform, state: readPluginState(folder) } : [];
  });
  const where = options.from ?? "~/.claude/channels/";
  if (found.length === 0) throw notFound(`No access.json or .env was found in ${where}. Name the folder with --from.`);

  const results: Imported[] = [];
  for (const { platform, state } of found) {
    const notCarried = listLeftBehind(state);
    const source = ensureSource(findHome(), platform, state, notCarried);
    const counts = await carryAccess(source, state, notCarried);
    results.push({ platform, from: state.folder, source, ...counts, notCarried });
  }
  report(options, results, () =>
    results.flatMap(({ platform, from, source, people, groups, notCarried }) => [
      `Imported ${count(people, "sender")} and ${count(groups, "group")} from ${from}, which is unchanged, as the source "${source}".`,
      ...notCarried.map((what) => `Not carried over: ${what}`),
      platform === "imessage"
        ? "Only you approve, in your self-chat."
        : `Nobody was made an approver. To make one: switchboard access allow ${source} ID --approver`,
      `Now turn the plugin off, as two programs cannot share one account: claude plugin disable ${platform}@claude-plugins-official`,
    ]),
  );
}

function findPluginFolder(platform: Platform, given?: string): string | undefined {
  const chosen = given ?? process.env[`${platform.toUpperCase()}_STATE_DIR`];
  // Only the Telegram plugin follows CLAUDE_CONFIG_DIR.
  const candidates = chosen
    ? [expandPath(chosen)]
    : [claudeConfigDir(), join(homedir(), ".claude")].map((root) => join(root, "channels", platform));
  return candidates.find((folder) => ["access.json", ".env"].some((file) => existsSync(join(folder, file))));
}

function readPluginState(folder: string): PluginState {
  const path = join(folder, "access.json");
  const access = validate(accessSchema, readJsonc(path), path);
  return { folder, access, env: parse(readText(join(folder, ".env")) ?? "") };
}

function listLeftBehind({ access }: PluginState): string[] {
  const pending = Object.keys(access.pending ?? {}).length;
  const unknown = Object.keys(access).filter((key) => !Object.hasOwn(accessSchema.shape, key));
  return [
    ...(pending > 0 ? [`${count(pending, "pending code")}; they can ask again`] : []),
    ...unknown.map((key) => `the setting ${key}`),
  ];
}

/** A source of this type that is already there is left as it is. */
function ensureSource(home: Home, platform: Platform, { access, env }: PluginState, notCarried: string[]): string {
  const [existing] = Object.entries(loadConfig(home).config.sources).find(([, { type }]) => type === platform) ?? [];
  if (existing) {
    notCarried.push(`the token and settings, as the source "${existing}" has its own`);
    return existing;
  }
  const tokenEnv = platform === "imessage" ? undefined : `${platform.toUpperCase()}_BOT_TOKEN`;
  const token = tokenEnv && (env[tokenEnv] || process.env[tokenEnv]);
  const dbPath = platform === "imessage" ? process.env.IMESSAGE_DB_PATH : undefined;
  if (tokenEnv && !token) notCarried.push(`the token, which was not found; add ${tokenEnv} to ${home.secrets}`);
  const mentionPatterns = access.mentionPatterns?.filter((pattern) => {
    const { success } = chatOptions.mentionPatterns.safeParse(pattern);
    if (!success) notCarried.push(`the mention pattern ${pattern}, which is not a regular expression`);
    return success;
  });
  checkNameIsFree(home, platform);
  const entry = { type: platform, tokenEnv, dbPath, ackReaction: access.ackReaction ?? undefined, mentionPatterns };
  saveSource(home, platform, { entry, secrets: tokenEnv && token ? { [tokenEnv]: token } : {} });
  return platform;
}

async function carryAccess(source: string, { access }: PluginState, notCarried: string[]): Promise<Counts> {
  const attempt = async (what: string, call: Promise<unknown>): Promise<number> => {
    const failure = await call.then(() => "", messageOf);
    if (failure) notCarried.push(`${what}: ${failure}`);
    return failure ? 0 : 1;
  };
  await callHub("reload", {});
  if (access.dmPolicy) await callHub("setPolicy", { source, policy: access.dmPolicy });
  const { people: known } = await callHub("listAccess", {});
  const counts = { people: 0, groups: 0 };
  for (const id of new Set(access.allowFrom)) {
    const role = known.find((person) => person.source === source && person.id === id)?.role ?? "member";
    counts.people += await attempt(id, callHub("allow", { source, id, role }));
  }
  for (const [id, { allowFrom, requireMention }] of Object.entries(access.groups ?? {})) {
    if (allowFrom.length === 0)
      notCarried.push(`"everyone" in the group ${id}; it admits the senders above, as we check people and not rooms`);
    const allow = allowFrom.length > 0 ? allowFrom : undefined;
    counts.groups += await attempt(`the group ${id}`, callHub("allowGroup", { source, id, requireMention, allow }));
  }
  return counts;
}
