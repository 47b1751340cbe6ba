/** Which forge a token is for. An address in a payload can keep a token from being sent, but never says where it goes. */

export const GITHUB_API = "https://api.github.com";

/** The hosts of public services' APIs, and of their repositories. A server of one's own may go by any two names. */
const PUBLIC_FORGES = new Map([
  ["api.github.com", "github.com"],
  ["gitlab.com", "gitlab.com"],
  ["codeberg.org", "codeberg.org"],
  ["gitea.com", "gitea.com"],
]);

/** Takes an address or a bare name. "" if it is neither. */
export function hostOf(address: string): string {
  const url = address.includes("://") ? address : `https://${address}`;
  return URL.canParse(url) ? new URL(url).hostname : "";
}

/** Why a thread on `host` cannot be answered through this API: a public service would get another forge's token. */
export function whyWrongApi(host: string, apiRoot: string = GITHUB_API): string | undefined {
  const served = PUBLIC_FORGES.get(hostOf(apiRoot));
  if (!served || served === host) return undefined;
  return `A mention came from ${host || "an unknown forge"}, so its reply and the token are not sent to ${hostOf(apiRoot)}. Set "apiRoot" to that forge's API. On GitHub Enterprise Server it ends in /api/v3.`;
}

/** A GitHub other than github.com that the user's tools are set to, and that their tokens may therefore be for. */
export function otherGitHubIn({ GH_HOST, GITHUB_SERVER_URL, GITHUB_API_URL }: NodeJS.ProcessEnv): string | undefined {
  return [GH_HOST, GITHUB_SERVER_URL, GITHUB_API_URL]
    .map((address) => hostOf(address?.trim() ?? ""))
    .find((host) => !["", "github.com", "api.github.com"].includes(host));
}
