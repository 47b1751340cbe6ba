import type { ForgeAccess } from "./api.ts";
import type { Forge } from "./forge.ts";
import { Gitea } from "./gitea/gitea.ts";
import { GitHub } from "./github/github.ts";
import { GitLab } from "./gitlab/gitlab.ts";

const FORGES = new Map(Object.entries({ github: GitHub, gitlab: GitLab, gitea: Gitea, forgejo: Gitea }));

/** Does no I/O. Undefined for a type that is no forge, or that needs an `apiRoot` and has none. */
export function createForge(access: ForgeAccess): Forge | undefined {
  const Kind = FORGES.get(access.type);
  return Kind && (access.apiRoot || access.type === "github") ? new Kind(access) : undefined;
}
