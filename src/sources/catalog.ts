import type * as z from "zod";
import type { SourceDefinition } from "./source.ts";
import { commonOptions, customOptions, forgeOptions, githubOptions, grafanaOptions } from "./webhook/options.ts";

/** What can be known about a type of source without loading it. */
export interface SourceType {
  options: z.ZodRawShape;
  load(): Promise<{ default: Pick<SourceDefinition, "create"> }>;
}

const webhook = (options: z.ZodRawShape): SourceType => ({ options, load: () => import("./webhook/source.ts") });

export const CATALOG = {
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

export type SourceTypeName = keyof typeof CATALOG;
