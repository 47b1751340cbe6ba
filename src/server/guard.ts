import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { Refusal } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { ANONYMOUS } from "../hub/access/chat-id.ts";
import type { Person } from "../hub/access/people.ts";
import type { Hub } from "../hub/hub.ts";
import { assignConnection } from "./connections.ts";

const MIN_PUBLIC_TOKEN = 16;
const PROXY_HEADERS = [
  "forwarded",
  "via",
  "x-forwarded-for",
  "x-forwarded-host",
  "x-forwarded-proto",
  "x-real-ip",
  "cf-connecting-ip",
];
const ONLY_ON_LOOPBACK = "only on a loopback listener, with no proxy in front and no http.publicHosts";

export function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|\[?::1\]?)$/i.test(host);
}

/** Keeps web pages out: other sites' requests, and names that were rebound to this address. */
export function refuseOtherSites(hub: Pick<Hub, "settings" | "audit">, { headers, socket }: IncomingMessage): void {
  try {
    checkHostAndOrigin(headers, hub.settings.config.http);
  } catch (error) {
    hub.audit.addStranger(
      `http from ${socket.remoteAddress}`,
      `Foreign Host or Origin: ${headers.origin ?? headers.host}`,
    );
    throw error;
  }
}

function checkHostAndOrigin(headers: IncomingHttpHeaders, { publicHosts }: Config["http"]): void {
  const { host = "", origin } = headers;
  const name = host.replace(/:\d+$/, "").toLowerCase();
  if (!isLoopback(name) && !publicHosts.includes(name)) {
    throw new Refusal(
      "forbidden",
      `The Host "${name}" is not ours. Use localhost, or add it to http.publicHosts in the config.`,
    );
  }
  const from = origin !== undefined && URL.canParse(origin) ? new URL(origin) : undefined;
  const foreign =
    origin === undefined
      ? /^(?:cross|same)-site$/.test(String(headers["sec-fetch-site"])) && headers["sec-fetch-dest"] !== "document"
      : from?.host !== host.toLowerCase() && !(from?.port === "" && publicHosts.includes(from.hostname));
  if (foreign)
    throw new Refusal(
      "forbidden",
      "Requests from another site's Origin are refused. Call the hub from a script or a server.",
    );
}

export function tokenOf({ authorization = "", "x-sender": sender }: IncomingHttpHeaders): string | undefined {
  return /^bearer +(\S+)$/i.exec(authorization)?.[1] ?? (sender || authorization || undefined)?.toString();
}

/** Why the hub can store nothing is told with its figures and paths, which are not for an account with a limit. */
export function refuseWithinLimit(account: Person | undefined, error: unknown): never {
  if (account?.sessions && error instanceof Refusal && error.kind === "unavailable")
    throw new Refusal("unavailable", "The hub cannot take a message now. Try again later, or tell its owner.");
  throw error;
}

export type AuthUses = Pick<Hub, "settings" | "audit" | "senders">;

/** The sender's name. A wrong token is never taken as anonymous. */
export function authenticate(hub: AuthUses, request: IncomingMessage): string {
  const sender = identify(hub, request);
  assignConnection(request.socket, sender);
  return sender;
}

function identify(hub: AuthUses, { headers, socket }: IncomingMessage): string {
  const { http } = hub.settings.config;
  const local =
    isLoopback(http.host) && http.publicHosts.length === 0 && !PROXY_HEADERS.some((name) => name in headers);
  const refuse = (reason: string): never => {
    hub.audit.addStranger(`http from ${socket.remoteAddress}`, reason);
    throw new Refusal("forbidden", reason);
  };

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
  return hub.senders.identify(token) ?? refuse("That token is not known. Make one with `switchboard sender add NAME`.");
}
