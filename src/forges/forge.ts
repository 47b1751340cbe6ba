import type { GitConfig } from "../git/run.ts";

/** Where a forge is, and what lets the hub in. */
export interface ForgeAccess {
  /** "github", "gitlab", "gitea" or "forgejo". */
  type: string;
  /** Left out only for github.com. */
  apiRoot?: string;
  token?: string;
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
}

/** Its message names the cause and the next step. */
export class ForgeError extends Error {
  constructor(
    message: string,
    /** Set if the same call may work after so long, as after a limit, an outage or a new token. */
    readonly retryMs?: number,
  ) {
    super(message);
  }
}
