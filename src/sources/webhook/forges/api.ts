import type { Response } from "undici";
import { deadline } from "../../../base/time.ts";
import { HOUR, MINUTE, SECOND } from "../../../base/units.ts";
import { describeNetworkError, dispatcher, fetch } from "../../fetch.ts";
import { SourceError } from "../../source.ts";
import type { WebhookOptions } from "../options.ts";
import { GITHUB_API } from "./hosts.ts";

const NAMES: Record<string, string> = { github: "GitHub", gitea: "Gitea", forgejo: "Forgejo", gitlab: "GitLab" };

interface Call {
  token: string | undefined;
  signal: AbortSignal;
  /** Makes it a POST. */
  json?: object;
  etag?: string;
  /** What the owner should check when the forge says no, and what the hub should do then. */
  ifRefused: { advice: string; next: SourceError["next"] };
}

/**
 * Calls a forge's REST API, and resolves with a success or a 304. The token goes only to `apiRoot`: callers build the
 * path themselves, never from a link in a payload or an answer, and a redirect is followed only within the API.
 */
export async function callForge(options: WebhookOptions, path: string, call: Call, redirects = 0): Promise<Response> {
  const { type, apiRoot = GITHUB_API } = options;
  const { token, json, etag, ifRefused } = call;
  const name = NAMES[type];
  const response = await fetch(apiRoot + path, {
    dispatcher,
    method: json ? "POST" : "GET",
    body: json && JSON.stringify(json),
    redirect: "manual",
    signal: deadline(30 * SECOND, call.signal),
    headers: {
      accept: type === "github" ? "application/vnd.github+json" : "application/json",
      "user-agent": "switchboard-channel",
      ...(json && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...(etag && { "if-none-match": etag }),
    },
  }).catch((error: unknown) => {
    throw new Error(`${name} cannot be reached: ${describeNetworkError(error)}.`);
  });
  const { status, ok } = response;
  if (!ok) await response.body?.cancel();
  if (ok || status === 304) return response;

  const header = (key: string): string => response.headers.get(key) ?? "";
  // A repository that has been renamed answers so.
  const moved = status < 400 && header("location") ? new URL(header("location"), apiRoot + path).href : "";
  if (moved.startsWith(`${apiRoot}/`) && redirects < 3)
    return callForge(options, moved.slice(apiRoot.length), call, redirects + 1);
  if (status === 429 || (status === 403 && (header("retry-after") || header("x-ratelimit-remaining") === "0"))) {
    const waitMs = Number(header("retry-after")) * SECOND || Number(header("x-ratelimit-reset")) * SECOND - Date.now();
    throw new SourceError(
      `${name}'s rate limit is used up. This resumes by itself${token ? "" : "; a token raises the limit"}.`,
      Math.min(waitMs > 0 ? waitMs : MINUTE, HOUR) + SECOND,
    );
  }
  if (status >= 500) throw new Error(`${name} answered ${status}.`);
  const advice = moved ? 'It redirects outside "apiRoot", where the token may not go. Correct that.' : ifRefused.advice;
  throw new SourceError(`${name} answered ${status}. ${advice}`, ifRefused.next);
}
