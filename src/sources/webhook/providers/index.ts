import { Refusal } from "../../../base/errors.ts";
import type { Provider } from "../provider.ts";
import { alertmanager, grafana, pagerduty, sentry } from "./alerts.ts";
import { linear, standard, stripe, webhook } from "./apps.ts";
import { gitea, github } from "./github.ts";
import { gitlab } from "./gitlab.ts";

export const PROVIDERS: Record<string, Provider> = {
  github,
  gitlab,
  gitea,
  forgejo: gitea,
  alertmanager,
  grafana,
  sentry,
  pagerduty,
  linear,
  stripe,
  standard,
  webhook,
};

export function providerOf(type: string): Provider {
  const provider = PROVIDERS[type];
  if (!provider) throw new Refusal("invalid", `A ${type} source takes no webhooks.`);
  return provider;
}
