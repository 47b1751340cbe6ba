import * as z from "zod";
import { id, ignoring, may, withId } from "../api.ts";
import type { JobLog, LineComment, NewComment, NewPullRequest, PullRequest, User } from "../forge.ts";
import { Forge } from "../forge.ts";
import { signatureOf, signed } from "../signature.ts";

const userSchema = z.object({ id, login: z.string() });

/** Each forge adds its own field for the line's number. */
export const lineCommentSchema = z.object({
  id,
  /** An account that has been deleted leaves none. */
  user: userSchema.nullish(),
  body: z.string(),
  path: z.string(),
  diff_hunk: z.string(),
  html_url: z.string(),
  created_at: z.string(),
});

export function lineCommentOf(comment: z.output<typeof lineCommentSchema>, line?: number): LineComment {
  const { id, user, body, path, diff_hunk: hunk, html_url: url, created_at } = comment;
  return { id, author: user ?? { id: "", login: "" }, body, path, line, hunk, url, at: Date.parse(created_at) };
}

const side = z.object({ ref: z.string(), label: z.string().nullish(), sha: z.string(), repo: withId.nullish() });
const pullSchema = z
  .object({
    number: z.number(),
    html_url: z.string(),
    state: z.enum(["open", "closed"]),
    merged_at: z.string().nullish(),
    head: side,
    base: side,
  })
  .transform(({ number, html_url, state, merged_at, head, base }): PullRequest => {
    // Gitea names this ref once the branch is deleted, and for a pull request that anyone pushed to refs/for/.
    const hasNoBranch = head.ref.startsWith("refs/pull/");
    const branch = hasNoBranch ? (head.label ?? "") : head.ref;
    const isFork = hasNoBranch || !head.repo || head.repo.id !== base.repo?.id;
    return { number, url: html_url, state: merged_at ? "merged" : state, commit: head.sha, branch, isFork };
  });

const jobs = z.array(z.object({ id, name: z.string(), status: z.string(), conclusion: z.string().nullish() }));

/** The part of GitHub's API that Gitea and Forgejo have too. */
export abstract class GitHubLike extends Forge {
  protected readonly runsPath: string = "/actions/runs";

  async pullRequest(repository: string, number: number): Promise<PullRequest> {
    return this.api.read(`${this.at(repository)}/pulls/${number}`, pullSchema, may(`read ${repository}#${number}`));
  }

  async findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined> {
    const query = new URLSearchParams({ state: "open" });
    // Gitea's list has no such filter, and its call that has one may give an old, closed pull request.
    if (this.access.type === "github") query.set("head", `${repository.split("/")[0]}:${branch}`);
    const path = `${this.at(repository)}/pulls?${query}`;
    const open = await this.api.list(path, z.array(pullSchema), may(`read the pull requests of ${repository}`));
    return open.find((each) => !each.isFork && each.branch === branch);
  }

  protected postPull(repository: string, wanted: NewPullRequest, draft?: true): Promise<PullRequest> {
    const json = { head: wanted.branch, base: wanted.base, title: wanted.title, body: signed(wanted.body), draft };
    return this.api.read(`${this.at(repository)}/pulls`, pullSchema, may(`open pull requests in ${repository}`, json));
  }

  async failedLogs(repository: string, run: number): Promise<JobLog[]> {
    const at = `${this.at(repository)}/actions`;
    // Forgejo gives a bare list, with the outcome as the status.
    const page = z.union([jobs, z.object({ jobs }).transform((each) => each.jobs)]);
    const all = await this.api.list(`${at}/runs/${run}/jobs`, page, may(`read the Actions of ${repository}`));
    const failed = all.filter(({ status, conclusion }) => /failure|timed_out/.test(conclusion || status));
    return this.readLogs(failed, (job) => `${at}/jobs/${job}/logs`);
  }

  async comment(repository: string, comment: NewComment): Promise<string> {
    const { number, line, nonce, text, mayExistSince } = comment;
    const [at, call] = [this.at(repository), may(`comment on ${repository}#${number}, and that it is not locked`)];
    const post = async (path: string, body: string): Promise<string> =>
      (await this.api.read(at + path, withId, { ...call, json: { body: signed(body, nonce) } })).id;
    if (mayExistSince) {
      const since = new Date(mayExistSince).toJSON().replace(/\.\d+/, "");
      const onLines = line ? await this.lineComments(repository, number) : [];
      const posted =
        onLines.find(({ body }) => body.startsWith(signatureOf(nonce)))?.id ??
        (await this.findPosted(`${at}/issues/${number}/comments?since=${since}`, comment, call));
      if (posted) return posted;
    }
    if (!line) return post(`/issues/${number}/comments`, text);
    // The thread may be gone, and Gitea takes answers in one only from 1.27.
    const replies = `/pulls/${number}/comments/${encodeURIComponent(line.thread)}/replies`;
    const inThread = await post(replies, text).catch(ignoring(404, 405, 422));
    return inThread ?? post(`/issues/${number}/comments`, `On ${line.place}:\n\n${text}`);
  }

  user(login?: string): Promise<User | undefined> {
    if (login === undefined) return this.api.read("/user", userSchema, may("read users")).catch(ignoring(403));
    return this.api.read(`/users/${encodeURIComponent(login)}`, userSchema, may("read users")).catch(ignoring(404));
  }
}
