import * as z from "zod";
import { messageOf } from "../base/index.ts";
import type { GitConfig } from "../git/run.ts";
import { type Call, type ForgeAccess, ForgeApi, ForgeError, id, ignoring, may, withId } from "./api.ts";
import { isRepository, repositoryOn, siteOf } from "./hosts.ts";
import { readLogEnd } from "./logs.ts";
import { signatureOf } from "./signature.ts";

const LOGS_READ = 10;

export interface PullRequest {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  /** Its head. */
  commit: string;
  branch: string;
  /** Its head is no branch of the repository itself, so nothing may be pushed for it. */
  isFork: boolean;
}

export interface NewPullRequest {
  branch: string;
  base: string;
  title: string;
  body: string;
}

/** "passed" only once every run and status of the commit has ended well. */
export type CiState = "none" | "pending" | "passed" | "failed";

export interface User {
  id: string;
  login: string;
}

/** The end of a failed job's log, with no colours or times, or else why it cannot be read. */
export type JobLog = { job: string; log?: string; problem?: string };

export interface LineComment {
  id: string;
  author: User;
  body: string;
  path: string;
  line?: number;
  /** The diff down to that line. */
  hunk: string;
  url?: string;
  /** When it was published, in epoch milliseconds. */
  at: number;
}

export interface NewComment {
  /** Only GitLab numbers the two apart. */
  on: "issue" | "pull request";
  number: number;
  /** The thread on a line. Where the forge takes no answer there, a plain comment names `place`. */
  line?: { thread: string; place: string };
  /** Signs the comment, so that it can be found again. */
  nonce: string;
  text: string;
  /** Set if an earlier try may have posted it: a time from before that try. */
  mayExistSince?: number;
}

/** What the token was seen to be allowed. */
export interface Rights {
  /** Left out if the token may not read its own account. */
  login?: string;
  push: boolean;
  openPullRequests: boolean;
  readLogs: boolean;
  administerHooks: boolean;
}

/** One forge's API. A repository is named by its path there, such as `acme/api`. Every call fails with a `ForgeError`. */
export abstract class Forge {
  protected readonly api: ForgeApi;
  /** Under a repository: a list that needs the same right as its logs. */
  protected abstract readonly runsPath: string;

  constructor(protected readonly access: ForgeAccess) {
    this.api = new ForgeApi(access);
  }

  abstract pullRequest(repository: string, number: number): Promise<PullRequest>;
  /** The open one from this branch of the repository itself. */
  abstract findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined>;
  abstract ciState(repository: string, commit: string): Promise<CiState>;
  /** `run` is the id of a workflow run or a pipeline. */
  abstract failedLogs(repository: string, run: number): Promise<JobLog[]>;
  /** The published comments on a pull request's lines, or only the one with this id. */
  abstract lineComments(repository: string, number: number, id?: string): Promise<LineComment[]>;
  /** Posts it, unless it is there already. Resolves with its id. */
  abstract comment(repository: string, comment: NewComment): Promise<string>;
  /** Undefined if there is none. With no login, the token's own account, if it may read that. */
  abstract user(login?: string): Promise<User | undefined>;
  protected abstract createPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest>;
  /** A webhook for CI results, pull requests, reviews and comments. */
  protected abstract hook(url: string, secret: string): object;

  /** The repository's path in the API. */
  protected at(repository: string): string {
    if (!isRepository(repository)) throw new ForgeError(`${repository} is not a repository. Write it as OWNER/NAME.`);
    return this.access.type === "gitlab" ? `/projects/${encodeURIComponent(repository)}` : `/repos/${repository}`;
  }

  /** The repository that a git remote's address names, over HTTPS or SSH. Undefined if it is on another host. */
  repositoryAt(remoteUrl: string): string | undefined {
    return repositoryOn(siteOf(this.api.root), remoteUrl);
  }

  /** How git reaches it with the token. */
  gitAccess(repository: string): { url: string; config: GitConfig } {
    this.at(repository);
    const url = `${siteOf(this.api.root)}/${repository}.git`;
    const config: GitConfig = [
      ["credential.helper", ""],
      [`http.${url}.followRedirects`, "false"],
      // An empty value drops the headers that the owner has set.
      [`http.${url}.extraHeader`, ""],
      [`http.${url}.extraHeader`, `Authorization: ${this.#basic()}`],
    ];
    return { url, config: this.access.token ? config : [] };
  }

  /** As a draft, where the forge allows one. If the branch already has an open one, that is the result. */
  async openPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest> {
    return (await this.findPullRequest(repository, wanted.branch)) ?? this.createPullRequest(repository, wanted);
  }

  /** A forge reports the account's rights and not the token's, so each is tried, in a way that changes nothing. */
  async rights(repository: string): Promise<Rights> {
    const [at, call] = [this.at(repository), may(`read ${repository}`)];
    const permissions = z.object({ push: z.boolean().optional() }).nullish();
    const about = await this.api.read(at, z.object({ default_branch: z.string().nullish(), permissions }), call);
    const main = about.default_branch || "main";
    const canRead = async (path: string): Promise<boolean> =>
      Boolean(await this.api.read(at + path, z.unknown(), call).catch(ignoring(403, 404)));
    const refs = `${this.gitAccess(repository).url}/info/refs?service=git-receive-pack`;
    const pushing = await this.api.fetch(refs, { authorization: this.#basic() });
    await pushing.body?.cancel();
    // No forge opens one from a branch to itself, and each checks the right first.
    const opening = this.createPullRequest(repository, { branch: main, base: main, title: "Check", body: "" });
    const openPullRequests = await opening.catch(ignoring(400, 409, 422)).then(() => true, ignoring(403, 404));
    return {
      login: (await this.user())?.login,
      // Gitea lets any reader begin a push, since one to refs/for/ opens a pull request.
      push: pushing.ok && about.permissions?.push !== false,
      openPullRequests: Boolean(openPullRequests),
      readLogs: await canRead(this.runsPath),
      administerHooks: await canRead("/hooks"),
    };
  }

  /** Replaces any hook with this address. Gitea cannot change a secret, so a new hook is made before the old one goes. */
  async ensureWebhook(repository: string, url: string, secret: string): Promise<"created" | "updated"> {
    const [path, call] = [`${this.at(repository)}/hooks`, may(`administer the webhooks of ${repository}`)];
    const address = z.object({ url: z.string().optional() });
    const hooks = await this.api.list(path, z.array(address.extend({ id, config: address.optional() })), call);
    const old = hooks.filter((each) => (each.config ?? each).url === url).map((each) => `${path}/${each.id}`);
    // GitHub refuses a second hook with the same address, and can change one.
    const kept = this.access.type === "github" ? old[0] : undefined;
    await this.api.read(kept ?? path, withId, { ...call, json: this.hook(url, secret), method: kept && "PATCH" });
    for (const each of old) if (each !== kept) await this.api.read(each, z.unknown(), { ...call, method: "DELETE" });
    return old.length > 0 ? "updated" : "created";
  }

  protected readLogs(jobs: { id: string; name: string }[], pathOf: (id: string) => string): Promise<JobLog[]> {
    const advice = "The log has expired, the job never began, or the token may not read it.";
    const read = async (job: string, path: string): Promise<JobLog> => {
      const { body } = await this.api.call(path, { advice, isDownload: true });
      const log = body && (await readLogEnd(body));
      return log ? { job, log } : { job, problem: "The log is empty, or has expired." };
    };
    return Promise.all(
      jobs.map(({ id, name: job }, index) => {
        if (index >= LOGS_READ) return { job, problem: `Only ${LOGS_READ} logs of a run are read.` };
        return read(job, pathOf(id)).catch((error: unknown) => ({ job, problem: messageOf(error) }));
      }),
    );
  }

  /** The id of the comment in this list that an earlier try posted. */
  protected async findPosted(path: string, { nonce }: NewComment, call: Call): Promise<string | undefined> {
    const comments = await this.api.list(path, z.array(z.object({ id, body: z.string().nullish() })), call);
    return comments.find(({ body }) => body?.startsWith(signatureOf(nonce)))?.id;
  }

  #basic(): string {
    return `Basic ${Buffer.from(`x-access-token:${this.access.token ?? ""}`).toString("base64")}`;
  }
}

/** Takes each forge's words for how a run, a check or a status stands. One that was cancelled did not end well. */
export function ciStateOf(outcomes: string[]): CiState {
  if (outcomes.some((each) => /fail|error|timed_out|cancell?ed|stale/.test(each))) return "failed";
  if (outcomes.some((each) => !/^(?:success|neutral|skipped|warning)$/.test(each))) return "pending";
  return outcomes.some((each) => each !== "skipped") ? "passed" : "none";
}

/** Of the runs that share a key, only the latest counts. */
export function latest<Run extends { id: number }>(runs: Run[], keyOf: (run: Run) => string): Run[] {
  return [...new Map(runs.toSorted((a, b) => a.id - b.id).map((run) => [keyOf(run), run])).values()];
}
