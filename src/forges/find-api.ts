import { repositoryKey } from "../base/index.ts";
import { ForgeApi } from "./api.ts";
import { apiPathOf, PUBLIC_APIS } from "./hosts.ts";

/** The API of the forge of this type that git remotes are on. Undefined in any doubt, since a token will go there. */
export async function findApiRoot(type: string, remotes: string[]): Promise<string | undefined> {
  const hostIn = (remote: string): string => repositoryKey(remote)?.split("/")[0] ?? "";
  const possible = remotes.filter((remote) => PUBLIC_APIS.get(hostIn(remote))?.types.includes(type) ?? true);
  const [host = "", ...others] = new Set(possible.map(hostIn));
  if (others.length > 0) return undefined;
  // An SSH address tells neither the web server's port nor its sub-path.
  const web = possible.find((remote) => /^https?:/i.test(remote) && URL.canParse(remote));
  if (PUBLIC_APIS.has(host) || !web) return PUBLIC_APIS.get(host)?.root;

  const { origin, pathname } = new URL(web);
  const folders = pathname.split("/").filter(Boolean).slice(0, -2);
  // A sub-path looks like a group on GitLab, so the server is asked, with no token.
  for (let depth = type === "gitlab" ? 0 : folders.length; depth <= folders.length; depth++) {
    const apiRoot = [origin, ...folders.slice(0, depth), apiPathOf(type)].join("/");
    const url = `${apiRoot}/${type === "github" ? "meta" : "version"}`;
    const { status, headers, body } = await new ForgeApi({ type, apiRoot }).fetch(url);
    await body?.cancel();
    if ([200, 401, 403].includes(status) && headers.get("content-type")?.includes("json")) return apiRoot;
  }
  return undefined;
}
