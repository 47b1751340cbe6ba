import { join } from "node:path";
import { isInside } from "../base/index.ts";
import type { ConfineSettings } from "../config/projects.ts";
import { isHarmless } from "./environment.ts";

/** What is known of this machine. Every path is absolute, with links followed. */
interface Machine {
  hasSandbox: boolean;
  userHome: string;
  /** The folders of the hub, of all workspaces and of Claude Code. No setting opens them. */
  closed: readonly string[];
  /** Further folders that hold what is private: every project's checkout, and the temporary ones. */
  private: readonly string[];
  toolchains: readonly string[];
  /** This machine's own addresses. */
  addresses: readonly string[];
  /** The names of the variables that Claude Code is started with. */
  variables: readonly string[];
}

/** Where one conversation works. */
export interface Place {
  folder: string;
  /** The root of its workspace, if it has one. */
  workspace?: string;
  /** What git needs to read from outside that. */
  gitFolders: readonly string[];
  /** Its own folders: the home that its commands see, those that it may only read, and one for temporary files. */
  home: string;
  readOnly: readonly string[];
  temp: string;
}

/** What a confined conversation may read, write and reach. */
export interface Bounds extends Place, Pick<Machine, "hasSandbox" | "userHome" | "closed"> {
  hidden: string[];
  readable: string[];
  writable: string[];
  domains: readonly string[];
  deniedDomains: string[];
  deniedVariables: string[];
}

/** `confine` holds absolute paths. */
export function boundsOf(place: Place, confine: ConfineSettings, machine: Machine): Bounds {
  const { hasSandbox, userHome, closed } = machine;
  // A folder on PATH may lie in a checkout, as node_modules/.bin does. The temporary folder may hold the home.
  const isShut = (path: string): boolean =>
    opensClosed([path], closed) !== undefined ||
    machine.private.some((folder) => isInside(path, folder) || (isInside(folder, path) && !isInside(folder, userHome)));
  const writable = [place.workspace ?? place.folder, place.home, place.temp, ...confine.write];
  const toolchains = machine.toolchains.filter((path) => !isShut(path));
  // Naming a part of a writable folder, as .git is of the project's own, would hide it or make it read-only.
  const isApart = (path: string): boolean => !writable.some((folder) => isInside(folder, path));
  const readOnly = [...place.readOnly, ...place.gitFolders, ...toolchains, ...confine.read].filter(isApart);
  const privateFolders = machine.private.filter((path) => isApart(path) || !place.gitFolders.includes(path));
  // Claude Code opens the git config again unless it is named, and it can hold tokens.
  const gitConfigs = [join(userHome, ".gitconfig"), join(userHome, ".config", "git")];
  return {
    ...{ ...place, hasSandbox, userHome, closed, writable },
    hidden: [...new Set([userHome, ...closed, ...privateFolders, ...gitConfigs])],
    readable: [...new Set([...writable, ...readOnly])],
    domains: confine.domains,
    deniedDomains: ["localhost", "*.localhost", ...machine.addresses],
    deniedVariables: machine.variables.filter((name) => !isHarmless(name) && !confine.env.includes(name)),
  };
}

/** The first of these paths that would open a closed folder, or a part of one. */
export function opensClosed(paths: readonly string[], closed: readonly string[]): string | undefined {
  return paths.find((path) => closed.some((folder) => isInside(folder, path) || isInside(path, folder)));
}

export function mayRead({ hidden, readable }: Bounds, path: string): boolean {
  return readable.some((folder) => isInside(folder, path)) || !hidden.some((folder) => isInside(folder, path));
}

export function mayWrite({ writable }: Bounds, path: string): boolean {
  return writable.some((folder) => isInside(folder, path));
}

/** `*.example.com` stands for every name under it. */
export function mayReach({ domains, deniedDomains }: Bounds, host: string): boolean {
  const matches = (domain: string): boolean =>
    domain.startsWith("*.") ? host.endsWith(domain.slice(1)) : host === domain;
  return domains.some(matches) && !deniedDomains.some(matches);
}
