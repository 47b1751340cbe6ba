import * as z from "zod";
import { maybe } from "../../base/fields.ts";
import { id, ignoring, may, withId } from "../api.ts";
import type { CiState, JobLog, LineComment, NewComment, NewPullRequest, PullRequest, User } from "../forge.ts";
import { ciStateOf, Forge, latest } from "../forge.ts";
import { signed } from "../signature.ts";

const user = z.object({ id, username: z.string() }).transform(({ id, username }): User => ({ id, login: username }));
const request = z
  .object({
    iid: z.number(),
    web_url: z.string(),
    state: z.string(),
    sha: z.string().nullable(),
    source_branch: z.string(),
    source_project_id: z.number().nullable(),
    target_project_id: z.number(),
  })
  .transform(
    (each): PullRequest => ({
      number: each.iid,
      url: each.web_url,
      // "locked" lasts only while it is being merged.
      state: each.state === "merged" || each.state === "closed" ? each.state : "open",
      commit: each.sha ?? "",
      branch: each.source_branch,
      isFork: each.source_project_id !== each.target_project_id,
    }),
  );
const text = z.string();
const pipeline = z.object({ id: z.number(), sha: text, ref: text, status: text, source: text.nullish() });
const job = z.object({ id, name: z.string(), allow_failure: z.boolean() });
const line = z.number().nullish();
const position = z.object({ base_sha: text, head_sha: text, new_path: text, new_line: line, old_line: line });
const note = z.object({ id, author: user, body: text, created_at: text, position: maybe(position) });
const thread = z.object({ notes: z.array(note) });
const commitSchema = z.object({ parent_ids: z.array(z.string()) });
const comparison = z.object({ diffs: z.array(z.object({ new_path: z.string(), diff: z.string() })) });

export class GitLab extends Forge {
  protected readonly runsPath = "/jobs";

  async pullRequest(repository: string, number: number): Promise<PullRequest> {
    const path = `${this.at(repository)}/merge_requests/${number}`;
    return this.api.read(path, request, may(`read ${repository}!${number}`));
  }

  async findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined> {
    const path = `${this.at(repository)}/merge_requests?state=opened&source_branch=${encodeURIComponent(branch)}`;
    return (await this.api.list(path, z.array(request), may(`read ${repository}`))).find(({ isFork }) => !isFork);
  }

  protected createPullRequest(repository: string, { branch, base, title, body }: NewPullRequest): Promise<PullRequest> {
    const description = signed(withoutQuickActions(body));
    const json = { source_branch: branch, target_branch: base, title: `Draft: ${title}`, description };
    const path = `${this.at(repository)}/merge_requests`;
    return this.api.read(path, request, may(`open merge requests in ${repository}`, json));
  }

  /** Other CI's statuses are gathered in a pipeline too. */
  async ciState(repository: string, commit: string): Promise<CiState> {
    const [at, call] = [this.at(repository), may(`read the pipelines of ${repository}`)];
    const ran = await this.api.list(`${at}/pipelines?sha=${commit}`, z.array(pipeline), call);
    // A merged results pipeline runs on a commit of its own, which has this one as a parent.
    const requests = await this.api.list(`${at}/repository/commits/${commit}/merge_requests`, z.array(request), call);
    for (const { number } of requests) {
      const [last] = await this.api.read(`${at}/merge_requests/${number}/pipelines`, z.array(pipeline), call);
      if (!last?.ref.endsWith("/merge") || last.sha === commit) continue;
      const trial = await this.api.read(`${at}/repository/commits/${last.sha}`, commitSchema, call);
      if (trial.parent_ids.includes(commit)) ran.push(last);
    }
    return ciStateOf(latest(ran, ({ ref, source }) => `${ref} ${source}`).map(({ status }) => status));
  }

  async failedLogs(repository: string, run: number): Promise<JobLog[]> {
    const [at, call] = [this.at(repository), may(`read the jobs of ${repository}`)];
    const failed = await this.api.list(`${at}/pipelines/${run}/jobs?scope[]=failed`, z.array(job), call);
    const counted = failed.filter((each) => !each.allow_failure);
    return this.readLogs(counted, (each) => `${at}/jobs/${each}/trace`);
  }

  async lineComments(repository: string, number: number, only?: string): Promise<LineComment[]> {
    const [at, call] = [this.at(repository), may(`read ${repository}!${number}`)];
    const threads = await this.api.list(`${at}/merge_requests/${number}/discussions`, z.array(thread), call);
    const found: LineComment[] = [];
    for (const { position, created_at, ...rest } of threads.flatMap(({ notes }) => notes)) {
      if (!position || (only && rest.id !== only)) continue;
      const { new_path: path, new_line, old_line, base_sha: from, head_sha: to } = position;
      const query = new URLSearchParams({ from, to });
      const { diffs } = await this.api.read(`${at}/repository/compare?${query}`, comparison, call);
      const line = new_line ?? old_line ?? undefined;
      const diff = diffs.find((each) => each.new_path === path)?.diff ?? "";
      const hunk = hunkAt(diff, line ?? 0, new_line ? "new" : "old");
      found.push({ ...rest, path, line, hunk, at: Date.parse(created_at) });
    }
    return found;
  }

  async comment(repository: string, comment: NewComment): Promise<string> {
    const { on, number, line, nonce, text, mayExistSince } = comment;
    const at = `${this.at(repository)}/${on === "issue" ? "issues" : "merge_requests"}/${number}`;
    const call = may(`comment on ${on} ${number} of ${repository}, and that it is not locked`);
    const post = async (path: string, body: string): Promise<string> => {
      const json = { body: signed(withoutQuickActions(body), nonce) };
      return (await this.api.read(`${at}${path}/notes`, withId, { ...call, json })).id;
    };
    const posted = mayExistSince && (await this.findPosted(`${at}/notes`, comment, call));
    if (posted) return posted;
    if (!line) return post("", text);
    const inThread = await post(`/discussions/${encodeURIComponent(line.thread)}`, text).catch(ignoring(404));
    return inThread ?? post("", `On ${line.place}:\n\n${text}`);
  }

  async user(login?: string): Promise<User | undefined> {
    if (login === undefined) return this.api.read("/user", user, may("read users")).catch(ignoring(403));
    return (await this.api.read(`/users?username=${encodeURIComponent(login)}`, z.array(user), may("read users")))[0];
  }

  protected hook(url: string, token: string): object {
    const events = { pipeline_events: true, merge_requests_events: true, note_events: true, issues_events: true };
    return { url, token, ...events, push_events: false };
  }
}

/** GitLab runs a line such as `/merge` as a command, with the token's rights. After a space it is only text. */
const withoutQuickActions = (text: string): string => text.replaceAll("\r", "").replace(/^\/\w+(?=\s|$)/gm, " $&");

/** The hunk of a file's diff that holds a line, down to that line, as other forges give it. "" if none does. */
export function hunkAt(diff: string, line: number, side: "old" | "new"): string {
  for (const hunk of diff.split(/^(?=@@ )/m)) {
    const lines = hunk.split("\n");
    let at = Number(/^@@ -(?<old>\d+)\S* \+(?<new>\d+)/.exec(hunk)?.groups?.[side]);
    const end = lines.findIndex((text) => (side === "new" ? /^[ +]/ : /^[ -]/).test(text) && at++ === line);
    if (end > 0) return lines.slice(0, end + 1).join("\n");
  }
  return "";
}
