import { existsSync, mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import { type Clock, isInside, messageOf, readText, realPath } from "../../base/index.ts";
import { hasClone, setRef } from "../../git/clone.ts";
import { type Remote, type Repository, unsupportedFeature } from "../../git/repository.ts";
import { git } from "../../git/run.ts";
import { CannotPrepare, chooseRemote, Fetcher, type Start, type Wanted } from "./start.ts";
import { latest, unedited, type Workspace } from "./workspace-table.ts";
import type { OpenWorkspace, Workspaces } from "./workspaces.ts";

export interface Request {
  conversation: string;
  project: { name: string; folder: string; repository: Repository; copy: readonly string[] };
  wanted?: Wanted;
  signal?: AbortSignal;
}

export interface Prepared {
  root: string;
  /** Where Claude starts: the project's own folder in the workspace. */
  folder: string;
  /** It is the conversation's first. */
  isNew: boolean;
  /** Its files were made from a snapshot, so what git ignores is gone. */
  isRemade: boolean;
  head: string;
  branch?: string;
  /** The commit that it was on until now. */
  movedFrom?: string;
  /** Its branch has gone on to this commit, and it stays where it is, since it has edits. */
  behind?: string;
  whyStale?: string;
}

type Uses = { workspaces: Workspaces; now: Clock };

/** Makes a conversation's workspace ready, on the right code. It throws only `CannotPrepare`. */
export async function prepareWorkspace(uses: Uses, request: Request): Promise<Prepared> {
  try {
    return await uses.workspaces.inTurn(request.conversation, () => prepare(uses, request));
  } catch (error) {
    if (error instanceof CannotPrepare) throw error;
    throw new CannotPrepare({ code: "workspace-broken", words: messageOf(error) });
  }
}

async function prepare({ workspaces, now }: Uses, request: Request): Promise<Prepared> {
  const { conversation, project, wanted, signal } = request;
  const { repository } = project;
  const before = workspaces.table.get(conversation);
  const files = workspaces.filesOf(before ?? { conversation, repository: repository.root });
  const remote = chooseRemote(repository, wanted?.repository, before?.remote);
  const fetcher = new Fetcher(files.mirror, repository, remote, signal);
  const [start, main] = await Promise.all([
    findStart(fetcher, wanted, before),
    // What a branch adds can be seen only beside the default branch.
    wanted && fetcher.defaultBranch().catch(() => undefined),
    files.open(),
  ]);
  const fresh = unedited({ head: start.commit, headTree: await files.snapshots.treeOf(start.commit) });
  const named = wanted && { ref: wanted.ref ?? wanted.commit, pullRequest: wanted.pullRequest };
  const follows = { remote: remote.name, branch: start.branch, ...named };
  const place = { conversation, project: project.name, folder: project.folder, repository: repository.root };
  const row = before ?? (await workspaces.add({ ...place, ...follows, state: "preparing", history: [fresh] }));

  const workspace = await workspaces.open(row);
  await workspace.snapshot();
  const { head, headTree, tree } = latest(workspace.row);
  const isRemade = !workspace.isOnDisk;
  const hasMoved = start.commit !== head && !start.whyStale;
  // Edits that the new commit already holds, as after a push of them, are no reason to stay.
  const moves = hasMoved && [headTree, fresh.tree].includes(tree);
  if (moves) await workspace.rewind({ history: [fresh], ...follows });
  else if (!isRemade && !hasClone(files.root)) await workspace.rewind({ history: workspace.row.history });
  if (isRemade) {
    if (before) await workspace.save({ state: "preparing" });
    await files.create(latest(workspace.row), workspace.row.branch);
  }
  // Claude's own edits never shut it out of its workspace.
  const feature = tree === headTree && unsupportedFeature(files.root, repository.gitFolder);
  if (feature) throw new CannotPrepare({ code: "unsupported", feature });
  for (const tip of [main, start]) if (tip) showRemoteBranch(files.root, remote, tip);

  const copied = await copyIn(workspace, request, isRemade);
  await workspace.save({ state: "ready", project: project.name, copied, usedAt: now(), ...named });
  await workspaces.afterJob(workspace);
  return {
    root: files.root,
    folder: startingFolder(files.root, repository.subfolder),
    isNew: !before,
    isRemade: isRemade && before !== undefined,
    head: latest(workspace.row).head,
    branch: workspace.row.branch,
    ...(hasMoved && (moves ? { movedFrom: head } : { behind: start.commit })),
    whyStale: start.whyStale,
  };
}

/** The code that the event names. With none, the latest of what the conversation follows, or failing that what it has. */
async function findStart(fetcher: Fetcher, wanted: Wanted | undefined, before: Workspace | undefined): Promise<Start> {
  if (wanted) return fetcher.named({ ...wanted, branch: wanted.branch ?? before?.branch });
  if (!before) return fetcher.defaultBranch();
  const { ref, branch } = before;
  if (ref && /^[\da-f]{40}$/.test(ref)) return { commit: ref, branch };
  const fetching = ref ? fetcher.named({ ref, branch }) : fetcher.defaultBranch();
  return fetching.catch((error: unknown) => ({ commit: latest(before).head, branch, whyStale: messageOf(error) }));
}

/** So that `git diff origin/main...` works as it would in any clone. */
function showRemoteBranch(root: string, { name }: Remote, { commit, branch }: Start): void {
  if (branch) setRef(root, `refs/remotes/${name || "origin"}/${branch}`, commit);
}

async function copyIn({ files, row }: OpenWorkspace, { project }: Request, isRemade: boolean): Promise<string[]> {
  const { repository, copy } = project;
  const copied = isRemade ? [] : [...row.copied];
  for (const named of copy) {
    const path = posix.join(repository.subfolder, named.replaceAll("\\", "/")).replace(/\/$/, "");
    if (files.copyIn(repository.root, path)) copied.push(path);
    else if (!copied.includes(path)) {
      // Git may track a part of a folder, and then the workspace has that part already.
      const args = ["ls-files", "--others", "--directory", "-z", "--", path];
      const rest = (await git(args, { cwd: repository.root, asOwner: true })).split(/\/?\0/);
      copied.push(...rest.filter((each) => each && files.copyIn(repository.root, each)));
    }
  }
  await files.ignore(readText(join(repository.gitFolder, "info", "exclude")) ?? "", copied);
  return [...new Set(copied)];
}

function startingFolder(root: string, subfolder: string): string {
  const folder = join(root, subfolder, ".").replace(/[\\/]$/, "");
  let existing = folder;
  while (!existsSync(existing)) existing = join(existing, "..");
  if (!isInside(realPath(root), realPath(existing)))
    throw new Error(`In this commit, ${subfolder} is a link that leads out of the repository.`);
  mkdirSync(folder, { recursive: true });
  return folder;
}
