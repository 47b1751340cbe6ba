import { execFile } from "node:child_process";
import { watchFile } from "node:fs";
import { resolve } from "node:path";
import { repositoryKey } from "../base/repository.ts";
import { SECOND } from "../base/units.ts";

export interface Checkout {
  repositories: string[];
  branch?: string;
}

/** Reports the project's remotes and branch, now and whenever they change. Outside a repository there are none. */
export async function followCheckout(project: string, report: (checkout: Checkout) => void): Promise<void> {
  const git = (...args: string[]): Promise<string[]> =>
    new Promise((done) => {
      execFile("git", args, { cwd: project, timeout: 5 * SECOND, windowsHide: true }, (_error, output) =>
        done(output.split(/\r?\n/).filter(Boolean)),
      );
    });
  const read = async (): Promise<void> => {
    const [remotes, [ref]] = await Promise.all([git("remote", "-v"), git("symbolic-ref", "-q", "HEAD")]);
    const repositories = remotes.flatMap((line) => repositoryKey(line.split(/\s/)[1] ?? "") ?? []);
    report({ repositories: [...new Set(repositories)], branch: ref?.replace("refs/heads/", "") });
  };
  const paths = await git("rev-parse", "--git-path", "HEAD", "--git-path", "config");
  for (const path of paths)
    watchFile(resolve(project, path), { interval: SECOND, persistent: false }, () => void read());
  if (paths.length > 0) await read();
}
