import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type GitOptions, git, gitBytes } from "./run.ts";

/** The same patch whatever the config says, with every kind of file in it. */
const PATCH = ["diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv"];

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
    return {
      cwd: this.path,
      ...more,
      env,
      config: [
        ["core.fsync", "objects,pack-metadata,reference"],
        ["core.fsyncMethod", "batch"],
        ...(more.config ?? []),
      ],
    };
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

  /** Runs `use` with an index of its own, which starts as this tree. */
  async withIndex<Result>(tree: string, use: (index: string) => Promise<Result>): Promise<Result> {
    const index = join(this.path, `index-${randomUUID()}`);
    try {
      await this.git(["read-tree", tree], { env: { GIT_INDEX_FILE: index } });
      return await use(index);
    } finally {
      await rm(index, { force: true });
    }
  }
}

/** The variable is a list, in which a path may be quoted. */
function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&")}"`;
}
