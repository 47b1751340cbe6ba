import { invalid, joinLines, matchesKind, raise, sameName } from "../../base/index.ts";
import type { IncomingEvent, IncomingMessage } from "../source.ts";
import { gitea, github } from "./forges/github/provider.ts";
import { gitlab } from "./forges/gitlab/provider.ts";
import { asMessage, isAddressed, whyIgnored } from "./forges/mentions.ts";
import type { Provider, Reading, ReadOptions } from "./provider.ts";
import { alertmanager, grafana } from "./services/alerts.ts";
import { standard, webhook } from "./services/generic.ts";
import { linear } from "./services/linear.ts";
import { pagerduty } from "./services/pagerduty.ts";
import { sentry } from "./services/sentry.ts";
import { stripe } from "./services/stripe.ts";
import { Fields, passage } from "./summary/fields.ts";

const FORGES = { github, gitlab, gitea, forgejo: gitea };
const SERVICES = { alertmanager, grafana, sentry, pagerduty, linear, stripe };
export const PROVIDERS: Record<string, Provider> = { ...FORGES, ...SERVICES, standard, webhook };

export function providerOf(type: string): Provider {
  return PROVIDERS[type] ?? raise(invalid(`A ${type} source takes no webhooks.`));
}

/** A webhook as it came, before the gate. */
export interface Delivery {
  kind: string;
  payload: unknown;
}

export interface Interpreted {
  event: IncomingEvent & { keys: NonNullable<IncomingEvent["keys"]> };
  /** For a mention that can be answered on the forge. The hub gets this in place of the event. */
  message?: IncomingMessage;
  reading: Reading;
}

/** What a verified payload means. Undefined for a ping. Strangers' text is taken out of `payload` itself. */
export function interpret(options: ReadOptions, payload: unknown, kindHeader: string): Interpreted | undefined {
  const provider = providerOf(options.type);
  const reading = provider.read(new Fields(payload), kindHeader.replace(/[^\w.:/-]/g, "").slice(0, 100), options);
  const { kind } = reading;
  const refused = whyElsewhere(payload, options) ?? reading.refused;
  if (kind === "ping") return undefined;

  const mentioned = !refused && isAddressed(reading, options);
  const isWanted = mentioned || matchesKind(options.events ?? provider.defaultEvents ?? ["*"], kind);
  const filtered =
    refused ??
    whyIgnored(reading, options, mentioned) ??
    (isWanted ? undefined : `${kind} is not in this source's "events".`) ??
    (reading.isRepeat && !options.events ? `Its run's own event reports this. To get both, set "events".` : undefined);
  // A stranger must not be able to erase an event that waits.
  const supersedes = (!refused && reading.stateOf) || undefined;
  return {
    event: {
      kind,
      text: joinLines([...reading.lines, passage(reading.prose ?? ""), reading.link ?? ""]),
      payload,
      keys: reading.key ? [{ key: reading.key }] : [],
      filtered,
      senderId: reading.post?.author.id,
      supersedes,
      order: supersedes ? reading.order : undefined,
      subject: reading.subject || reading.stateOf || undefined,
      link: reading.link || undefined,
      repository: reading.repository || undefined,
      branch: reading.branch || undefined,
      code: reading.code,
    },
    reading,
    message: mentioned && !filtered && options.replyTokenEnv ? asMessage(reading) : undefined,
  };
}

/** The path of a forge's repository, such as `acme/api`. */
export function repositoryIn(payload: unknown): string {
  return new Fields(payload).text("repository.full_name", "run.repository.full_name", "project.path_with_namespace");
}

function whyElsewhere(payload: unknown, { repos }: ReadOptions): string | undefined {
  const path = repositoryIn(payload);
  if (!repos || repos.some((each) => sameName(each, path))) return undefined;
  return `${path || "Its repository"} is not in this source's "repos".`;
}
