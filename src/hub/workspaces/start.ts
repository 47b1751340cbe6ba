import { hasRepository, messageOf } from "../../base/index.ts";
import type { Mirror, Tip } from "../../git/mirror.ts";
import { asRemote, type Remote, type Repository } from "../../git/repository.ts";
import { validCode } from "../../sources/code-ref.ts";
import type { CodeRef } from "../../sources/source.ts";

/** The code that an event names, with the repository and branch from its address. */
export interface Wanted extends CodeRef {
  repository?: string;
  branch?: string;
}

export interface Start extends Tip {
  /** Git's words, if the remote could not be reached and this is what was last fetched. */
  whyStale?: string;
}

/** Why a workspace cannot be had. `words` are git's own. */
export type WorkspaceFailure =
  | { code: "code-missing"; what: string; words: string }
  | { code: "no-commits" }
  | { code: "unsupported"; feature: string }
  | { code: "workspace-broken"; words: string };

export class CannotPrepare extends Error {
  constructor(readonly failure: WorkspaceFailure) {
    super("words" in failure ? failure.words : failure.code);
  }
}

/** The remote that an event is about, or else the one followed so far, or else the first. With none, the repository itself. */
export function chooseRemote(repository: Repository, key?: string, followed?: string): Remote {
  const { remotes } = repository;
  const named = remotes.find((remote) => key && hasRepository([remote.key ?? "", remote.forgeKey ?? ""], key));
  return named ?? remotes.find(({ name }) => name === followed) ?? remotes[0] ?? asRemote(repository);
}

/** Fetches into one mirror, from one remote of the owner's repository. */
export class Fetcher {
  constructor(
    private readonly mirror: Mirror,
    private readonly repository: Repository,
    private readonly remote: Remote,
    private readonly signal?: AbortSignal,
  ) {}

  /** Exactly the code that is named, or nothing. */
  async named({ commit, ref = "", branch }: Wanted): Promise<Start> {
    try {
      const look = (name: string): Promise<Tip | undefined> => this.mirror.look(this.remote, name, this.signal);
      // Forges report a run on a tag as if that were a branch.
      const tip = commit ? { commit } : ((await look(ref)) ?? (await look(ref.replace("refs/heads/", "refs/tags/"))));
      if (!tip) throw new Error(`The remote has no ${ref}.`);
      await this.commit(tip.commit, ref);
      // An event's branch becomes a path in the workspace, so it has to be one that git allows.
      return { commit: tip.commit, branch: tip.branch ?? (validCode({ ref: `refs/heads/${branch ?? ""}` }) && branch) };
    } catch (error) {
      const what = commit ? `commit ${commit.slice(0, 12)}` : ref;
      throw new CannotPrepare({ code: "code-missing", what, words: messageOf(error) });
    }
  }

  /** The owner's repository is asked first, since it is near and spares a large download. */
  async commit(commit: string, ref?: string): Promise<void> {
    const { mirror, repository, remote, signal } = this;
    if (remote.name && !repository.isShallow)
      await mirror.fetch(asRemote(repository), commit, undefined, signal).catch(() => {});
    await mirror.fetch(remote, commit, ref, signal);
  }

  async defaultBranch(): Promise<Start> {
    const { mirror, remote, signal } = this;
    let whyStale = "The remote has no default branch.";
    try {
      const tip = await mirror.look(remote, "HEAD", signal);
      if (tip) {
        // With the owner's copy of the branch in the mirror, only what is new has to come over the network.
        if (!mirror.has(tip.commit) && !mirror.lastDefault(remote)) await this.#ownersCopy().catch(() => {});
        await mirror.fetch(remote, tip.commit, "HEAD", signal);
        await mirror.noteDefault(remote, tip);
        return tip;
      }
    } catch (error) {
      whyStale = messageOf(error);
      if (!remote.name) throw error;
    }
    const ours = mirror.lastDefault(remote);
    const owners = await this.#ownersCopy().catch((error: unknown) => (ours ? undefined : Promise.reject(error)));
    const isOursNewer = ours && (!owners || !(await mirror.isAncestor(ours.commit, owners.commit)));
    const tip = isOursNewer ? ours : (owners ?? (await this.#fetchFromOwner("HEAD")));
    if (!tip) throw new CannotPrepare({ code: "no-commits" });
    return { ...tip, whyStale };
  }

  /** The default branch as the owner last fetched it. */
  async #ownersCopy(): Promise<Tip | undefined> {
    for (const name of this.remote.name ? ["HEAD", "main", "master"] : []) {
      const tip = await this.#fetchFromOwner(`refs/remotes/${this.remote.name}/${name}`);
      if (tip) return tip;
    }
    return undefined;
  }

  #fetchFromOwner(ref: string): Promise<Tip | undefined> {
    return this.mirror.fetchTip(asRemote(this.repository), ref, this.signal);
  }
}
