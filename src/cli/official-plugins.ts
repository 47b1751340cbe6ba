import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "dotenv";
import * as z from "zod";
import { flag, identifier, listOf, oneOf } from "../base/fields.ts";
import { expandPath, readText } from "../base/files.ts";
import { readJsonc } from "../base/jsonc.ts";
import { validate } from "../base/validate.ts";
import { claudeConfigDir } from "../config/home.ts";
import { POLICIES } from "../hub/access/pairings.ts";

/** Reads the state of Anthropic's channel plugins. Nothing here writes to it. */

export const PLATFORMS = ["telegram", "discord", "imessage"] as const;
export type Platform = (typeof PLATFORMS)[number];

const ids = listOf(identifier)
  .nullish()
  .transform((list) => list ?? []);

const accessSchema = z.looseObject({
  dmPolicy: oneOf(...POLICIES).optional(),
  allowFrom: ids,
  groups: z.record(z.string(), z.object({ requireMention: flag.default(true), allowFrom: ids })).nullish(),
  pending: z.record(z.string(), z.unknown()).nullish(),
  mentionPatterns: listOf(z.string()).nullish(),
  ackReaction: z.string().nullish(),
});

export const KNOWN_ACCESS_KEYS: string[] = Object.keys(accessSchema.shape);

export interface PluginState {
  folder: string;
  access: z.output<typeof accessSchema>;
  env: Record<string, string>;
}

export function findPluginFolder(platform: Platform, given?: string): string | undefined {
  const chosen = given ?? process.env[`${platform.toUpperCase()}_STATE_DIR`];
  // Only the Telegram plugin follows CLAUDE_CONFIG_DIR.
  const candidates = chosen
    ? [expandPath(chosen)]
    : [claudeConfigDir(), join(homedir(), ".claude")].map((root) => join(root, "channels", platform));
  return candidates.find((folder) => ["access.json", ".env"].some((file) => existsSync(join(folder, file))));
}

export function readPluginState(folder: string): PluginState {
  const path = join(folder, "access.json");
  return {
    folder,
    access: validate(accessSchema, readJsonc(path), path),
    env: parse(readText(join(folder, ".env")) ?? ""),
  };
}
