import { join } from "node:path";
import { IDENTITY } from "./clone.ts";
import { reaching } from "./mirror.ts";
import type { Remote } from "./repository.ts";
import { GitError, type GitOptions, git, gitBytes } from "./run.ts";

/** The same patch whatever the config says, with every kind of file in it. */
const PATCH = ["diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv"];
const DURABLE = Object.entries({ "core.fsync": "objects,pack-metadata,reference", "core.fsyncMethod": "batch" });

export interface ChangedFile {
  path: string;
  added: number;
  removed: number;
  isBinary?: boolean;
}

/**
 * A bare repository that holds one conversation's snapshots, and borrows all else from the mirror. A snapshot is a
 * tree with a ref of its own.
 */
export class SnapshotRepository {
  constructor(
    readonly path: string,
    private readonly borrowed: string,
  ) {}

  options(more: Partial<GitOptions> = {}): GitOptions {
    // The mirror is named here and not in a file, so that a backup can be restored anywhere.
    const env = { GIT_DIR: this.path, GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted(this.borrowed), ...more.env };
    return { cwd: this.path, ...more, env, config: [...DURABLE, ...(more.config ?? [])] };
  }

  git(args: readonly string[], more?: Partial<GitOptions>): Promise<string> {
    return git(args, this.options(more));
  }

  get packs(): string {
    return join(this.path, "objects", "pack");
  }

  /** Packs all that `tree` adds to `kept`. Git would leave out what the mirror has, which a backup does not hold. */
  async keep(tree: string, kept: string): Promise<void> {
    await this.git(["pack-objects", "--quiet", "--revs", join(this.packs, "pack")], { input: `${tree}\n^${kept}\n` });
    await Promise.all([this.git(["update-ref", `refs/snapshots/${tree}`, tree]), this.git(["prune-packed", "-q"])]);
  }

  treeOf(commit: string): Promise<string> {
    return this.git(["rev-parse", "--verify", `${commit}^{tree}`]);
  }

  /** A renamed file counts under both of its names. */
  async changedFiles(from: string, to: string): Promise<ChangedFile[]> {
    const listing = await this.git(["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to]);
    return [...listing.matchAll(/([\d-]+)\t([\d-]+)\t([^\0]+)\0/g)].map(([, added, removed, path = ""]) =>
      added === "-"
        ? { path, added: 0, removed: 0, isBinary: true }
        : { path, added: Number(added), removed: Number(removed) },
    );
  }

  /** Writes a patch that `git apply` takes. It has no renames, which that cannot always follow. */
  async writePatch(from: string, to: string, file: string): Promise<void> {
    await this.git([...PATCH, "--binary", "--full-index", `--output=${file}`, from, to]);
  }

  /** For people: it names binary files, and does not hold them. With `paths`, only those. */
  async readablePatch(from: string, to: string, paths: readonly string[] = []): Promise<string> {
    return (await gitBytes([...PATCH, "--find-renames", from, to, "--", ...paths], this.options())).toString();
  }

  /** A patch that gives binary files as text too, and leaves out deleted ones. Undefined if it is over `maxBytes`. */
  async textPatch(from: string, to: string, maxBytes: number): Promise<string | undefined> {
    const flags = ["--text", "--unified=0", "--find-renames", "--diff-filter=d"];
    const patch = await gitBytes([...PATCH, ...flags, from, to], this.options({ maxBytes }));
    return patch.length > maxBytes ? undefined : patch.toString();
  }

  /** The same arguments give the same commit. `at` is in epoch milliseconds. */
  commit(tree: string, parent: string | undefined, message: string, at = 0): Promise<string> {
    const config = Object.entries(IDENTITY).map(([key, value]) => [`user.${key}`, value] as const);
    const date = `@${Math.floor(at / 1000)} +0000`;
    const options = { input: `${message}\n`, config, env: { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } };
    return this.git(["commit-tree", tree, ...(parent ? ["-p", parent] : [])], options);
  }

  /** Makes on `onto` the edits that lead from `from` to `edited`. All three are trees. A file in conflict gets git's markers. */
  async moveEdits(from: string, edited: string, onto: string): Promise<{ tree: string; conflicts: string[] }> {
    const base = await this.commit(from, undefined, "base");
    const sides = await Promise.all([edited, onto].map((tree) => this.commit(tree, base, "side")));
    const merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides];
    const listing = await this.git(merge).catch((error: unknown) => {
      if (error instanceof GitError && error.output) return error.output;
      throw new GitError("The edits could not be moved to newer code, which takes git 2.38 or later.");
    });
    const [tree = "", ...conflicts] = listing.split("\0").filter(Boolean);
    await this.keep(tree, onto);
    return { tree, conflicts };
  }

  /** Never by force. */
  async push(remote: Remote, commit: string, branch: string): Promise<void> {
    const flags = ["--progress", "--no-follow-tags", "--no-signed", "--no-recurse-submodules"];
    const url = remote.forgeKey ? remote.url : (remote.pushUrl ?? remote.url);
    await this.git(["push", ...flags, "there", `${commit}:refs/heads/${branch}`], reaching({ ...remote, url }));
  }
}

/** The variable is a list, in which a path may be quoted. */
const quoted = (path: string): string => `"${path.replace(/["\\]/g, "\\$&")}"`;
