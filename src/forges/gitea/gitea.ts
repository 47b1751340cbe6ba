import * as z from "zod";
import { id, may } from "../api.ts";
import { type CiState, ciStateOf, type LineComment, type NewPullRequest, type PullRequest } from "../forge.ts";
import { GitHubLike, lineCommentOf, lineCommentSchema } from "../github/github-like.ts";

/** "pull_request" takes in its comments and reviews. */
const EVENTS = ["issues", "issue_comment", "pull_request"];
const REVIEWS_READ = 30;

const status = z.object({ status: z.string() });
const statuses = z.object({ statuses: z.array(status).nullish() }).transform((page) => page.statuses ?? []);
const review = z.object({ id, state: z.string(), comments_count: z.number(), updated_at: z.string() });
const lineComment = lineCommentSchema.extend({ position: z.number(), original_position: z.number() });

/** Forgejo too. */
export class Gitea extends GitHubLike {
  /** On Gitea only the owner may list runs, though anyone who may read them can get a log. */
  protected override readonly runsPath = this.access.type === "gitea" ? "/actions/tasks" : "/actions/runs";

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
    const all = await this.api.list(path, z.array(review), call);
    const reviews = all.filter((each) => each.state !== "PENDING" && each.comments_count > 0);
    const found: LineComment[] = [];
    for (const { id, updated_at } of reviews.slice(-REVIEWS_READ)) {
      for (const each of await this.api.read(`${path}/${id}/comments`, z.array(lineComment), call)) {
        const comment = lineCommentOf(each, each.position || each.original_position);
        // A comment is published with its review, and an answer later.
        found.push({ ...comment, at: Math.max(Date.parse(updated_at), comment.at) });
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
