import { EnvHttpProxyAgent } from "undici";
import { codeOf, messageOf } from "../base/errors.ts";

/** Honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node 20's own fetch ignores. */
export const dispatcher: EnvHttpProxyAgent = new EnvHttpProxyAgent();

export { fetch } from "undici";

/** fetch says only "fetch failed", and keeps the reason in `cause`. */
export function describeNetworkError(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  return messageOf(cause) || (codeOf(cause) ?? "network error");
}
