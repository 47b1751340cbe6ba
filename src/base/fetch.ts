import { getDefaultAutoSelectFamilyAttemptTimeout, setDefaultAutoSelectFamilyAttemptTimeout } from "node:net";
import { Agent, fetch, setGlobalDispatcher } from "undici";
import { codeOf, messageOf } from "./errors.ts";
import { connect, hasProxy, proxyNodeRequests } from "./proxy.ts";

// Node gives each of a host's addresses 250 ms to answer, and then drops it for the next. On a slow link with no IPv6,
// that drops the only one that works. The setting holds for every socket that this process opens.
setDefaultAutoSelectFamilyAttemptTimeout(Math.max(2500, getDefaultAutoSelectFamilyAttemptTimeout()));

/** Honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own clients ignore. */
export const dispatcher: Agent = new Agent({
  connect: (options, done) =>
    void connect(options).then(
      (socket) => done(null, socket),
      (error: Error) => done(error, null),
    ),
});

// Loading this file also covers the libraries and adapters that make their own requests.
if (hasProxy()) {
  setGlobalDispatcher(dispatcher);
  proxyNodeRequests();
}

export { fetch };

/** fetch says only "fetch failed", and keeps the reason in `cause`. */
export function describeNetworkError(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  return messageOf(cause) || (codeOf(cause) ?? "network error");
}

/** Downloads a file. Its errors leave out the address, which may hold a token. */
export async function fetchBytes(
  url: string,
  timeoutMs: number,
  headers: Record<string, string> = {},
): Promise<Uint8Array> {
  try {
    const response = await fetch(url, { dispatcher, headers, signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return new Uint8Array(await response.arrayBuffer());
    await response.body?.cancel();
    throw new Error(`the server answered ${response.status}`);
  } catch (error) {
    throw new Error(`The download failed: ${describeNetworkError(error)}.`);
  }
}
