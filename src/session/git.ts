import { watchFile } from "node:fs";
import { resolve } from "node:path";
import { SECOND } from "../base/index.ts";
import { readRepository, remoteKeys } from "../git/repository.ts";
import { git } from "../git/run.ts";
import type { SessionState } from "../link/session-messages.ts";

type Checkout = Pick<SessionState, "repositories" | "branch">;

/** Reports the project's remotes and branch, now and whenever they change. Outside a repository there are none. */
export async function followCheckout(project: string, report: (checkout: Checkout) => void): Promise<void> {
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: project, asOwner: true }).catch(() => "");
  const read = async (): Promise<void> => {
    const [repository, ref] = await Promise.all([
      readRepository(project).catch(() => undefined),
      ask("symbolic-ref", "-q", "HEAD"),
    ]);
    report({ repositories: remoteKeys(repository), branch: ref.replace("refs/heads/", "") || undefined });
  };
  const paths = (await ask("rev-parse", "--git-path", "HEAD", "--git-path", "config")).split(/\r?\n/).filter(Boolean);
  for (const path of paths)
    watchFile(resolve(project, path), { interval: SECOND, persistent: false }, () => void read());
  if (paths.length > 0) await read();
}
