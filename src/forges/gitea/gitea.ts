import * as z from "zod";
import { ciStateOf, id, may } from "../common.ts";
import type { CiState, Forge, LineComment, NewPullRequest, PullRequest } from "../forge.ts";
import { authorSchema, GitHubLike, pullSchema } from "../github/github-like.ts";

/** "pull_request" takes in its comments and reviews. */
const EVENTS = ["issues", "issue_comment", "pull_request"];
const REVIEWS_READ = 30;

const statuses = z
  .object({ statuses: z.array(z.object({ status: z.string() })).nullish() })
  .transform((page) => page.statuses ?? []);
const review = z.object({ id, state: z.string(), comments_count: z.number(), updated_at: z.string() });
const lineComment = z.object({
  id,
  user: authorSchema,
  body: z.string(),
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  diff_hunk: z.string(),
  html_url: z.string(),
  created_at: z.string(),
});

/** Forgejo too. */
export class Gitea extends GitHubLike implements Forge {
  /** On Gitea only the owner may list runs, though anyone who may read them can get a log. */
  protected override readonly runsPath = this.access.type === "gitea" ? "/actions/tasks" : "/actions/runs";

  /** The list has no filter for a branch, and the call that has one may give an old, closed pull request. */
  async findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined> {
    const path = `${this.at(repository)}/pulls?state=open`;
    const open = await this.api.list(path, z.array(pullSchema), may(`read the pull requests of ${repository}`));
    return open.find((each) => !each.isFork && each.branch === branch);
  }

  protected createPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest> {
    return this.postPull(repository, { ...wanted, title: `WIP: ${wanted.title}` });
  }

  /** Actions reports each job as a status too. */
  async ciState(repository: string, commit: string): Promise<CiState> {
    const path = `${this.at(repository)}/commits/${commit}/status`;
    const all = await this.api.list(path, statuses, may(`read ${repository}`));
    return ciStateOf(all.map(({ status }) => status));
  }

  async lineComments(repository: string, number: number, only?: string): Promise<LineComment[]> {
    const [path, call] = [`${this.at(repository)}/pulls/${number}/reviews`, may(`read ${repository}#${number}`)];
    const reviews = (await this.api.list(path, z.array(review), call)).filter(
      (each) => each.state !== "PENDING" && each.comments_count > 0,
    );
    const found: LineComment[] = [];
    for (const { id, updated_at } of reviews.slice(-REVIEWS_READ)) {
      for (const each of await this.api.read(`${path}/${id}/comments`, z.array(lineComment), call)) {
        const { user: author, diff_hunk: hunk, html_url: url, position, original_position, created_at, ...rest } = each;
        // A comment is published with its review, and an answer later.
        const at = Math.max(Date.parse(updated_at), Date.parse(created_at));
        found.push({ ...rest, author, hunk, url, line: position || original_position, at });
      }
    }
    return found.filter((each) => !only || each.id === only);
  }

  protected hook(url: string, secret: string): object {
    const { type } = this.access;
    const ci = type === "forgejo" ? ["action_run_failure", "action_run_success"] : ["workflow_run", "status"];
    return { type, active: true, events: [...EVENTS, ...ci], config: { url, secret, content_type: "json" } };
  }
}
