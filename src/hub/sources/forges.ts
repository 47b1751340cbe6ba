import { repositoryKey, sameName } from "../../base/index.ts";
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

  /** An SSH alias could be any host, so it counts only where the sources of a single forge name its repository. */
  find({ url, key }: Remote): ForgeRepository | undefined {
    const found = Object.keys(this.settings.config.sources).flatMap((source) => {
      const repository = this.get(source)?.repositoryAt(url);
      const repos = this.settings.sourceEntry(source)?.repos as string[] | undefined;
      const isMeant = repository && (repos?.some((each) => sameName(each, repository)) ?? !key?.startsWith("*/"));
      return isMeant ? { source, repository } : [];
    });
    const addresses = new Set(found.map(({ source, repository }) => this.get(source)?.gitAccess(repository).url));
    return addresses.size === 1 || !key?.startsWith("*/") ? found[0] : undefined;
  }

  /** The owner's repository. A remote on one of these forges is reached with its token, in place of the owner's credentials. */
  async readRepository(folder: string): Promise<Repository | undefined> {
    const repository = await readRepository(folder);
    const withToken = (remote: Remote): Remote => {
      const found = this.find(remote);
      const access = found && this.get(found.source)?.gitAccess(found.repository);
      if (!access) return remote;
      const { url, config } = access;
      return { ...remote, url, forgeKey: repositoryKey(url), config: [...remote.config, ...config] };
    };
    return repository && { ...repository, remotes: repository.remotes.map(withToken) };
  }

  #accessOf(source: string): Parameters<typeof createForge>[0] | undefined {
    const { type = "", apiRoot, replyTokenEnv } = this.settings.sourceEntry(source) ?? ({} as SourceEntry);
    if (typeof replyTokenEnv !== "string" || !this.settings.peek(replyTokenEnv)) return undefined;
    return { type, apiRoot: apiRoot ? String(apiRoot) : undefined, token: this.settings.secret(replyTokenEnv) };
  }
}
