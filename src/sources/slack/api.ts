import type { Logger, WebAPICallError, WebClientOptions } from "@slack/web-api";
import { ErrorCode, LogLevel, WebClient } from "@slack/web-api";
import { MINUTE, messageOf, SECOND } from "../../base/index.ts";
// Sends the SDK's requests through the proxy.
import "../../base/fetch.ts";
import { type Place, SourceError } from "../source.ts";

const BAD_TOKEN = /^(?:not_authed|invalid_auth|account_inactive|token_revoked|not_allowed_token_type|team_disabled)$/;
/** Refusals that say nothing about the request: Slack's own faults, a migration, or the network that we are on. */
const PASSING =
  /^(?:(?:internal|fatal)_error|service_unavailable|request_timeout|rate_?limited|accesslimited|org_login_required|team_added_to_org)$/;

const ignore = (): void => {};
/** The SDK would print to the hub's log unmasked. Its faults reach us as errors. */
export const SILENT: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  setLevel: ignore,
  setName: ignore,
  getLevel: () => LogLevel.ERROR,
};

/** Retrying is the hub's job. */
export function clientOptions(apiRoot = "https://slack.com/api"): WebClientOptions {
  return {
    slackApiUrl: `${apiRoot}/`,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: MINUTE,
    logger: SILENT,
  };
}

/** Slack's Web API, and the translation between its channels and our places. */
export class Slack {
  readonly web: WebClient;
  readonly #directChannels = new Map<string, string>();

  constructor(
    private readonly token: string,
    readonly apiRoot?: string,
  ) {
    this.web = new WebClient(token, clientOptions(apiRoot));
  }

  /** A client whose calls `signal` cancels. The SDK takes no signal for a single call. */
  until(signal: AbortSignal): WebClient {
    const options = clientOptions(this.apiRoot);
    return new WebClient(this.token, { ...options, requestInterceptor: (request) => ({ ...request, signal }) });
  }

  async channelOf({ kind, id }: Place): Promise<string> {
    if (kind === "group") return id;
    const channel =
      this.#directChannels.get(id) ?? (await this.web.conversations.open({ users: id })).channel?.id ?? id;
    this.#directChannels.set(id, channel);
    return channel;
  }
}

/** The `error` of an answer with `ok: false`. */
export function refusalOf(error: unknown): string | undefined {
  const failure = error as WebAPICallError | undefined;
  // The SDK puts an answer that is not JSON, such as a network's login page, in the same field.
  return failure?.code === ErrorCode.PlatformError ? /^\w+$/.exec(failure.data.error ?? "")?.[0] : undefined;
}

/** How long Slack asks us to wait, if the error is its rate limit. */
export function retryAfterMs(error: unknown): number | undefined {
  const failure = error as WebAPICallError | undefined;
  return failure?.code === ErrorCode.RateLimitedError ? failure.retryAfter * SECOND : undefined;
}

export function explain(error: unknown): never {
  if (error instanceof SourceError) throw error;
  const waitMs = retryAfterMs(error);
  if (waitMs !== undefined) throw new SourceError("Slack's rate limit was reached.", waitMs);
  const refusal = refusalOf(error);
  if (!refusal || PASSING.test(refusal)) throw new Error(`Slack: ${messageOf(error).slice(0, 200)}`);
  const prefixes = "The bot token starts with xoxb-, and the app token with xapp-.";
  if (BAD_TOKEN.test(refusal)) throw new SourceError(`Slack rejects a token (${refusal}). ${prefixes}`, 5 * MINUTE);
  const fix = refusal === "missing_scope" ? " Install the app again from our manifest." : "";
  throw new SourceError(`Slack refused: ${refusal}.${fix}`, "give-up");
}
