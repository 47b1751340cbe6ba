import * as z from "zod";
import { ignoring } from "../api.ts";
import { ciStateOf, id, latest, may } from "../common.ts";
import type { CiState, Forge, LineComment, NewPullRequest, PullRequest } from "../forge.ts";
import { authorSchema, GitHubLike, pullSchema } from "./github-like.ts";

const EVENTS = [
  "workflow_run",
  "check_run",
  "status",
  "issue_comment",
  "issues",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
];

const outcome = z.object({ conclusion: z.string().nullable() });
const run = outcome.extend({ id: z.number(), workflow_id: z.number(), event: z.string() });
const runs = z.object({ workflow_runs: z.array(run) }).transform((page) => page.workflow_runs);
const check = outcome.extend({ app: z.object({ slug: z.string().optional() }).nullish() });
const checks = z.object({ check_runs: z.array(check) }).transform((page) => page.check_runs);
const statuses = z.object({ statuses: z.array(z.object({ state: z.string() })) }).transform((page) => page.statuses);
const lineComment = z
  .object({
    id,
    user: authorSchema,
    body: z.string(),
    path: z.string(),
    line: z.number().nullish(),
    diff_hunk: z.string(),
    html_url: z.string(),
    created_at: z.string(),
  })
  .transform(
    ({ user, line, diff_hunk, html_url, created_at, ...rest }): LineComment => ({
      ...rest,
      author: user,
      line: line ?? undefined,
      hunk: diff_hunk,
      url: html_url,
      at: Date.parse(created_at),
    }),
  );

export class GitHub extends GitHubLike implements Forge {
  async findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined> {
    const query = new URLSearchParams({ state: "open", head: `${repository.split("/")[0]}:${branch}` });
    const path = `${this.at(repository)}/pulls?${query}`;
    const open = await this.api.list(path, z.array(pullSchema), may(`read the pull requests of ${repository}`));
    return open.find((each) => !each.isFork && each.branch === branch);
  }

  /** Some plans have no drafts in a private repository. */
  protected async createPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest> {
    return (
      (await this.postPull(repository, wanted, { draft: true }).catch(ignoring(422))) ??
      this.postPull(repository, wanted)
    );
  }

  async ciState(repository: string, commit: string): Promise<CiState> {
    const [at, call] = [this.at(repository), may(`read the Actions and commit statuses of ${repository}`)];
    const [ran, checked = [], reported] = await Promise.all([
      this.api.list(`${at}/actions/runs?head_sha=${commit}`, runs, call),
      // A fine-grained token may have no way to get this right.
      this.api.list(`${at}/commits/${commit}/check-runs`, checks, call).catch(ignoring(403)),
      this.api.list(`${at}/commits/${commit}/status`, statuses, call),
    ]);
    const counted = [
      ...latest(ran, (each) => `${each.workflow_id} ${each.event}`),
      ...checked.filter(({ app }) => app?.slug !== "github-actions"),
    ];
    return ciStateOf([
      ...counted.map(({ conclusion }) => conclusion ?? "pending"),
      ...reported.map(({ state }) => state),
    ]);
  }

  async lineComments(repository: string, number: number, only?: string): Promise<LineComment[]> {
    const path = `${this.at(repository)}/pulls/${number}/comments`;
    const all = await this.api.list(path, z.array(lineComment), may(`read ${repository}#${number}`));
    return all.filter((each) => !only || each.id === only);
  }

  protected hook(url: string, secret: string): object {
    return { active: true, events: EVENTS, config: { url, secret, content_type: "json" } };
  }
}
