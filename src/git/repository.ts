import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { repositoryKey } from "../base/index.ts";
import { type GitConfig, git } from "./run.ts";

/** Somewhere to fetch from or push to. */
export interface Remote {
  /** "" for the owner's own repository. */
  name: string;
  url: string;
  /** Set if the owner pushes to another address. */
  pushUrl?: string;
  /** `host/owner/name`, for one that is not on this machine. */
  key?: string;
  /** The same as its forge's pages spell it, which an SSH address may not. */
  forgeKey?: string;
  /** What git needs in order to be let in. It may hold secrets, as may `url`. */
  config: GitConfig;
}

/** The owner's repository, as seen from a folder in it. */
export interface Repository {
  root: string;
  /** The folder's path from the root: "" or such as "packages/api/". */
  subfolder: string;
  /** The `.git` folder, which for a linked worktree is elsewhere. */
  gitFolder: string;
  isShallow: boolean;
  /** "origin" comes first. */
  remotes: Remote[];
}

/** The nearest `.git` at or above this folder. It needs no git. */
export function findGitEntry(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return join(folder, ".git");
  return dirname(folder) === folder ? undefined : findGitEntry(dirname(folder));
}

/** Undefined if the folder is no part of a repository. It rejects if there is one that git cannot read. */
export async function readRepository(folder: string): Promise<Repository | undefined> {
  if (!findGitEntry(folder) || !existsSync(folder)) return undefined;
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: folder, asOwner: true });
  const [places, remotes, local] = await Promise.all([
    ask("rev-parse", "--show-toplevel", "--show-prefix", "--git-common-dir", "--is-shallow-repository"),
    ask("remote", "-v"),
    ask("config", "--local", "--includes", "--list", "-z"),
  ]);
  const [top = "", subfolder = "", gitFolder = "", shallow] = places.split(/\r?\n/);
  // Such as a plain folder under a home folder whose settings are kept in git.
  if (subfolder && !(await ask("ls-files"))) return undefined;

  const root = resolve(top);
  const config = local.split("\0").flatMap((entry): GitConfig => {
    const [key = "", ...value] = entry.split("\n");
    return /^(?:credential\.|http\.|core\.sshcommand$|user\.)/.test(key) ? [[key, value.join("\n")]] : [];
  });
  const pushed = [...remotes.matchAll(/^(\S+)\t(.+) \(push\)/gm)];
  const listed = [...remotes.matchAll(/^(\S+)\t(.+) \(fetch\)/gm)].map(([, name = "", url = ""]) => {
    const isPath = !/^[^/\\]+:/.test(url) || /^[a-z]:[\\/]/i.test(url);
    const pushUrl = pushed.find((match) => match[1] === name)?.[2];
    const address = isPath ? { url: resolve(root, url), key: undefined } : { url, key: repositoryKey(url) };
    return { name, ...address, pushUrl: pushUrl === url ? undefined : pushUrl, config };
  });
  listed.sort((a, b) => Number(b.name === "origin") - Number(a.name === "origin"));
  return { root, subfolder, gitFolder: resolve(folder, gitFolder), isShallow: shallow === "true", remotes: listed };
}

/** The remotes as routing compares them. */
export function remoteKeys(repository: Repository | undefined): string[] {
  const keys = repository?.remotes.flatMap(({ key, forgeKey }) => [key, forgeKey]);
  return [...new Set(keys)].filter((key) => key !== undefined);
}

export const asRemote = ({ root }: Pick<Repository, "root">): Remote => ({ name: "", url: root, config: [] });

/** What a plain clone would lack, going by a checkout's files and its `.git` folder. */
export function unsupportedFeature(checkout: string, gitFolder: string): string | undefined {
  const read = (name: string): string => {
    const found = lstatSync(join(checkout, name), { throwIfNoEntry: false });
    return found?.isFile() ? readFileSync(join(checkout, name), "utf8") : "";
  };
  if (/^\s*\[submodule /m.test(read(".gitmodules"))) return "submodules";
  const [, filter] = /^[^#\n]*\sfilter=([\w-]+)/m.exec(read(".gitattributes")) ?? [];
  const lfsObjects = join(gitFolder, "lfs", "objects");
  if (filter === "lfs" || (existsSync(lfsObjects) && readdirSync(lfsObjects).length > 0)) return "Git LFS";
  return filter && `the git filter "${filter}"`;
}
