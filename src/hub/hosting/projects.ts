import { statSync } from "node:fs";
import { join } from "node:path";
import { attempt, expandPath, messageOf, realPath, serially } from "../../base/index.ts";
import type { ProjectSettings } from "../../config/projects.ts";
import { findGitEntry, type Repository, remoteKeys } from "../../git/repository.ts";
import type { Settings } from "../home/settings.ts";
import type { Project } from "../routing/router.ts";
import type { Forges } from "../sources/forges.ts";

export interface ListedProject extends Project {
  settings: ProjectSettings;
  repository?: Repository;
  /** Git's words, if the folder is in a repository that it cannot read. */
  whyUnreadable?: string;
}

export function usesWorkspaces({ settings, repository, whyUnreadable }: ListedProject): boolean {
  return settings.worktree && Boolean(repository ?? whyUnreadable);
}

/** What stands for the place where a conversation works. Each has a workspace to itself, or all share the folder. */
export function workFolderOf(project: ListedProject, conversation: string): string {
  return usesWorkspaces(project) ? conversation : project.folder;
}

/** The folders that the owner has listed. Claude Code is started in no other, apart from their workspaces. */
export class Projects {
  all: readonly ListedProject[] = [];
  faults: readonly string[] = [];
  readonly #readFrom = new WeakMap<ListedProject, string>();
  readonly #inTurn = serially();

  constructor(private readonly uses: { settings: Settings; forges: Forges }) {}

  inFolder(folder: string): ListedProject | undefined {
    return this.all.find((project) => project.folder === folder);
  }

  named(name: string): ListedProject | undefined {
    return this.all.find((project) => project.name === name);
  }

  /** Follows the config, and each checkout's remotes. It runs git only when one of them has changed. */
  refresh(): Promise<void> {
    return this.#inTurn(async () => {
      const listed = Object.entries(this.uses.settings.config.projects).map(([name, settings]) => ({
        name,
        settings,
        // As a terminal session reports its folder, so that the two can be compared.
        folder: realPath(expandPath(settings.path)),
      }));
      const firstIn = (folder: string): string | undefined => listed.find((each) => each.folder === folder)?.name;
      const twins = listed.filter(({ name, folder }) => firstIn(folder) !== name);
      this.faults = twins.map(
        ({ name, folder }) =>
          `The project ${name} is not used: its path leads to ${folder}, which is the project ${firstIn(folder)}. Run: switchboard project remove ${name}`,
      );
      const used = listed.filter((project) => !twins.includes(project));
      this.all = await Promise.all(used.map((project) => this.#read(project)));
    });
  }

  async #read(listed: Pick<ListedProject, "name" | "settings" | "folder">): Promise<ListedProject> {
    const known = this.inFolder(listed.folder);
    const entry = findGitEntry(listed.folder);
    const gitFolder = known?.repository?.gitFolder ?? entry;
    const changedTimes =
      gitFolder && ["config", "shallow"].map((name) => attempt(() => statSync(join(gitFolder, name)).mtimeMs));
    const readFrom = JSON.stringify([listed, entry, this.uses.forges.fingerprint, changedTimes]);
    if (known && !known.whyUnreadable && this.#readFrom.get(known) === readFrom) return known;
    const found = await this.uses.forges.readRepository(listed.folder).then(
      (repository) => ({ repository }),
      (error: unknown) => ({ repository: undefined, whyUnreadable: messageOf(error) }),
    );
    const repositories = remoteKeys(found.repository);
    const project = { ...listed, ...found, isDefault: listed.settings.default, repositories };
    this.#readFrom.set(project, readFrom);
    return project;
  }
}
