import * as z from "zod";
import { ignoring, may } from "../api.ts";
import { type CiState, ciStateOf, type LineComment, latest, type NewPullRequest, type PullRequest } from "../forge.ts";
import { GitHubLike, lineCommentOf, lineCommentSchema } from "./github-like.ts";

const CI_EVENTS = ["workflow_run", "check_run", "status"];
const EVENTS = ["issue_comment", "issues", "pull_request", "pull_request_review", "pull_request_review_comment"];

const outcome = z.object({ conclusion: z.string().nullable() });
const run = outcome.extend({ id: z.number(), workflow_id: z.number(), event: z.string() });
const runs = z.object({ workflow_runs: z.array(run) }).transform((page) => page.workflow_runs);
const check = outcome.extend({ app: z.object({ slug: z.string().optional() }).nullish() });
const checks = z.object({ check_runs: z.array(check) }).transform((page) => page.check_runs);
const statuses = z.object({ statuses: z.array(z.object({ state: z.string() })) }).transform((page) => page.statuses);
const lineComment = lineCommentSchema.extend({ line: z.number().nullish() });

export class GitHub extends GitHubLike {
  /** Some plans have no drafts in a private repository. */
  protected async createPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest> {
    const draft = await this.postPull(repository, wanted, true).catch(ignoring(422));
    return draft ?? this.postPull(repository, wanted);
  }

  async ciState(repository: string, commit: string): Promise<CiState> {
    const [at, call] = [this.at(repository), may(`read the Actions and commit statuses of ${repository}`)];
    const [ran, checked = [], reported] = await Promise.all([
      this.api.list(`${at}/actions/runs?head_sha=${commit}`, runs, call),
      // A fine-grained token may have no way to get this right.
      this.api.list(`${at}/commits/${commit}/check-runs`, checks, call).catch(ignoring(403)),
      this.api.list(`${at}/commits/${commit}/status`, statuses, call),
    ]);
    const workflows = latest(ran, (each) => `${each.workflow_id} ${each.event}`);
    const otherChecks = checked.filter(({ app }) => app?.slug !== "github-actions");
    const conclusions = [...workflows, ...otherChecks].map(({ conclusion }) => conclusion ?? "pending");
    return ciStateOf([...conclusions, ...reported.map(({ state }) => state)]);
  }

  async lineComments(repository: string, number: number, only?: string): Promise<LineComment[]> {
    const path = `${this.at(repository)}/pulls/${number}/comments`;
    const all = await this.api.list(path, z.array(lineComment), may(`read ${repository}#${number}`));
    return all.filter((each) => !only || each.id === only).map((each) => lineCommentOf(each, each.line ?? undefined));
  }

  protected hook(url: string, secret: string): object {
    return { active: true, events: [...CI_EVENTS, ...EVENTS], config: { url, secret, content_type: "json" } };
  }
}
