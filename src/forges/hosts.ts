import { repositoryKey } from "../base/index.ts";

/** Which forge a token is for. An address in a payload can keep a token from being sent, but never says where it goes. */

export const GITHUB_API = "https://api.github.com";

/** Public services' APIs, by the host of their repositories. A server of one's own may go by any two names. */
export const PUBLIC_APIS = new Map([
  ["github.com", { types: ["github"], root: GITHUB_API }],
  ["gitlab.com", { types: ["gitlab"], root: "https://gitlab.com/api/v4" }],
  ["codeberg.org", { types: ["forgejo", "gitea"], root: "https://codeberg.org/api/v1" }],
  ["gitea.com", { types: ["gitea"], root: "https://gitea.com/api/v1" }],
]);

/** Takes an address or a bare name. "" if it is neither. */
export function hostOf(address: string): string {
  const url = address.includes("://") ? address : `https://${address}`;
  return URL.canParse(url) ? new URL(url).hostname : "";
}

/** Where a server of this type has its API. */
export const apiPathOf = (type: string): string => `api/v${{ github: 3, gitlab: 4 }[type] ?? 1}`;

/** Where the repositories of this API are, with no slash at the end. */
export function siteOf(apiRoot: string): string {
  return apiRoot.replace(/^https:\/\/api\.(github\.com|[\w-]+\.ghe\.com)$/i, "https://$1").replace(/\/api\/v\d$/, "");
}

export function isRepository(path: string): boolean {
  return /^(?:[\w.-]+\/)+[\w.-]+$/.test(path) && !/(?:^|\/)\.\.?(?:\/|$)/.test(path);
}

/** The path of the repository on `site` that a git remote names. An SSH alias could be any host, so it counts. */
export function repositoryOn(site: string, remote: string): string | undefined {
  const [ours, address] = [new URL(`${site}/`), remote.trim().replace(/(?:\.git)?\/*$/, "")];
  let path = "";
  if (/^https?:/i.test(address) && URL.canParse(address)) {
    const { host, pathname } = new URL(address);
    if (host.replace(/^www\./, "") === ours.host.replace(/^www\./, "") && pathname.startsWith(ours.pathname))
      path = pathname.slice(ours.pathname.length);
  } else {
    // SSH has a port of its own, and no sub-path.
    const [, rest = ""] =
      /^(?:git\+)?ssh:\/\/[^/]+\/(.+)$/i.exec(address) ?? /^[^/:]{2,}:(?!\/\/)\/?(.+)$/.exec(address) ?? [];
    const hostIn = (url: string): string | undefined => repositoryKey(url)?.split("/")[0];
    if (["*", hostIn(`${site}/a`)].includes(hostIn(address))) path = rest;
  }
  return isRepository(path) ? path : undefined;
}

/** Why a thread on `host` cannot be answered through this API: a public service would get another forge's token. */
export function whyWrongApi(host: string, apiRoot: string = GITHUB_API): string | undefined {
  const [served] = [...PUBLIC_APIS].find(([, { root }]) => hostOf(root) === hostOf(apiRoot)) ?? [];
  if (!served || served === host) return undefined;
  return `A mention came from ${host || "an unknown forge"}, so its reply and the token are not sent to ${hostOf(apiRoot)}. Set "apiRoot" to that forge's API. On GitHub Enterprise Server it ends in /api/v3.`;
}

/** A GitHub other than github.com that the user's tools are set to, and that their tokens may therefore be for. */
export function otherGitHubIn({ GH_HOST, GITHUB_SERVER_URL, GITHUB_API_URL }: NodeJS.ProcessEnv): string | undefined {
  return [GH_HOST, GITHUB_SERVER_URL, GITHUB_API_URL]
    .map((address) => hostOf(address?.trim() ?? ""))
    .find((host) => !["", "github.com", "api.github.com"].includes(host));
}
