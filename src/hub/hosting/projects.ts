import { statSync } from "node:fs";
import { join } from "node:path";
import { expandPath, realPath } from "../../base/files.ts";
import { remotesOf } from "../../base/git.ts";
import { serially } from "../../base/serial.ts";
import type { ProjectSettings } from "../../config/projects.ts";
import type { Settings } from "../home/settings.ts";
import type { Project } from "../routing/router.ts";

export interface ListedProject extends Project {
  settings: ProjectSettings;
}

/** The folders that the owner has listed. Claude Code is started in no other. */
export class Projects {
  all: readonly ListedProject[] = [];
  faults: readonly string[] = [];
  #readFrom = "";
  readonly #inTurn = serially();

  constructor(private readonly settings: Settings) {}

  inFolder(folder: string): ListedProject | undefined {
    return this.all.find((project) => project.folder === folder);
  }

  /** Follows the config, and each checkout's remotes. It runs git only when one of them has changed. */
  refresh(): Promise<void> {
    return this.#inTurn(async () => {
      const listed = Object.entries(this.settings.config.projects).map(([name, settings]) => ({
        name,
        settings,
        // As a terminal session reports its folder, so that the two can be compared.
        folder: realPath(expandPath(settings.path)),
      }));
      const readFrom = JSON.stringify(listed.map((project) => [project, gitConfigTime(project.folder)]));
      if (readFrom === this.#readFrom) return;
      this.#readFrom = readFrom;
      const firstIn = (folder: string): string | undefined => listed.find((each) => each.folder === folder)?.name;
      const twins = listed.filter(({ name, folder }) => firstIn(folder) !== name);
      this.faults = twins.map(
        ({ name, folder }) =>
          `The project ${name} is not used: its path leads to ${folder}, which is the project ${firstIn(folder)}. Run: switchboard project remove ${name}`,
      );
      this.all = await Promise.all(
        listed
          .filter((project) => !twins.includes(project))
          .map(async (project) => ({
            ...project,
            isDefault: project.settings.default,
            repositories: await remotesOf(project.folder),
          })),
      );
    });
  }
}

function gitConfigTime(folder: string): number {
  try {
    return statSync(join(folder, ".git", "config")).mtimeMs;
  } catch {
    return 0;
  }
}
