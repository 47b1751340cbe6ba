import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { chmod, lstat, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { readText } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import { removeStubs } from "../../confinement/stubs.ts";
import { createClone, hasClone, isFolder, pointClone, resetClone, writeInside } from "../../git/clone.ts";
import { createBare, type Mirror, writeIfOther } from "../../git/mirror.ts";
import { SnapshotRepository } from "../../git/snapshots.ts";
import { patternsFor, WorkTree } from "../../git/work-tree.ts";
import type { Snapshot, Workspace } from "./workspace-table.ts";

export type Place = Pick<Workspace, "conversation" | "repository">;

export function mirrorPathOf(home: Home, repository: string): string {
  return join(home.workspaces, "mirrors", `${createHash("sha256").update(repository).digest("hex").slice(0, 16)}.git`);
}

/** Holds all that is kept on disk for one conversation, apart from its snapshots. */
export function conversationFolder(home: Home, conversation: string): string {
  return join(home.workspaces, conversation.slice(0, 13));
}

/** One workspace on disk. It knows nothing of the database. */
export class WorkspaceFiles {
  readonly root: string;
  readonly snapshots: SnapshotRepository;
  readonly #folder: string;
  readonly #index: string;
  readonly #excludes: string;
  readonly #tree: WorkTree;
  /** The tree that the index holds, if that is known. */
  #indexed?: string;

  constructor(
    home: Home,
    place: Place,
    readonly mirror: Mirror,
  ) {
    this.#folder = conversationFolder(home, place.conversation);
    this.root = join(this.#folder, "files", basename(place.repository));
    this.#index = join(this.#folder, "index");
    this.snapshots = new SnapshotRepository(join(home.snapshots, `${place.conversation}.git`), mirror.objects);
    this.#excludes = join(this.snapshots.path, "info", "exclude");
    this.#tree = new WorkTree(this.snapshots, this.root, this.#index);
  }

  get exists(): boolean {
    return isFolder(this.root);
  }

  open(): Promise<void> {
    return createBare(this.snapshots.path);
  }

  /** Makes the files from nothing. */
  async create(snapshot: Snapshot, branch?: string): Promise<void> {
    await removeFolder(this.root);
    await mkdir(this.root, { recursive: true, mode: 0o700 });
    await Promise.all([createClone(this.root, this.mirror.objects), this.#checkOut(snapshot, "create")]);
    await this.#pointClone(snapshot, branch);
  }

  /** Makes the files those of this snapshot. Take one of the present files first. */
  async moveTo(snapshot: Snapshot, branch?: string): Promise<void> {
    await this.#checkOut(snapshot, "moveTo");
    if (!hasClone(this.root)) await createClone(this.root, this.mirror.objects);
    await this.#ignoreInClone();
    await this.#pointClone(snapshot, branch);
  }

  /** Puts the clone on a commit that holds its edits. No file changes, so Claude may be at work. */
  pointAt({ head }: Snapshot, branch: string): void {
    if (existsSync(this.#index)) pointClone(this.root, { commit: head, branch }, this.#index);
  }

  /** Stores the files as they are now, and resolves with their tree. `last` is the snapshot before. */
  async record(last: Snapshot, isLeftOut: (path: string) => boolean): Promise<string> {
    const attempt = async (): Promise<string> => {
      const known = this.#indexed;
      this.#indexed = undefined;
      const hasChanged = await this.#tree.record(join(this.root, ".git", "index"), isLeftOut);
      const tree = known && !hasChanged ? known : await this.#tree.writeTree();
      if (tree !== last.tree) await this.snapshots.keep(tree, last.tree);
      this.#indexed = tree;
      return tree;
    };
    await this.#setHead(last.head);
    if (!existsSync(this.#index)) await this.#tree.resetIndex(last.tree);
    // The index may be what is damaged.
    return attempt().catch(() => this.#tree.resetIndex(last.tree).then(attempt));
  }

  /** Git leaves these out, as well as what `.gitignore` names. */
  async ignore(patterns: string, copied: readonly string[]): Promise<void> {
    await writeIfOther(this.#excludes, `${patterns}\n${patternsFor(copied)}`);
    await this.#ignoreInClone();
  }

  /** Copies a file or a folder from the owner's checkout, unless the workspace has one of that name. */
  copyIn(from: string, path: string): boolean {
    const source = statSync(join(from, path), { throwIfNoEntry: false });
    if (!source || lstatSync(join(this.root, path), { throwIfNoEntry: false })) return false;
    if (source.isFile()) writeInside(this.root, path, readFileSync(join(from, path)), source.mode);
    else if (source.isDirectory())
      for (const name of readdirSync(join(from, path))) this.copyIn(from, posix.join(path, name));
    return true;
  }

  /** For when no command runs in it any more. */
  cleanUp(): void {
    if (!this.exists) return;
    removeStubs(this.root);
    resetClone(this.root);
  }

  remove(): Promise<void> {
    this.#indexed = undefined;
    return removeFolder(this.#folder);
  }

  measure(): Promise<number> {
    return sizeOf(this.#folder);
  }

  async #checkOut({ head, tree }: Snapshot, how: "create" | "moveTo"): Promise<void> {
    this.#indexed = undefined;
    await this.#setHead(head);
    await this.#tree[how](tree);
    this.#indexed = tree;
  }

  /** So that Claude's git ignores what the hub's does. */
  async #ignoreInClone(): Promise<void> {
    const patterns = [Buffer.from(readText(this.#excludes) ?? ""), await this.#tree.keptIgnored()];
    writeInside(this.root, ".git/info/exclude", Buffer.concat(patterns));
  }

  /** The clone's index names the edited files' objects, so it needs them too. */
  async #pointClone({ head, headTree, tree }: Snapshot, branch?: string): Promise<void> {
    const { packs } = this.snapshots;
    for (const name of tree !== headTree && existsSync(packs) ? await readdir(packs) : [])
      writeInside(this.root, `.git/objects/pack/${name}`, await readFile(join(packs, name)));
    pointClone(this.root, { commit: head, branch }, this.#index);
  }

  /** So that `git status` lists only what differs from that commit. */
  #setHead(commit: string): Promise<void> {
    return writeIfOther(join(this.snapshots.path, "HEAD"), `${commit}\n`);
  }
}

/** Some tools, such as Go, make folders that even their owner may not write to. */
export async function removeFolder(path: string): Promise<void> {
  const unlock = async (folder: string): Promise<void> => {
    await chmod(folder, 0o700);
    for (const entry of await readdir(folder, { withFileTypes: true }))
      if (entry.isDirectory()) await unlock(join(folder, entry.name));
  };
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove().catch(() => unlock(path).then(remove));
}

async function sizeOf(path: string): Promise<number> {
  const found = await lstat(path).catch(() => undefined);
  let bytes = found?.size ?? 0;
  for (const name of found?.isDirectory() ? await readdir(path).catch(() => []) : [])
    bytes += await sizeOf(join(path, name));
  return bytes;
}
