import { MessageFlags, MessageType } from "@discordjs/core";
import * as z from "zod";
import { SECOND } from "../../base/index.ts";
import { hasAccess } from "../cursors.ts";
import { Lookup } from "../lookup.ts";
import { withoutAddress } from "../reading.ts";
import type { EarlierMessage, IncomingMessage, Place, SourceContext } from "../source.ts";
import { type Discord, unlessRefused } from "./api.ts";
import { asShown, attachmentsOf, bodiesOf, isNotice, wordsOf } from "./content.ts";
import { type Earlier, earlierSchema, type Message, type Roles, rolesSchema } from "./payloads.ts";

const WAIT_MS = 5 * SECOND;
/** Each channel's name costs a request. Further ones in a message stay as ids. */
const MAX_CHANNEL_NAMES = 5;

const guildEventSchema = z.object({ id: z.string().optional(), guild_id: z.string().optional(), roles: rolesSchema });

/** Turns Discord's messages into the hub's, and asks Discord for the names and thread roots that they refer to. */
export class Messages {
  botId = "";
  readonly #roles = new Lookup<Roles>(WAIT_MS);
  readonly #roots = new Lookup<EarlierMessage>(WAIT_MS);
  readonly #channelNames = new Lookup<string>(WAIT_MS);

  constructor(
    private readonly discord: Discord,
    private readonly context: SourceContext,
  ) {}

  /** Keeps what has been looked up in step with an event of the gateway. */
  observe(type: string, data: unknown): void {
    if (!/^(?:GUILD_(?:CREATE|ROLE_)|MESSAGE_(?:UPDATE|DELETE))/.test(type)) return;
    const { id = "", guild_id: guild = "", roles = [] } = guildEventSchema.safeParse(data).data ?? {};
    if (type === "GUILD_CREATE") this.#roles.set(id, roles);
    else if (type.startsWith("GUILD_ROLE_")) this.#roles.forget(guild);
    else this.#roots.forget(id);
  }

  /** Undefined for the bot's own messages. */
  async read(message: Message, place: Place, revision?: string): Promise<IncomingMessage | undefined> {
    const { botId } = this;
    const { id, author, channel_id: channel } = message;
    if (author.id === botId) return undefined;
    // A stranger must not be able to spend the bot's requests.
    const isOpen = hasAccess(this.context, place);
    const forwarded = message.message_snapshots.length > 0;
    const roles = isOpen && place.kind === "group" ? await this.#rolesIn(message) : [];
    // Discord gives each bot a role of the same name, and offers both when someone types that name.
    const ownRole = roles.find(({ tags }) => tags?.bot_id === botId)?.id;
    const mention = ownRole ? `<@!?${botId}>|<@&${ownRole}>` : `<@!?${botId}>`;
    const addressed = { ...message, content: withoutAddress(message.content, mention) };
    const [text, quote, threadRoot, forwardedFrom] = await Promise.all([
      isOpen ? this.#textOf(addressed, roles) : wordsOf(addressed),
      isOpen ? this.#quoteOf(message) : undefined,
      isOpen && place.thread && place.thread !== id ? this.#rootOf(place.id, place.thread) : undefined,
      isOpen && forwarded ? this.#originOf(message) : undefined,
    ]);
    return {
      id,
      sender: { id: author.id, name: author.username, isBot: author.bot },
      group: place.kind === "group" ? place.id : undefined,
      thread: place.thread,
      text,
      sentAt: Date.parse(message.edited_timestamp ?? message.timestamp ?? "") || undefined,
      // Neither @everyone nor any other role counts.
      mentioned:
        quote?.senderId === botId ||
        message.mentions.some((each) => each.id === botId) ||
        message.mention_roles.some((role) => role === ownRole),
      quote,
      threadRoot,
      revision,
      attachments: attachmentsOf(channel, message),
      forwarded,
      forwardedFrom,
      // An app that is still "thinking" fills its message in later.
      historyOnly: isNotice(message) || (message.flags & MessageFlags.Loading) !== 0,
    };
  }

  async #rolesIn({ mention_roles, guild_id, channel_id }: Message): Promise<Roles> {
    if (mention_roles.length === 0) return [];
    // A message from history does not name its server.
    const guild = guild_id ?? (await this.discord.channel(channel_id))?.guild_id;
    if (!guild) return [];
    const ask = async (): Promise<Roles> => rolesSchema.parse(await this.discord.api.guilds.getRoles(guild));
    return (await this.#roles.get(guild, ask)) ?? [];
  }

  #channelName(id: string): Promise<string | undefined> {
    return this.#channelNames.get(id, async () => (await this.discord.channel(id))?.name);
  }

  async #textOf(message: Earlier, roles: Roles = []): Promise<string> {
    const words = wordsOf(message);
    const channels = [...new Set(words.match(/(?<=<#)\d+(?=>)/g))].slice(0, MAX_CHANNEL_NAMES);
    const names = new Map([
      ...bodiesOf(message).flatMap(({ mentions }) => mentions.map(({ id, username }) => [id, username] as const)),
      ...roles.map(({ id, name }) => [id, name] as const),
      ...(await Promise.all(channels.map(async (id) => [id, await this.#channelName(id)] as const))),
    ]);
    return asShown(words, names);
  }

  async #toEarlier(channel: string, message: Earlier): Promise<EarlierMessage> {
    const text = await this.#textOf(message);
    return { id: message.id, senderId: message.author?.id, text, attachments: attachmentsOf(channel, message) };
  }

  /** Discord leaves out a quoted message that was deleted or slow to load. The hub may still have it. */
  async #quoteOf(message: Message): Promise<EarlierMessage | undefined> {
    const { referenced_message: quoted, message_reference: reference } = message;
    if (quoted) return this.#toEarlier(reference?.channel_id ?? message.channel_id, quoted);
    return message.type === MessageType.Reply && reference?.message_id ? { id: reference.message_id } : undefined;
  }

  /** A thread has the id of its first message, which is in the parent channel, or in a forum in the thread itself. */
  #rootOf(parent: string, thread: string): Promise<EarlierMessage | undefined> {
    return this.#roots.get(thread, async () => {
      for (const channel of [parent, thread]) {
        const found = await this.discord.api.channels.getMessage(channel, thread).catch(unlessRefused);
        const { data: root } = earlierSchema.safeParse(found);
        if (root) return this.#toEarlier(channel, root);
      }
      return undefined;
    });
  }

  /** Discord tells where a forward is from, and never who wrote it. */
  async #originOf({ message_reference: origin }: Message): Promise<string> {
    if (!origin?.channel_id) return "another chat";
    const name = await this.#channelName(origin.channel_id);
    return name ? `#${name}` : origin.guild_id ? `channel ${origin.channel_id}` : "a direct chat";
  }
}
