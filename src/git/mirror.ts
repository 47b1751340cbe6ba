import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readText, SECOND, succeeds } from "../base/index.ts";
import type { Remote } from "./repository.ts";
import { GitError, type GitOptions, git } from "./run.ts";

/** A transfer that is under way prints its progress every second or so. */
const NETWORK_QUIET_MS = 30 * SECOND;

/** A commit, and the branch that it was found on. */
export interface Tip {
  commit: string;
  branch?: string;
}

/** How git is run to reach a remote, which it then knows as "there". Its address stays out of the command line. */
export function reaching({ url, config }: Remote, signal?: AbortSignal): Omit<GitOptions, "cwd"> {
  return { asOwner: true, config: [...config, ["remote.there.url", url]], quietMs: NETWORK_QUIET_MS, signal };
}

/**
 * A bare repository of the hub's own, with the commits that workspaces start from and nothing else. Each has a ref of
 * its own, so fetches run side by side and one that hangs holds up no other.
 */
export class Mirror {
  #opening?: Promise<unknown>;

  constructor(readonly path: string) {}

  get objects(): string {
    return join(this.path, "objects");
  }

  has(commit: string): boolean {
    return existsSync(join(this.path, "refs", "commits", commit));
  }

  /** Where `ref` stands on the remote now. Undefined if it has no such ref. */
  async look(remote: Remote, ref: string, signal?: AbortSignal): Promise<Tip | undefined> {
    const listing = await this.#git(["ls-remote", "--symref", "there", ref, `${ref}^{}`], reaching(remote, signal));
    const lines = listing.split(/\r?\n/).map((line) => line.split("\t"));
    const valuesOf = (name: string): string[] => lines.flatMap(([value = "", each]) => (each === name ? value : []));
    // A tag's own hash comes before that of its commit.
    const commit = [...valuesOf(ref), ...valuesOf(`${ref}^{}`)].findLast((value) => /^[\da-f]+$/.test(value));
    const [target = ref] = valuesOf(ref).flatMap((value) => (value.startsWith("ref: ") ? value.slice(5) : []));
    return commit ? { commit, branch: /^refs\/(?:heads|remotes\/[^/]+)\/(?!HEAD$)(.+)/.exec(target)?.[1] } : undefined;
  }

  /** The remote's branch that ends at this commit, if only one does. */
  async branchAt(remote: Remote, commit: string): Promise<string | undefined> {
    const listing = await this.#git(["ls-remote", "--heads", "there"], reaching(remote));
    const branches = listing.split(/\r?\n/).filter((line) => line.startsWith(commit));
    return branches.length === 1 ? branches[0]?.split("\trefs/heads/")[1] : undefined;
  }

  /** `ref` is tried if the remote does not give out commits by their hashes. */
  async fetch(remote: Remote, commit: string, ref?: string, signal?: AbortSignal): Promise<void> {
    if (this.has(commit)) return;
    const flags = ["--progress", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    const fetch = (what: string) => this.#git(["fetch", ...flags, "there", what], reaching(remote, signal));
    await fetch(commit).catch(async (error: unknown) => {
      const cameWithRef = ref && (await succeeds(fetch(ref).then(() => this.#git(["cat-file", "-e", commit]))));
      if (!cameWithRef) throw error;
    });
    // From a shallow clone git brings the commit without its history, and still reports success.
    await this.#git(["rev-list", "--quiet", `${commit}^{commit}`, "--not", "--all"]).catch(() => {
      throw new GitError(`${commit} is no commit, or comes from a shallow clone. There, run: git fetch --unshallow`);
    });
    await writeIfOther(join(this.path, "refs", "commits", commit), `${commit}\n`);
  }

  /** As `look`, and fetches what it finds. */
  async fetchTip(remote: Remote, ref: string, signal?: AbortSignal): Promise<Tip | undefined> {
    const tip = await this.look(remote, ref, signal);
    if (tip) await this.fetch(remote, tip.commit, ref, signal);
    return tip;
  }

  /** The remote's default branch as it was last fetched. */
  lastDefault({ name }: Remote): Tip | undefined {
    const [commit = "", branch] = readText(this.#defaultFile(name))?.split(" ") ?? [];
    return commit && this.has(commit) ? { commit, branch } : undefined;
  }

  noteDefault({ name }: Remote, { commit, branch }: Tip): Promise<void> {
    return writeIfOther(this.#defaultFile(name), [commit, branch].filter(Boolean).join(" "));
  }

  isAncestor(older: string, newer: string): Promise<boolean> {
    return succeeds(this.#git(["merge-base", "--is-ancestor", older, newer]));
  }

  #defaultFile(remote: string): string {
    return join(this.path, `default-${encodeURIComponent(remote)}`);
  }

  async #git(args: string[], options: Omit<GitOptions, "cwd"> = {}): Promise<string> {
    this.#opening ??= createBare(this.path).finally(() => {
      this.#opening = undefined;
    });
    await this.#opening;
    return git(args, { ...options, cwd: this.path, env: { GIT_DIR: this.path } });
  }
}

/** Also mends one that lacks its folders, as a backup of an empty one does. */
export async function createBare(path: string): Promise<void> {
  if (["HEAD", "objects", "refs"].every((name) => existsSync(join(path, name)))) return;
  await mkdir(path, { recursive: true, mode: 0o700 });
  await git(["init", "--quiet", "--bare", "--template="], { cwd: path });
}

/** Replaces a file of a bare repository in one step. After a large checkout the sync takes long, so it must not block. */
export async function writeIfOther(path: string, text: string): Promise<void> {
  if (readText(path) === text) return;
  // Git does not take a name that ends in ".lock" for a ref.
  const draft = `${path}.${randomUUID()}.lock`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, text, { mode: 0o600, flush: true })
    .then(() => rename(draft, path))
    .finally(() => rm(draft, { force: true }));
}
