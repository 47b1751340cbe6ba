import { existsSync, lstatSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, posix } from "node:path";
import { isFolder } from "./clone.ts";
import { type GitOptions, gitBytes } from "./run.ts";
import type { SnapshotRepository } from "./snapshots.ts";

/** An entry that no file matches, so git reports whatever is at its path. It is never written to a tree. */
const PLACEHOLDER = `100644 ${"1".repeat(40)} 0\t`;
const STATUS = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all"];

/**
 * Untrusted files, read and written with the hub's own repository and index. Git is never let into a repository among
 * them, where it would run that one's filters. Paths are held as Latin-1, which keeps every byte of a name.
 */
export class WorkTree {
  /** When the files' own index had last changed, at the last look. */
  #theirIndexAt?: number;
  /** A file of patterns, for what only the rules of an earlier tree ignored. */
  readonly #excludes: string;

  constructor(
    private readonly repository: SnapshotRepository,
    private readonly folder: string,
    private readonly index: string,
  ) {
    this.#excludes = `${index}.exclude`;
  }

  /** Fills the folder, which must be empty, with this tree. */
  async create(tree: string): Promise<void> {
    for (const file of [this.index, this.#excludes]) await rm(file, { force: true });
    await this.#checkOut(tree);
  }

  /** Makes the files those of this tree. Ignored files are in no snapshot, so they stay, and stay ignored whatever its rules. */
  async moveTo(tree: string): Promise<void> {
    const ignored = await this.#listMarked("!!");
    await this.#checkOut(tree);
    await rm(this.#excludes, { force: true });
    const untracked = await this.#listMarked("??");
    // Either list may name a whole folder. The narrower path counts, so that no later file is hidden along with it.
    const exposed = new Set([...within(ignored, untracked), ...within(untracked, ignored)]);
    await writeFile(this.#excludes, patternsFor([...exposed]), "latin1");
  }

  /** The patterns for what `moveTo` has kept ignored. */
  keptIgnored(): Promise<Buffer> {
    return readFile(this.#excludes).catch(() => Buffer.alloc(0));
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
    const isWanted = (path: string): boolean => !isLeftOut(Buffer.from(path, "latin1").toString());
    const entries = await this.#takeChanges(isWanted);

    const theirs = isFolder(dirname(theirIndex)) ? lstatSync(theirIndex, { throwIfNoEntry: false }) : undefined;
    const mayDiffer = entries.some((entry) => entry[1] === "D" || basename(entry.slice(3)) === ".gitignore");
    if (!theirs?.isFile() || (theirs.mtimeMs === this.#theirIndexAt && !mayDiffer)) return entries.length > 0;
    const listIgnored = (index: string): Promise<string[]> =>
      this.#list(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"], { env: { GIT_INDEX_FILE: index } });
    // An index that git cannot read says nothing.
    const [ours, tracked = ours] = await Promise.all([
      listIgnored(this.index),
      listIgnored(theirIndex).catch(() => undefined),
    ]);
    const surplus = without(ours, tracked);
    const missing = without(tracked, ours).filter(isWanted);
    await this.#update(["--force-remove"], surplus);
    await this.#addPlaceholders(missing);
    if (missing.length > 0) await this.#takeChanges(isWanted);
    // One that is tracked and deleted may come back with no change to their index.
    this.#theirIndexAt = missing.length > 0 ? undefined : theirs.mtimeMs;
    return entries.length + surplus.length + missing.length > 0;
  }

  async writeTree(): Promise<string> {
    return (await this.#git(["write-tree"])).toString().trim();
  }

  async #checkOut(tree: string): Promise<void> {
    await this.#unlock();
    await this.#git(["read-tree", "-u", "--reset", tree], { writesUsersFiles: true });
    this.#theirIndexAt = undefined;
  }

  /** The ignored or the untracked paths, by their mark in `git status`. A folder's ends in a slash. */
  async #listMarked(mark: "!!" | "??"): Promise<string[]> {
    const entries = await this.#list([...STATUS, "--untracked-files=normal", "--ignored=matching"]);
    return entries.flatMap((entry) => (entry.startsWith(mark) ? entry.slice(3) : []));
  }

  /** Puts in the index how the files differ from it. Resolves with that, as `git status` abbreviates it. */
  async #takeChanges(isWanted: (path: string) => boolean): Promise<string[]> {
    const entries = (await this.#list([...STATUS, "--untracked-files=all"])).filter((entry) => entry[1] !== " ");
    const pathsOf = (kind: RegExp): string[] => entries.flatMap((entry) => (kind.test(entry) ? entry.slice(3) : []));
    const isRepository = (path: string): boolean =>
      existsSync(Buffer.concat([Buffer.from(this.folder), Buffer.from(`/${path}/.git`, "latin1")]));
    // Git would keep only a pointer to a nested repository. With an entry inside, it lists the files instead.
    const nested = [...pathsOf(/\/$/), ...pathsOf(/^.[DT]/).filter(isRepository)];
    await this.#addPlaceholders(nested.map((path) => posix.join(path, ".switchboard-placeholder")));
    if (nested.length > 0) return this.#takeChanges(isWanted);
    await this.#update(["--force-remove"], pathsOf(/^.D/));
    await this.#update(["--add", "--remove", "--replace"], pathsOf(/^.[^D]/).filter(isWanted));
    return entries;
  }

  #addPlaceholders(paths: readonly string[]): Promise<void> {
    const lines = paths.map((path) => PLACEHOLDER + path);
    return this.#update(["--add", "--replace"], lines, "--index-info");
  }

  async #update(flags: string[], lines: readonly string[], form = "--stdin"): Promise<void> {
    const input = Buffer.from(`${lines.join("\0")}\0`, "latin1");
    if (lines.length > 0) await this.#git(["update-index", ...flags, "-z", form], { input });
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
    const config = Object.entries({ "core.excludesFile": this.#excludes, "checkout.workers": "0" });
    return gitBytes(args, this.repository.options({ ...more, cwd: this.folder, env, config }));
  }
}

/** Git's patterns for these paths from the root. No pattern can hold a line break, so a wildcard stands for one. */
export function patternsFor(paths: readonly string[]): string {
  return paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}\n`).join("");
}

/** The paths that are among `others`, or in a folder that is. */
function within(paths: readonly string[], others: readonly string[]): string[] {
  const listed = new Set(others);
  const foldersOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
  return paths.filter((path) => [path, ...foldersOf(path)].some((each) => listed.has(each)));
}

function without(paths: readonly string[], others: readonly string[]): string[] {
  const unwanted = new Set(others);
  return paths.filter((path) => !unwanted.has(path));
}
