import { randomBytes } from "node:crypto";
import { invalid } from "../../base/index.ts";
import { GITHUB_API, hostOf, otherGitHubIn } from "../../forges/hosts.ts";
import { type Plan, type Setup, type SetupRequest, variableFor } from "../setup.ts";
import { type FixCiFlags, setUpFixCi } from "./setup-fix-ci.ts";

type Flags = FixCiFlags & { authors?: string; poll?: boolean; fixCi?: boolean };

type Advice = (url: string, secret: string) => string[];

const NEEDS_TUNNEL =
  "A service on the internet needs a tunnel to this address that exposes only /hooks/*: see docs/webhooks.md.";
const FORGE_PAGE = "the repository's Settings > Webhooks > Add webhook";
/** Where to paste, for services that take a secret of ours. */
const WE_ISSUE: Record<string, Advice> = {
  github: form(FORGE_PAGE, "Events: Workflow runs; add comments, issues and pull requests if you want them"),
  gitlab: form(
    "the project's Settings > Webhooks (as the Secret token)",
    "Triggers: Pipeline events; add comments, issues and merge requests if you want them",
  ),
  gitea: form(FORGE_PAGE),
  forgejo: form(FORGE_PAGE),
  grafana: form("Alerting > Contact points > Webhook (as the HMAC secret, or as Bearer credentials)"),
  alertmanager: (url, secret) => [
    "Add this to alertmanager.yml, and route alerts to it:",
    "  receivers:",
    "    - name: switchboard",
    "      webhook_configs:",
    `        - url: ${url}`,
    "          http_config:",
    "            authorization:",
    `              credentials: ${secret}`,
  ],
  standard: form("the sending service (if it issues its own secret, put that in .env instead)"),
  webhook: (url, secret) => ["Try it:", `  curl -H 'Authorization: Bearer ${secret}' -d '{"status":"failed"}' ${url}`],
};

/** Where to look, for services that issue the secret themselves. */
const THEY_ISSUE: Record<string, string> = {
  sentry: "Settings > Custom Integrations > a new internal integration; the secret is its Client Secret",
  pagerduty: "Integrations > Generic Webhooks (v3); the secret is shown once",
  linear: "Settings > API > Webhooks; the secret is its signing secret",
  stripe: "the Dashboard's Webhooks page; the secret is its signing secret, whsec_...",
};

/** Whose text a forge admits when `authors` is not set. */
const ADMITTED: Record<string, string> = {
  github:
    "Claude reads what owners, members and collaborators write, and anyone in a private repository. In a public or internal one, GitHub reports a member whose membership is private as an outsider.",
  gitlab: "Claude reads what people write in a private project. In any other, comments and issues are filtered.",
  gitea: "Claude reads what people write in a private repository. In any other, comments and issues are filtered.",
};

function form(where: string, ...more: string[]): Advice {
  return (url, secret) => [
    `Paste these into ${where}:`,
    ...[`URL:    ${url}`, `Secret: ${secret}`, ...more].map((line) => `  ${line}`),
  ];
}

export const setUp: Setup<Flags> = async (request) => {
  const { type, name, home, flags, terminal } = request;
  const authors = flags.authors?.split(/[\s,]+/).filter(Boolean);
  if (flags.fixCi) return setUpFixCi(request, authors);
  if (flags.publicUrl) throw invalid("--public-url goes with --fix-ci.");
  if (flags.poll && !["github", "gitea"].includes(type)) throw invalid("--poll is for github and gitea only.");
  const lacksApi = (flags.poll || flags.replyToken) && !flags.apiRoot;
  if (lacksApi && type !== "github")
    throw invalid("Give the forge's API with --api-root. It ends in /api/v1, or in /api/v4 on GitLab.");
  const otherGitHub = otherGitHubIn(process.env);
  if (lacksApi && otherGitHub)
    throw invalid(
      `Your environment names ${otherGitHub} as GitHub, so say with --api-root which API the token is for. It ends in /api/v3 on GitHub Enterprise Server, and is ${GITHUB_API} for github.com.`,
    );
  if (flags.poll && flags.mention)
    throw invalid("Mentions come by webhook. Leave out --poll, and see docs/forges.md to have both.");
  if (flags.poll) return polling(request, authors);
  if (flags.repo) throw invalid("--repo goes with --poll. A webhook serves every repository that you add it to.");

  const variable = variableFor(name, "WEBHOOK_SECRET");
  const paste = WE_ISSUE[type];
  const ours = type === "standard" ? `whsec_${randomBytes(32).toString("base64")}` : randomBytes(24).toString("hex");
  const question = `The secret that ${type} gave you (Enter to add it later): `;
  const secret = flags.token || (paste ? ours : await terminal.askSecret(question));
  const { mention, replyToken, apiRoot } = flags;
  const replyTokenEnv = replyToken && variableFor(name, "REPLY_TOKEN");
  const admitted = ADMITTED[type.replace("forgejo", "gitea")];
  return {
    entry: { type, secretEnv: variable, authors, mention, replyTokenEnv, apiRoot: admitted && apiRoot },
    secrets: { ...(secret && { [variable]: secret }), ...(replyTokenEnv && { [replyTokenEnv]: replyToken }) },
    facts: { path: `/hooks/${name}`, secretEnv: variable, secret: secret === ours ? ours : undefined },
    advice(hubUrl) {
      const url = `${hubUrl}/hooks/${name}`;
      const shown = secret === ours ? ours : "(the one that you gave)";
      const lines = paste?.(url, shown) ?? [`Add ${url} in ${THEY_ISSUE[type]}.`];
      if (!secret)
        lines.push(`Then add ${variable}=THE_SECRET to ${home.secrets}. Until then this source refuses everything.`);
      const byName = `To admit people by name, list their logins as this source's "authors" in ${home.config}.`;
      if (admitted && !authors) lines.push(admitted, byName);
      if (mention) lines.push(`Have the webhook send comments too. Only those with ${mention} reach Claude.`);
      return [...lines, NEEDS_TUNNEL];
    },
  };
};

async function polling({ type, name, flags, terminal }: SetupRequest<Flags>, authors?: string[]): Promise<Plan> {
  const { repo, token, apiRoot } = flags;
  if (!repo) throw invalid("--poll needs --repo OWNER/NAME.");
  const api = apiRoot ?? GITHUB_API;
  // The variable does not say which GitHub it is for, so it is taken only where that can be none but github.com.
  const isGitHubCom = type === "github" && api.replace(/\/+$/, "") === GITHUB_API && !otherGitHubIn(process.env);
  const fromEnvironment = isGitHubCom ? process.env.GITHUB_TOKEN : undefined;
  const question = `A token for ${hostOf(api)} that can read Actions (Enter if the repository is public): `;
  const given = token || fromEnvironment || (await terminal.askSecret(question));
  const variable = variableFor(name, "POLL_TOKEN");
  return {
    entry: { type, repo, poll: true, tokenEnv: given ? variable : undefined, apiRoot, authors },
    secrets: given ? { [variable]: given } : {},
    advice: () => [
      `Workflow runs of ${repo} that fail from now on go to a session in that repository.`,
      ...(given ? [] : ["With no token, it must be public, and is checked every 2 minutes."]),
    ],
  };
}
