import type * as z from "zod";
import { botOptions } from "./options.ts";
import type { SourceDefinition } from "./source.ts";
import { commonOptions, customOptions, forgeOptions, githubOptions, grafanaOptions } from "./webhook/options.ts";

/** What can be known about a type of source without loading it. */
export interface SourceType {
  options: z.ZodRawShape;
  /** The tools, beyond reply, that its chats can use. Left out for a source with no chats. */
  tools?: readonly string[];
  load(): Promise<{ default: Pick<SourceDefinition, "create"> }>;
}

const webhook = (options: z.ZodRawShape): SourceType => ({ options, load: () => import("./webhook/source.ts") });

const EVERY_TOOL = ["react", "edit_message", "download_attachment", "fetch_messages"];

const TYPES = {
  telegram: { options: botOptions, tools: EVERY_TOOL, load: () => import("./telegram/source.ts") },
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
