import { lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { type GitOptions, gitBytes } from "./run.ts";
import type { SnapshotRepository } from "./snapshots.ts";

/** Any object will do for an entry that is never written to a tree. This is the empty file. */
const PLACEHOLDER = "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391 0\t";

/**
 * Untrusted files, read and written with the hub's own repository and index. Git is never let into a repository among
 * them, where it would run that one's filters. Paths are held as Latin-1, which keeps every byte of a name.
 */
export class WorkTree {
  /** When the files' own index had last changed, at the last look. */
  #theirIndexAt?: number;

  constructor(
    private readonly repository: SnapshotRepository,
    private readonly folder: string,
    private readonly index: string,
  ) {}

  /** Makes the files those of this tree. Ignored files stay. */
  async checkOut(tree: string): Promise<void> {
    await this.#unlock();
    await this.#git(["read-tree", "-u", "--reset", tree], {
      writesUsersFiles: true,
      config: [["checkout.workers", "0"]],
    });
    this.#theirIndexAt = undefined;
  }

  /** Starts the index anew, as this tree. */
  async resetIndex(tree: string): Promise<void> {
    await this.#unlock();
    await rm(this.index, { force: true });
    await this.#git(["read-tree", tree]);
  }

  /**
   * Brings the index in step with the files, as `git add -A` in their own repository would. `theirIndex` says which
   * ignored files that one tracks all the same. Resolves with whether anything had changed.
   */
  async record(theirIndex: string, isLeftOut: (path: string) => boolean): Promise<boolean> {
    await this.#unlock();
    const entries = await this.#changes();
    const gone = entries.flatMap((entry) => (entry[1] === "D" ? entry.slice(3) : []));
    const present = entries.flatMap((entry) => (entry[1] === "D" ? [] : entry.slice(3)));
    const isWanted = (path: string): boolean => !isLeftOut(Buffer.from(path, "latin1").toString());
    const hasChanged = await this.#update(gone, present.filter(isWanted));

    const theirs = lstatSync(theirIndex, { throwIfNoEntry: false });
    const rulesChanged = entries.some((entry) => basename(entry.slice(3)) === ".gitignore");
    if (!theirs?.isFile() || (theirs.mtimeMs === this.#theirIndexAt && !rulesChanged)) return hasChanged;
    const listIgnored = (index: string): Promise<string[]> =>
      this.#list(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"], { env: { GIT_INDEX_FILE: index } });
    // An index that git cannot read says nothing.
    const [ours, tracked = ours] = await Promise.all([
      listIgnored(this.index),
      listIgnored(theirIndex).catch(() => undefined),
    ]);
    const missing = without(tracked, ours).filter((path) => isWanted(path) && !gone.includes(path));
    const hasIgnoredChanged = await this.#update(without(ours, tracked), missing);
    this.#theirIndexAt = theirs.mtimeMs;
    return hasChanged || hasIgnoredChanged;
  }

  async writeTree(): Promise<string> {
    return (await this.#git(["write-tree"])).toString().trim();
  }

  /** How the files differ from the index, as `git status` abbreviates it. */
  async #changes(): Promise<string[]> {
    for (;;) {
      const status = [
        "status",
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=all",
      ];
      const entries = (await this.#list(status)).filter((entry) => entry[1] !== " ");
      const nested = entries.filter((entry) => entry.endsWith("/"));
      if (nested.length === 0) return entries;
      // Git would keep only a pointer to a nested repository. With an entry inside, it lists the files instead.
      const input = nested.map((entry) => `${PLACEHOLDER}${entry.slice(3)}.switchboard-placeholder\0`).join("");
      await this.#git(["update-index", "--add", "--replace", "-z", "--index-info"], {
        input: Buffer.from(input, "latin1"),
      });
    }
  }

  async #update(gone: readonly string[], present: readonly string[]): Promise<boolean> {
    const update = (flags: string[], paths: readonly string[]): Promise<unknown> =>
      this.#git(["update-index", ...flags, "-z", "--stdin"], { input: Buffer.from(paths.join("\0"), "latin1") });
    if (gone.length > 0) await update(["--force-remove"], gone);
    if (present.length > 0) await update(["--add", "--remove", "--replace"], present);
    return gone.length + present.length > 0;
  }

  /** Only one job at a time uses an index, so a lock is one that a killed hub left. */
  #unlock(): Promise<void> {
    return rm(`${this.index}.lock`, { force: true });
  }

  async #list(args: string[], more?: Partial<GitOptions>): Promise<string[]> {
    return (await this.#git(args, more)).toString("latin1").split("\0").filter(Boolean);
  }

  #git(args: string[], more: Partial<GitOptions> = {}): Promise<Buffer> {
    const env = { GIT_WORK_TREE: this.folder, GIT_INDEX_FILE: this.index, ...more.env };
    return gitBytes(args, this.repository.options({ ...more, cwd: this.folder, env }));
  }
}

function without(paths: readonly string[], others: readonly string[]): string[] {
  const unwanted = new Set(others);
  return paths.filter((path) => !unwanted.has(path));
}
