import * as z from "zod";
import { ignoring } from "../api.ts";
import { CommonForge, id, may, withId } from "../common.ts";
import type { JobLog, LineComment, NewComment, NewPullRequest, PullRequest, User } from "../forge.ts";
import { signatureOf, signed } from "../signature.ts";

export const userSchema = z.object({ id, login: z.string() });
/** An account that has been deleted leaves none. */
export const authorSchema = userSchema.nullish().transform((user) => user ?? { id: "", login: "" });

const side = z.object({ ref: z.string(), label: z.string().nullish(), sha: z.string(), repo: withId.nullish() });
export const pullSchema = z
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
export abstract class GitHubLike extends CommonForge {
  protected readonly runsPath: string = "/actions/runs";

  abstract lineComments(repository: string, number: number, id?: string): Promise<LineComment[]>;

  async pullRequest(repository: string, number: number): Promise<PullRequest> {
    return this.api.read(`${this.at(repository)}/pulls/${number}`, pullSchema, may(`read ${repository}#${number}`));
  }

  protected postPull(
    repository: string,
    { branch, base, title, body }: NewPullRequest,
    more?: object,
  ): Promise<PullRequest> {
    const json = { head: branch, base, title, body: signed(body), ...more };
    return this.api.read(`${this.at(repository)}/pulls`, pullSchema, {
      ...may(`open pull requests in ${repository}`),
      json,
    });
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
    // The thread may be gone, and Gitea takes answers in one only from 1.27.
    const inThread =
      line &&
      (await post(`/pulls/${number}/comments/${encodeURIComponent(line.thread)}/replies`, text).catch(
        ignoring(404, 405, 422),
      ));
    return inThread ?? post(`/issues/${number}/comments`, line ? `On ${line.place}:\n\n${text}` : text);
  }

  user(login?: string): Promise<User | undefined> {
    const path = login === undefined ? "/user" : `/users/${encodeURIComponent(login)}`;
    return this.api
      .read(path, userSchema, may("read users"))
      .catch(login === undefined ? ignoring(403) : ignoring(404));
  }
}
