import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { forbidden, Refusal, unavailable } from "../base/index.ts";
import { ANONYMOUS, type Person } from "../hub/access/index.ts";
import type { Hub } from "../hub/hub.ts";
import { assignConnection } from "./connections.ts";

const MIN_PUBLIC_TOKEN = 16;
const PROXY_HEADERS = [
  ...["forwarded", "via", "x-real-ip", "cf-connecting-ip"],
  ...["x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"],
];
const ONLY_ON_LOOPBACK = "only on a loopback listener, with no proxy in front and no http.publicHosts";

const isLoopback = (host: string): boolean => /^(?:localhost|127(?:\.\d{1,3}){3}|\[?::1\]?)$/i.test(host);

/** Keeps web pages out: other sites' requests, and names that were rebound to this address. */
export function refuseOtherSites(hub: Hub, request: IncomingMessage): void {
  const { publicHosts } = hub.settings.config.http;
  const { host = "", origin } = request.headers;
  const refuse = (reason: string): never =>
    refuseStranger(hub, request, reason, `Foreign Host or Origin: ${origin ?? request.headers.host}`);

  const name = host.replace(/:\d+$/, "").toLowerCase();
  if (!isLoopback(name) && !publicHosts.includes(name))
    refuse(`The Host "${name}" is not ours. Use localhost, or add it to http.publicHosts in the config.`);
  if (isFromOtherSite(request.headers, publicHosts))
    refuse("Requests from another site's Origin are refused. Call the hub from a script or a server.");
}

function isFromOtherSite(headers: IncomingHttpHeaders, publicHosts: string[]): boolean {
  const { host = "", origin } = headers;
  if (origin === undefined)
    return /^(?:cross|same)-site$/.test(String(headers["sec-fetch-site"])) && headers["sec-fetch-dest"] !== "document";
  const from = URL.canParse(origin) ? new URL(origin) : undefined;
  return from?.host !== host.toLowerCase() && !(from?.port === "" && publicHosts.includes(from.hostname));
}

function refuseStranger({ audit }: Hub, { socket }: IncomingMessage, reason: string, audited = reason): never {
  audit.addStranger(`http from ${socket.remoteAddress}`, audited);
  throw forbidden(reason);
}

function tokenOf({ authorization = "", "x-sender": sender }: IncomingHttpHeaders): string | undefined {
  return /^bearer +(\S+)$/i.exec(authorization)?.[1] ?? (sender || authorization || undefined)?.toString();
}

/** Why the hub can store nothing is told with its figures and paths, which are not for an account with a limit. */
export function refuseWithinLimit(account: Person | undefined, error: unknown): never {
  if (account?.sessions && error instanceof Refusal && error.kind === "unavailable")
    throw unavailable("The hub cannot take a message now. Try again later, or tell its owner.");
  throw error;
}

/** The sender's name. A wrong token is never taken as anonymous. */
export function authenticate(hub: Hub, request: IncomingMessage): string {
  const sender = identify(hub, request);
  assignConnection(request.socket, sender);
  return sender;
}

function identify(hub: Hub, request: IncomingMessage): string {
  const { headers } = request;
  const { http } = hub.settings.config;
  const local =
    isLoopback(http.host) && http.publicHosts.length === 0 && !PROXY_HEADERS.some((name) => name in headers);
  const refuse = (reason: string): never => refuseStranger(hub, request, reason);

  const token = tokenOf(headers);
  if (token === undefined) {
    if (http.allowAnonymous) return local ? ANONYMOUS : refuse(`No token. allowAnonymous works ${ONLY_ON_LOOPBACK}.`);
    return refuse(
      "No token. Make one with `switchboard sender add NAME`, and send it in the X-Sender or Authorization header.",
    );
  }
  // Before the look-up, so that the answer does not show whether a short guess was right.
  if (!local && token.length < MIN_PUBLIC_TOKEN) {
    return refuse(
      `Tokens under ${MIN_PUBLIC_TOKEN} characters work ${ONLY_ON_LOOPBACK}. Make a long one with \`switchboard sender add NAME\`.`,
    );
  }
  return (
    hub.people.idWithToken(token) ?? refuse("That token is not known. Make one with `switchboard sender add NAME`.")
  );
}
