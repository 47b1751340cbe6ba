import { API } from "@discordjs/core";
import { DiscordAPIError, REST } from "@discordjs/rest";
import { describeNetworkError, dispatcher } from "../../base/fetch.ts";
import { MINUTE } from "../../base/index.ts";
import { type Place, SourceError } from "../source.ts";
import { type Channel, channelSchema } from "./payloads.ts";

const THREAD_TYPES = [10, 11, 12];
/** No reason given; a channel's or a server's write limit; sending suspended; blocked by Cloudflare; overloaded. */
const PASSING_CODES = [0, 20028, 20029, 40004, 40333, 130000];
export const BAD_TOKEN = "Discord rejects the bot token. Reset it in the Developer Portal. The hub reads it from .env.";

/** Discord's REST API, and the translation between its channels and our places. */
export class Discord {
  readonly rest: REST;
  readonly api: API;
  readonly #directChannels = new Map<string, string>();
  readonly #channels = new Map<string, Promise<Channel>>();

  constructor(token: string, apiRoot = "https://discord.com/api") {
    // The library waits out rate limits. Retrying faults is the hub's job.
    const options = { api: apiRoot.replace(/\/v\d+$/, ""), retries: 0, timeout: MINUTE, agent: dispatcher };
    this.rest = new REST(options).setToken(token);
    // The library would forget the token at any 401, even a proxy's.
    this.rest.setToken = () => this.rest;
    this.api = new API(this.rest);
  }

  async channelOf({ kind, id, thread }: Place): Promise<string> {
    if (kind === "group") return thread ?? id;
    const channel = this.#directChannels.get(id) ?? (await this.api.users.createDM(id)).id;
    this.#directChannels.set(id, channel);
    return channel;
  }

  /** A thread has its parent's access. */
  async placeOf(channelId: string, authorId: string, inGuild: boolean): Promise<Place> {
    if (!inGuild) {
      this.#directChannels.set(authorId, channelId);
      return { kind: "person", id: authorId };
    }
    const { type = 0, parent_id: parent } = (await this.channel(channelId)) ?? {};
    return parent && THREAD_TYPES.includes(type)
      ? { kind: "group", id: parent, thread: channelId }
      : { kind: "group", id: channelId };
  }

  /** Undefined if the bot may not see it. Only an answer is remembered, since the bot may be let in later. */
  async channel(id: string): Promise<Channel | undefined> {
    const asked = this.#channels.get(id) ?? this.api.channels.get(id).then((found) => channelSchema.parse(found));
    this.#channels.set(id, asked);
    return asked.catch((error: unknown) => {
      this.#channels.delete(id);
      return unlessRefused(error);
    });
  }
}

/** Whether the request itself is refused. A proxy's refusal has none of Discord's codes, and may pass. */
function isFinal(error: unknown): error is DiscordAPIError {
  if (!(error instanceof DiscordAPIError) || error.status === 401) return false;
  return error.status === 413 || (typeof error.code === "number" && !PASSING_CODES.includes(error.code));
}

/** For a channel that is gone or closed to us, which must not stop the others. */
export function unlessRefused(error: unknown): undefined {
  if (isFinal(error)) return undefined;
  throw error;
}

export function explain(error: unknown): never {
  if (error instanceof SourceError) throw error;
  if (isFinal(error)) throw new SourceError(`Discord refused: ${error.message} (${error.code}).`, "give-up");
  if (!(error instanceof DiscordAPIError)) throw new Error(`Discord: ${describeNetworkError(error)}`);
  if (error.status === 401) throw new SourceError(BAD_TOKEN, 5 * MINUTE);
  throw new Error(`Discord, or a proxy in front of it, answered ${error.status}: ${error.message}`);
}
