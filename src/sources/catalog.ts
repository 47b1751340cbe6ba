import * as z from "zod";
import { botOptions, chatOptions, imessageOptions, natsOptions, variableName } from "./options.ts";
import type { SourceDefinition } from "./source.ts";
import { commonOptions, customOptions, forgeOptions, githubOptions, grafanaOptions } from "./webhook/options.ts";

/** What can be known about a type of source without loading it. */
export interface SourceType {
  options: z.ZodRawShape;
  /** The tools, beyond reply, that its chats can use. Left out for a source with no chats. */
  tools?: readonly string[];
  /** The variables that an entry needs: one from each list. */
  secrets(entry: Record<string, unknown>): string[][];
  load(entry: Record<string, unknown>, home: string): Promise<{ default: Pick<SourceDefinition, "create"> }>;
}

const webhook = (options: z.ZodRawShape): SourceType => ({
  options,
  secrets: ({ secretEnv = [], poll, tokenEnv }) =>
    poll ? (tokenEnv ? [[String(tokenEnv)]] : []) : [secretEnv as string[]],
  load: () => import("./webhook/source.ts"),
});

const EVERY_TOOL = ["react", "edit_message", "download_attachment", "fetch_messages"];

const TYPES = {
  telegram: {
    options: botOptions,
    tools: EVERY_TOOL,
    secrets: ({ tokenEnv = "TELEGRAM_BOT_TOKEN" }) => [[String(tokenEnv)]],
    load: () => import("./telegram/source.ts"),
  },
  discord: {
    options: botOptions,
    tools: EVERY_TOOL,
    secrets: ({ tokenEnv = "DISCORD_BOT_TOKEN" }) => [[String(tokenEnv)]],
    load: () => import("./discord/source.ts"),
  },
  slack: {
    options: { ...botOptions, appTokenEnv: variableName.optional() },
    tools: EVERY_TOOL,
    secrets: ({ tokenEnv = "SLACK_BOT_TOKEN", appTokenEnv = "SLACK_APP_TOKEN" }) => [
      [String(tokenEnv)],
      [String(appTokenEnv)],
    ],
    load: () => import("./slack/source.ts"),
  },
  imessage: {
    options: imessageOptions,
    tools: ["download_attachment", "fetch_messages"],
    secrets: () => [],
    load: () => import("./imessage/source.ts"),
  },
  web: { options: chatOptions, tools: EVERY_TOOL, secrets: () => [], load: () => import("./web/source.ts") },
  nats: {
    options: natsOptions,
    secrets: ({ tokenEnv, passwordEnv }) =>
      [tokenEnv, passwordEnv].flatMap((variable) => (variable ? [[String(variable)]] : [])),
    load: () => import("./nats/source.ts"),
  },
  module: {
    options: {
      ...chatOptions,
      module: z.string().min(1).describe("A path from this folder, or a package installed in it."),
      options: z.unknown().optional(),
    },
    tools: EVERY_TOOL,
    secrets: () => [],
    load: async ({ module }, home) => (await import("./custom/load.ts")).loadCustomSource(String(module), home),
  },
  github: webhook(githubOptions),
  gitlab: webhook(forgeOptions),
  gitea: webhook(forgeOptions),
  forgejo: webhook(forgeOptions),
  alertmanager: webhook(commonOptions),
  grafana: webhook(grafanaOptions),
  sentry: webhook(commonOptions),
  pagerduty: webhook(commonOptions),
  linear: webhook(commonOptions),
  stripe: webhook(commonOptions),
  standard: webhook({ ...commonOptions, template: customOptions.template }),
  webhook: webhook(customOptions),
} satisfies Record<string, SourceType>;

export type SourceTypeName = keyof typeof TYPES;

export const CATALOG: Record<SourceTypeName, SourceType> = TYPES;
