import * as z from "zod";
import { flag, identifier, listOf, oneOf, wholeNumber } from "../../base/fields.ts";
import { apiRoot, type SourceEntry, type SourceManifest, variableName } from "../manifest.ts";

const header = z
  .string()
  .trim()
  .regex(/^[\w-]+$/, "give the name of a header");

const commonOptions = {
  secretEnv: listOf(variableName)
    .optional()
    .describe("The variable that holds the secret. List two while you rotate it."),
  events: listOf(identifier).optional().describe('The kinds of event to deliver. ["*"] is all.'),
};

const forgeOptions = {
  ...commonOptions,
  repos: listOf(identifier).optional().describe("The only repositories that this source is for, as OWNER/NAME."),
  authors: listOf(identifier).optional().describe("Logins or numeric ids whose text Claude may read."),
  mention: identifier.optional().describe('Deliver only the comments that contain this, such as "@claude".'),
  replyTokenEnv: variableName.optional().describe("A token with which Claude's answer to a mention is posted."),
  apiRoot: apiRoot.optional().describe("The forge's API. Tokens go nowhere else."),
};

const pollingForgeOptions = {
  ...forgeOptions,
  repo: z
    .string()
    .trim()
    .regex(/^[\w.-]+\/[\w.-]+$/, "write it as OWNER/NAME")
    .optional(),
  poll: flag.optional().describe("Follow repo's workflow runs through the REST API. Needs no public address."),
  pollSeconds: wholeNumber(1).optional(),
  tokenEnv: variableName.optional().describe("A token with which to poll."),
};

const grafanaOptions = { ...commonOptions, header: header.optional(), timestampHeader: header.optional() };

const customOptions = {
  ...commonOptions,
  header: header
    .optional()
    .describe("The header with the secret or an HMAC. Without it, the secret is a bearer token or basic password."),
  algorithm: oneOf("sha256", "sha1", "sha512").optional(),
  idHeader: header.optional().describe("The header that identifies a delivery."),
  kindHeader: header.optional().describe("The header that names the kind of event."),
  template: z.string().optional().describe("What Claude reads, with {{field.path}} filled in."),
};

/** Whatever any webhook type takes. */
export type WebhookOptions = { type: string } & z.output<
  z.ZodObject<typeof pollingForgeOptions & typeof grafanaOptions & typeof customOptions>
>;

const FORGE_FLAGS = {
  "--fix-ci": "forges: have Claude fix failed CI, and answer mentions and reviews, for the project in this folder",
  "--public-url <url>": "with --fix-ci: where the forge can reach this hub, so that the webhook is made for you",
  "--authors <logins>": "forges: whose text Claude may read, separated by commas",
  "--mention <text>": "forges: deliver only the comments that contain this, such as @claude",
  "--reply-token <token>": "forges: post Claude's answer to a mention as a comment, with this token",
};
const POLLING_FORGE_FLAGS = {
  ...FORGE_FLAGS,
  "--repo <owner/name>": "github, gitea: the repository to poll",
  "--poll": "github, gitea: follow failed runs through the API, with no public address",
};

function check({ type, poll, repo, mention, replyTokenEnv, secretEnv, apiRoot }: SourceEntry): string | undefined {
  if (poll && !repo) return 'poll needs "repo": "OWNER/NAME"';
  if (mention && poll && !secretEnv) return 'mentions come by webhook and not by polling, so add "secretEnv"';
  // A guess could send the token of a private server to a public one.
  if ((poll || replyTokenEnv) && !apiRoot && type !== "github") {
    const example = type === "gitlab" ? "https://gitlab.com/api/v4" : "https://git.example/api/v1";
    return `${poll ? "poll" : "replyTokenEnv"} needs "apiRoot", such as "${example}"`;
  }
  return undefined;
}

function secrets({ secretEnv, poll, tokenEnv, replyTokenEnv }: SourceEntry): string[][] {
  const tokens = [poll && tokenEnv, replyTokenEnv].filter(Boolean).map((variable) => [String(variable)]);
  return poll && !secretEnv ? tokens : [(secretEnv ?? []) as string[], ...tokens];
}

const webhook = (type: string, options: z.ZodRawShape, flags?: Record<string, string>): SourceManifest => ({
  type,
  family: "Webhooks",
  options,
  check,
  hasOwnGate: ({ replyTokenEnv }) => Boolean(replyTokenEnv),
  repliesOnly: true,
  secrets,
  load: () => import("./source.ts"),
  flags,
  setup: () => import("./setup.ts"),
});

export const webhooks: SourceManifest[] = [
  webhook("github", pollingForgeOptions, POLLING_FORGE_FLAGS),
  webhook("gitlab", forgeOptions, FORGE_FLAGS),
  webhook("gitea", pollingForgeOptions, POLLING_FORGE_FLAGS),
  webhook("forgejo", forgeOptions, FORGE_FLAGS),
  webhook("alertmanager", commonOptions),
  webhook("grafana", grafanaOptions),
  webhook("sentry", commonOptions),
  webhook("pagerduty", commonOptions),
  webhook("linear", commonOptions),
  webhook("stripe", commonOptions),
  webhook("standard", { ...commonOptions, template: customOptions.template }),
  webhook("webhook", customOptions),
];
