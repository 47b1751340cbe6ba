import type { GitConfig } from "../git/run.ts";

/** Where a forge is, and what lets the hub in. */
export interface ForgeAccess {
  /** "github", "gitlab", "gitea" or "forgejo". */
  type: string;
  /** Left out only for github.com. */
  apiRoot?: string;
  token?: string;
  /** Cancels every call. */
  signal?: AbortSignal;
}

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
export interface Forge {
  /** The repository that a git remote's address names, over HTTPS or SSH. Undefined if it is on another host. */
  repositoryAt(remoteUrl: string): string | undefined;
  /** How git reaches it with the token. */
  gitAccess(repository: string): { url: string; config: GitConfig };
  pullRequest(repository: string, number: number): Promise<PullRequest>;
  /** The open one from this branch of the repository itself. */
  findPullRequest(repository: string, branch: string): Promise<PullRequest | undefined>;
  /** As a draft, where the forge allows one. If the branch already has an open one, that is the result. */
  openPullRequest(repository: string, wanted: NewPullRequest): Promise<PullRequest>;
  ciState(repository: string, commit: string): Promise<CiState>;
  /** `run` is the id of a workflow run or a pipeline. */
  failedLogs(repository: string, run: number): Promise<JobLog[]>;
  /** The published comments on a pull request's lines, or only the one with this id. */
  lineComments(repository: string, number: number, id?: string): Promise<LineComment[]>;
  /** Posts it, unless it is there already. Resolves with its id. */
  comment(repository: string, comment: NewComment): Promise<string>;
  /** Undefined if there is none. With no login, the token's own account, if it may read that. */
  user(login?: string): Promise<User | undefined>;
  /** Changes nothing on the forge. */
  rights(repository: string): Promise<Rights>;
  /** Has CI results, pull requests, reviews and comments sent to `url`. A hook with that address is replaced. */
  ensureWebhook(repository: string, url: string, secret: string): Promise<"created" | "updated">;
}

/** Its message names the cause and the next step. */
export class ForgeError extends Error {
  constructor(
    message: string,
    /** Set if the same call may work after so long, as after a limit, an outage or a new token. */
    readonly retryMs?: number,
    /** The HTTP status, if the forge answered. */
    readonly status?: number,
  ) {
    super(message);
  }
}
