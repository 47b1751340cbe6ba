import { sameName } from "../../base/glob.ts";
import { repositoryKey } from "../../base/repository.ts";
import type { Forge } from "../../forges/forge.ts";
import { createForge } from "../../forges/index.ts";
import { type Remote, type Repository, readRepository } from "../../git/repository.ts";
import type { SourceEntry } from "../../sources/manifest.ts";
import type { Settings } from "../home/settings.ts";

/** A repository on a forge, and the source whose token reaches it. */
export interface ForgeRepository {
  source: string;
  repository: string;
}

/** The forges for which a source has a token. */
export class Forges {
  constructor(private readonly settings: Settings) {}

  /** Changes with a forge's address or token. */
  get fingerprint(): string {
    return JSON.stringify(Object.keys(this.settings.config.sources).map((name) => this.#accessOf(name)));
  }

  get(source: string): Forge | undefined {
    const access = this.#accessOf(source);
    return access && createForge(access);
  }

  find({ url }: Remote): ForgeRepository | undefined {
    return Object.keys(this.settings.config.sources).flatMap((source) => {
      const repository = this.get(source)?.repositoryAt(url);
      const repos = this.settings.sourceEntry(source)?.repos as string[] | undefined;
      return repository && (repos?.some((each) => sameName(each, repository)) ?? true) ? { source, repository } : [];
    })[0];
  }

  /** The owner's repository. A remote on one of these forges is reached with its token, in place of the owner's credentials. */
  async readRepository(folder: string): Promise<Repository | undefined> {
    const repository = await readRepository(folder);
    const withToken = (remote: Remote): Remote => {
      const found = this.find(remote);
      const access = found && this.get(found.source)?.gitAccess(found.repository);
      return access
        ? {
            ...remote,
            url: access.url,
            forgeKey: repositoryKey(access.url),
            config: [...remote.config, ...access.config],
          }
        : remote;
    };
    return repository && { ...repository, remotes: repository.remotes.map(withToken) };
  }

  #accessOf(source: string): Parameters<typeof createForge>[0] | undefined {
    const { type = "", apiRoot, replyTokenEnv } = this.settings.sourceEntry(source) ?? ({} as SourceEntry);
    if (typeof replyTokenEnv !== "string" || !this.settings.peek(replyTokenEnv)) return undefined;
    return { type, apiRoot: apiRoot ? String(apiRoot) : undefined, token: this.settings.secret(replyTokenEnv) };
  }
}
