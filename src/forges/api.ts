import type { Response } from "undici";
import * as z from "zod";
import { deadline, HOUR, jsonOrText, MINUTE, maskKnown, raise, SECOND, valueAt } from "../base/index.ts";
import { GITHUB_API } from "./hosts.ts";

const NAMES: Record<string, string> = { github: "GitHub", gitea: "Gitea", forgejo: "Forgejo", gitlab: "GitLab" };
const OUTAGE_MS = 10 * SECOND;
const MAX_PAGES = 20;

export const id = z.number().transform(String);
export const withId = z.object({ id });

/** Where a forge is, and what lets the hub in. */
export interface ForgeAccess {
  /** "github", "gitlab", "gitea" or "forgejo". */
  type: string;
  /** Left out only for github.com. */
  apiRoot?: string;
  token?: string;
  /** Cancels every call. */
  signal?: AbortSignal;
}

/** Its message names the cause and the next step. */
export class ForgeError extends Error {
  constructor(
    message: string,
    /** Set if the same call may work after so long, as after a limit, an outage or a new token. */
    readonly retryMs?: number,
    /** The HTTP status, if the forge answered. */
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface Call {
  /** What the owner should check when the forge says no. */
  advice: string;
  /** Makes it a POST, unless `method` says otherwise. */
  json?: object;
  method?: string;
  etag?: string;
  /** A redirect is followed to anywhere, without the token. */
  isDownload?: boolean;
}

/**
 * A forge's REST API. The token goes only to `apiRoot`: callers build the path themselves, never from a link in a
 * payload or an answer, and it follows a redirect only within the API.
 */
export class ForgeApi {
  readonly root: string;
  readonly name: string;

  constructor(private readonly access: ForgeAccess) {
    this.root = (access.apiRoot ?? GITHUB_API).replace(/\/+$/, "");
    this.name = NAMES[access.type] ?? access.type;
  }

  /** Resolves with a success or a 304. */
  async call(path: string, call: Call): Promise<Response> {
    const { type, token } = this.access;
    let url = this.root + path;
    for (let redirects = 0; ; redirects++) {
      const headers = {
        accept: type === "github" ? "application/vnd.github+json" : "application/json",
        ...(call.json && { "content-type": "application/json" }),
        ...(token && url.startsWith(`${this.root}/`) && { authorization: `Bearer ${token}` }),
        ...(call.etag && { "if-none-match": call.etag }),
      };
      const response = await this.fetch(url, headers, call);
      if (response.ok || response.status === 304) return response;
      const said = await response.text().catch(() => "");
      // A repository that has been renamed answers so.
      const location = response.status < 400 && response.headers.get("location");
      if (!location || !URL.canParse(location, url) || redirects === 3) throw this.#errorOf(response, said, call);
      url = new URL(location, url).href;
      if (!call.isDownload && !url.startsWith(`${this.root}/`))
        throw new ForgeError(`${this.name} redirects outside "apiRoot", where the token may not go. Correct that.`);
    }
  }

  async read<Value>(path: string, schema: z.ZodType<Value>, call: Call): Promise<Value> {
    return this.#parse(await this.call(path, call), schema);
  }

  /** Every page of a list. `schema` finds the items in one. */
  async list<Item>(path: string, schema: z.ZodType<Item[]>, call: Call): Promise<Item[]> {
    const size = ["github", "gitlab"].includes(this.access.type) ? "per_page=100" : "limit=50";
    const items: Item[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const response = await this.call(`${path}${path.includes("?") ? "&" : "?"}${size}&page=${page}`, call);
      const added = await this.#parse(response, schema);
      items.push(...added);
      // Some of Gitea's lists give only a total.
      const isShort = added.length > 0 && items.length < Number(response.headers.get("x-total-count"));
      if (!isShort && !response.headers.get("link")?.includes('rel="next"')) break;
    }
    return items;
  }

  /** One request, with only these headers. */
  async fetch(url: string, headers?: Record<string, string>, { json, method }: Partial<Call> = {}): Promise<Response> {
    const { describeNetworkError, dispatcher, fetch } = await import("../base/fetch.ts");
    return fetch(url, {
      dispatcher,
      method: method ?? (json ? "POST" : "GET"),
      body: json && JSON.stringify(json),
      redirect: "manual",
      signal: deadline(30 * SECOND, this.access.signal),
      headers: { "user-agent": "switchboard-channel", ...headers },
    }).catch((error: unknown) => {
      throw new ForgeError(`${this.name} cannot be reached: ${describeNetworkError(error)}.`, OUTAGE_MS);
    });
  }

  async #parse<Value>(response: Response, schema: z.ZodType<Value>): Promise<Value> {
    const text = await response
      .text()
      .catch(() => raise(new ForgeError(`${this.name}'s answer broke off.`, OUTAGE_MS)));
    const { success, data } = schema.safeParse(jsonOrText(text));
    if (success) return data;
    const fix = 'Check that "apiRoot" is the address of its API.';
    throw new ForgeError(`The answer is not JSON as ${this.name} sends it. ${fix}`);
  }

  #errorOf({ status, headers }: Response, said: string, { advice }: Call): ForgeError {
    const { token } = this.access;
    const header = (key: string): string => headers.get(key) ?? "";
    const isUsedUp = header("x-ratelimit-remaining") === "0";
    // Only its words tell GitHub's secondary limit from a refusal.
    const isLimit = header("retry-after") || isUsedUp || /rate limit|abuse detection/i.test(said);
    if (status === 429 || (status === 403 && isLimit) || (status === 422 && said.includes("submitted too quickly"))) {
      const resetMs = isUsedUp ? Number(header("x-ratelimit-reset")) * SECOND - Date.now() : 0;
      const waitMs = Number(header("retry-after")) * SECOND || resetMs;
      const text = `${this.name}'s rate limit is used up. This resumes by itself${token ? "" : "; a token raises the limit"}.`;
      return new ForgeError(text, Math.min(waitMs > 0 ? waitMs : MINUTE, HOUR) + SECOND, status);
    }
    const answered = `${this.name} answered ${status}.`;
    if (status >= 500) return new ForgeError(answered, OUTAGE_MS, status);
    if (status === 401 && token)
      return new ForgeError(`${answered} The token is wrong or has expired. Put a new one in .env.`, MINUTE, status);
    const body = jsonOrText(said);
    const reason = valueAt(body, "message") ? JSON.stringify(valueAt(body, "errors") ?? valueAt(body, "message")) : "";
    const words = reason && ` It said: ${maskKnown(reason, [token ?? ""]).slice(0, 300)}`;
    return new ForgeError(`${answered} ${advice}${words}`, undefined, status);
  }
}

/** A call that needs the right to do `what`. */
export function may(what: string, json?: object): Call {
  return { advice: `Check "apiRoot", that the token may ${what}.`, json };
}

/** For `catch`: undefined if the forge refused with one of these statuses. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ForgeError && !error.retryMs && statuses.includes(error.status ?? 0))) throw error;
  };
}
