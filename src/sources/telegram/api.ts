import { Api, type ApiClientOptions, GrammyError, HttpError } from "grammy";
import type { RequestInit } from "undici";
import { describeNetworkError, dispatcher, fetch } from "../../base/fetch.ts";
import { deadline, MINUTE, SECOND } from "../../base/index.ts";
import { SourceError } from "../source.ts";

export const DEFAULT_API_ROOT = "https://api.telegram.org";

/** grammY's client, through the proxy if there is one. A call is cancelled at its deadline, or when `stop` fires. */
export function createApi(token: string, apiRoot: string, timeoutSeconds: number, stop?: AbortSignal): Api {
  const send = (url: string, { method, headers, body }: RequestInit): Promise<unknown> => {
    const { connection: _setByUndici, ...ours } = headers as Record<string, string>;
    const signal = deadline(timeoutSeconds * SECOND, stop);
    return fetch(url, { method, headers: ours, body, duplex: "half", dispatcher, signal });
  };
  return new Api(token, { apiRoot, timeoutSeconds, fetch: send as ApiClientOptions["fetch"] });
}

/** Says what went wrong, and what the hub should do about it. */
export function explain(error: unknown): never {
  if (error instanceof HttpError) throw new Error(`Telegram cannot be reached: ${describeNetworkError(error.error)}.`);
  if (!(error instanceof GrammyError)) throw error;
  const { error_code: code, description, parameters } = error;
  // A proxy or a network's login page answers like this. That may end, so the call is tried again.
  if (!code) throw new Error("What answers is not Telegram's Bot API. Check apiRoot, and any proxy.");
  if (code === 429) throw new SourceError("Telegram's rate limit was reached.", (parameters.retry_after ?? 5) * SECOND);
  if (code >= 500) throw new Error(`Telegram answered ${code}.`);
  const newToken = "Get the right one from @BotFather. The hub reads it from .env.";
  if (code === 401 || code === 404)
    throw new SourceError(`Telegram rejects the bot token (${code}). ${newToken}`, MINUTE);
  if (code === 409) {
    const cause = /webhook/i.test(description)
      ? "this bot has a webhook. Remove it with the Bot API's deleteWebhook, or use another bot."
      : "another program is polling with this token, such as Anthropic's Telegram plugin or a second hub. Stop it, or use another bot.";
    throw new SourceError(`Conflict (409): ${cause}`, 5 * SECOND);
  }
  if (/thread not found|TOPIC_DELETED|TOPIC_ID_INVALID/i.test(description))
    throw new SourceError("This Telegram topic has been deleted. Write to another topic or chat.", "give-up");
  if (/TOPIC_CLOSED/i.test(description))
    throw new SourceError("This Telegram topic is closed. Have an admin reopen it, or write to another.", "give-up");
  const isMarkupFault = code === 400 && /entit(?:y|ies)|wrong http url/i.test(description);
  throw new SourceError(`Telegram refused: ${description}.`, isMarkupFault ? "as-plain" : "give-up");
}
