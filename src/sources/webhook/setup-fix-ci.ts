import { randomBytes } from "node:crypto";
import * as z from "zod";
import { conflict, forbidden, invalid, messageOf, sameName, validate } from "../../base/index.ts";
import { ForgeApi, ignoring } from "../../forges/api.ts";
import { findApiRoot } from "../../forges/find-api.ts";
import { apiPathOf, hostOf } from "../../forges/hosts.ts";
import { createForge } from "../../forges/index.ts";
import { readRepository } from "../../git/repository.ts";
import { apiRoot as address } from "../manifest.ts";
import { checked, type Plan, type SetupRequest, variableFor } from "../setup.ts";
import type { WebhookOptions } from "./manifest.ts";

export type FixCiFlags = { mention?: string; replyToken?: string; repo?: string; publicUrl?: string };

type Located = { apiRoot: string; repository: string };

const PROMPT =
  "If this is a CI failure, find its cause and fix it. If it is a person's request or review, answer it, and make any change that it asks for. " +
  "After any edit, run the project's check and then call publish. If no change to the code would help, change nothing and say why.";

const GITEA = { scopes: "the scopes write:repository, write:issue and read:user", triggers: "All events" };
const FORGES = {
  github: {
    scopes:
      "the scope repo, or if it is fine-grained, write access to Contents, Pull requests and Issues, and read access to Actions and Commit statuses",
    triggers:
      "Workflow runs, Check runs, Statuses, Issues, Issue comments, Pull requests, and their reviews and review comments",
  },
  gitlab: {
    scopes: "the scope api, and the role Developer or higher",
    triggers: "Pipeline, Merge request, Issue and Comment events",
  },
  gitea: GITEA,
  forgejo: GITEA,
};

export function fixCiRoutes(source: string, project?: string): object[] {
  return [
    // Those that mention Claude come as messages, and pass.
    { source, event: ["*.opened", "*.open"], drop: true },
    { source, to: project, prompt: PROMPT },
  ];
}

/** `source add TYPE --fix-ci`. A second run keeps the secret, the routes, and what the owner has changed. */
export async function setUpFixCi(request: SetupRequest<FixCiFlags>, authors: string[] = []): Promise<Plan> {
  const { type, name, flags, terminal, current } = request;
  const { scopes, triggers } = FORGES[type as keyof typeof FORGES];
  const project = current.project();
  const before = current.entry as WebhookOptions | undefined;
  const publicUrl = validate(address.optional(), flags.publicUrl ?? current.publicUrl, "--public-url");
  const { apiRoot, repository } = await locate(request, project.folder, before?.apiRoot);
  if (before && !(before.type === type && before.repos?.some((each) => sameName(each, repository))))
    throw conflict(
      `The source "${name}" is set up for something else. Give another name: switchboard source add ${type} ${project.name}-ci --fix-ci`,
    );

  // The host is in the variable's name, so that a token left in .env never goes to another forge.
  const host = hostOf(apiRoot);
  const replyTokenEnv =
    (before?.apiRoot === apiRoot && before.replyTokenEnv) || variableFor(`${name}_${host}`.slice(0, 56), "TOKEN");
  const token = await terminal.findToken(
    flags.token ?? flags.replyToken,
    replyTokenEnv,
    `Make an access token for ${repository} on ${host}, with ${scopes}.`,
  );
  const forge = createForge({ type, apiRoot, token });
  if (!forge) throw invalid(`${type} is no forge.`);
  const { login, administerHooks, ...rights } = await checked(forge.rights(repository), token);
  const missing = [
    !rights.push && "push",
    !rights.openPullRequests && "open pull requests",
    !rights.readLogs && "read CI logs",
    !login && "read its own account",
  ].filter(Boolean);
  if (missing.length > 0)
    throw forbidden(
      `On ${repository}, the token may not ${missing.join(", nor ")}. It needs ${scopes}, and an account that may write there. Nothing was saved.`,
    );

  const [secretEnv = variableFor(name, "WEBHOOK_SECRET")] = before?.secretEnv ?? [];
  const secret = current.secrets[secretEnv] || randomBytes(24).toString("hex");
  // Gitea lists runs only for a repository's owner.
  const listRuns = (): Promise<unknown> =>
    new ForgeApi({ type, apiRoot, token })
      .read(`/repos/${repository}/actions/runs?limit=1`, z.unknown(), { advice: "" })
      .catch(ignoring(403, 404));
  const polls = type === "github" || (type === "gitea" && Boolean(await checked(listRuns(), token)));
  const entry = {
    ...{ type, secretEnv, repos: [repository], ...before },
    ...{ apiRoot, replyTokenEnv, mention: flags.mention ?? before?.mention ?? "@claude" },
    authors: [...new Set([login, ...(before?.authors ?? []), ...authors])],
    // Even beside a webhook, since neither forge sends a delivery again that the hub has missed.
    ...(polls
      ? { poll: before?.poll ?? true, repo: repository, tokenEnv: replyTokenEnv }
      : { poll: undefined, tokenEnv: undefined }),
  };
  const secrets = Object.entries({ [secretEnv]: secret, [replyTokenEnv]: token });
  const path = `/hooks/${name}`;
  const url = (publicUrl?.replace(/\/hooks(?:\/[\w-]+)?$/, "") ?? "https://YOUR-ADDRESS") + path;
  const facts = { project: project.name, repository, apiRoot, path, secretEnv, webhook: "none" };
  let whyNoHook = publicUrl
    ? "The token may not make webhooks."
    : "The hub has no public address. Once it has (see docs/webhooks.md), run this again with --public-url URL.";
  return {
    entry,
    secrets: Object.fromEntries(secrets.filter(([variable, value]) => current.secrets[variable] !== value)),
    routes: fixCiRoutes(name, project.name),
    facts,
    async finish() {
      try {
        if (publicUrl && administerHooks) facts.webhook = await forge.ensureWebhook(repository, url, secret);
      } catch (error) {
        whyNoHook = `The webhook could not be made. ${messageOf(error)}`;
      }
    },
    advice: () => [
      "",
      `- When CI fails in ${repository}, Claude fixes it in the project "${project.name}". An approver gets the diff, and a yes pushes it as ${login}.`,
      `- Claude answers ${entry.mention} and reviews from ${entry.authors.join(", ")}${type === "github" ? ", members and collaborators" : ""}. To admit others: switchboard access allow ${name} LOGIN`,
      ...(facts.webhook !== "none"
        ? [`- The webhook to ${url} has been ${facts.webhook}.`]
        : [
            `- ${entry.poll ? "Failed runs are found by polling. Mentions and reviews need a webhook." : "NOTHING ARRIVES until there is a webhook."} ${whyNoHook}`,
            "  To add it yourself, paste these into the repository's Settings > Webhooks:",
            ...[`URL:    ${url}`, `Secret: ${secret}`, `Events: ${triggers}`].map((line) => `    ${line}`),
          ]),
      "",
      "To approve in a browser: switchboard console. On a phone: switchboard source add telegram",
    ],
  };
}

/** The forge's API, and the repository on it that one of the project's remotes names. */
async function locate(request: SetupRequest<FixCiFlags>, folder: string, known?: string): Promise<Located> {
  const { type, flags, terminal } = request;
  const remotes = (await readRepository(folder))?.remotes.filter(({ key }) => key) ?? [];
  if (remotes.length === 0)
    throw invalid(`${folder} has no remote on a forge. Add one with: git remote add origin URL`);
  const listed = `The project's remotes are ${remotes.map(({ key }) => key).join(", ")}`;
  const example = `https://HOST/${apiPathOf(type)}`;
  const urls = remotes.map(({ url }) => url);
  const given =
    flags.apiRoot ??
    known ??
    (await checked(findApiRoot(type, urls))) ??
    (await terminal.ask(`${listed}. The address of ${type}'s API, such as ${example}: `));
  const fix = `Check the type, or give it: --api-root ${example}`;
  if (!given) throw invalid(`${listed}, from which the address of ${type}'s API cannot be told. ${fix}`);
  const apiRoot = validate(address, given, "--api-root");
  const repositories = urls.flatMap((url) => createForge({ type, apiRoot })?.repositoryAt(url) ?? []);
  const repository = repositories.find((each) => sameName(each, flags.repo ?? each));
  if (repository) return { apiRoot, repository };
  throw invalid(
    `${listed}, and none is ${flags.repo ?? "a repository"} at ${apiRoot}. Correct --api-root, or for another forge give the source another name.`,
  );
}
