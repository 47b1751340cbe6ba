import { conflict, repositoryKey } from "../../base/index.ts";
import type { PullRequest } from "../../forges/forge.ts";
import type { Remote } from "../../git/repository.ts";
import type { Destination } from "../changes/change-table.ts";
import type { Forges } from "../sources/forges.ts";
import { chooseRemote } from "../workspaces/start.ts";
import { latest } from "../workspaces/workspace-table.ts";
import type { OpenWorkspace } from "../workspaces/workspaces.ts";

const OWN_PREFIX = "switchboard/";

export const isOwnBranch = (branch: string): boolean => branch.startsWith(OWN_PREFIX);

export async function remoteOf(forges: Forges, { row }: OpenWorkspace): Promise<Remote> {
  const repository = await forges.readRepository(row.folder);
  if (!repository) throw conflict(`${row.folder} is no git repository any more. Bring it back.`);
  const remote = chooseRemote(repository, undefined, row.remote);
  if (remote.pushUrl && (!remote.key || repositoryKey(remote.pushUrl) !== remote.key))
    throw conflict(
      `The remote ${remote.name} is set to push to another place than it fetches from, so the hub pushes nothing. Use: switchboard changes apply`,
    );
  return remote;
}

export const placeOf = ({ forgeKey, key, url }: Remote): Destination["where"] => forgeKey ?? key ?? url;

/** The branch that the work is about, or else a new one. `parent` is the commit that the change has to be made on. */
export async function findDestination(
  forges: Forges,
  workspace: OpenWorkspace,
  newName: string,
): Promise<{ destination: Destination; parent: string }> {
  const { row } = workspace;
  const { mirror } = workspace.files;
  const { head } = latest(row);
  const remote = await remoteOf(forges, workspace);
  const forge = forges.find(remote);
  const api = forge && forges.get(forge.source);
  const place = { where: placeOf(remote), forge };
  const [main, pull] = await Promise.all([
    mirror.fetchTip(remote, "HEAD"),
    api && row.pullRequest ? api.pullRequest(forge.repository, row.pullRequest) : undefined,
  ]);
  if (!main?.branch && remote.name) throw conflict("The remote has no default branch. Push one first.");

  const findBranch = async (): Promise<string | undefined> => {
    if (pull) return pull.state === "open" ? pull.branch : undefined;
    // A commit's status names no branch.
    return row.branch ?? (row.ref?.startsWith("refs/") ? undefined : mirror.branchAt(remote, head));
  };
  const branch = await findBranch();
  const mayUse = branch && branch !== main?.branch && (remote.name || isOwnBranch(branch));
  const tip = mayUse && !pull?.isFork ? await mirror.fetchTip(remote, `refs/heads/${branch}`) : undefined;
  // With no forge to ask, a fork shows by its head not being that of our branch of the same name.
  const isFork = pull
    ? pull.isFork && pull.state === "open"
    : row.pullRequest && row.ref && (await mirror.look(remote, row.ref))?.commit !== tip?.commit;
  const instead = "Show its author the diff instead.";
  if (isFork)
    throw conflict(`Pull request ${row.pullRequest} comes from a fork, to which nothing is pushed. ${instead}`);
  if (branch && tip && (row.pullRequest || (await mirror.isAncestor(head, tip.commit)))) {
    const open = pull ?? (await api?.findPullRequest(forge?.repository ?? "", branch));
    return { destination: { ...place, branch, pullRequest: row.pullRequest, ...linkTo(open) }, parent: tip.commit };
  }
  // Commits that the remote's default branch lacks were not shown, so they must not leave with the change.
  const isPublic = !remote.name || !main || (await mirror.isAncestor(head, main.commit));
  const destination = { ...place, branch: OWN_PREFIX + newName, isNew: true, base: main?.branch };
  return { destination, parent: isPublic ? head : main.commit };
}

export function linkTo(pull: PullRequest | undefined): Pick<Destination, "pullRequest" | "url"> {
  return pull ? { pullRequest: pull.number, url: pull.url } : {};
}

export function describeDestination({ where, branch, isNew, base, forge, pullRequest }: Destination): string {
  const place = `the ${isNew ? "new " : ""}branch ${branch} of ${where}`;
  if (pullRequest) return `${place}, which is pull request ${pullRequest}`;
  return isNew && forge ? `${place}, with a draft pull request into ${base}` : place;
}
