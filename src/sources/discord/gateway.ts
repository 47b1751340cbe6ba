import { setTimeout as delay } from "node:timers/promises";
import { GatewayIntentBits, MessageFlags } from "@discordjs/core";
import { type SessionInfo, WebSocketManager, WebSocketShardEvents } from "@discordjs/ws";
import { HOUR, SECOND } from "../../base/units.ts";
import type { Connection } from "../connection.ts";
import { Cursors, compareIds } from "../cursors.ts";
import { type Place, type SourceContext, SourceError } from "../source.ts";
import { BAD_TOKEN, type Discord, unlessRefused } from "./api.ts";
import { type Message, messageSchema, pressSchema, toIncoming } from "./messages.ts";

const INTENTS =
  GatewayIntentBits.Guilds |
  GatewayIntentBits.GuildMessages |
  GatewayIntentBits.DirectMessages |
  GatewayIntentBits.MessageContent;
const DISCORD_EPOCH = 1420070400000;
const PAGE = 100;
/** Discord resets the token of a bot that uses up its 1,000 daily identifies. */
const SPARE_IDENTIFIES = 50;

const FATAL: Record<number, string> = {
  4004: BAD_TOKEN,
  4010: "Discord refused the shard.",
  4011: "This bot is in too many servers for one connection.",
  4012: "Discord no longer serves this API version. Upgrade Switchboard.",
  4013: "Discord refused the intents. Upgrade Switchboard.",
  4014: "Turn on the Message Content intent on the Bot page of the Developer Portal.",
};

/** Receives from Discord: live, by resuming, and by asking for what a resume cannot replay. */
export class Gateway {
  readonly #cursors: Cursors;
  #session: SessionInfo | null = null;
  #identifiedAt: number[] = [];

  constructor(
    private readonly discord: Discord,
    private readonly token: string,
    private readonly context: SourceContext,
  ) {
    this.#cursors = new Cursors(context, String(BigInt(Date.now() - DISCORD_EPOCH) << 22n));
  }

  async connect(connection: Connection, signal: AbortSignal): Promise<void> {
    const me = await this.discord.api.users.getCurrent();
    const manager = new WebSocketManager({
      token: this.token,
      intents: INTENTS,
      rest: this.discord.rest,
      shardCount: 1,
      // The library reconnects twice a second, for ever. It asks this first, and once we have taken over it gets no answer.
      retrieveSessionInfo: () => (connection.isOver ? new Promise(() => {}) : this.#session),
      updateSessionInfo: (_shard, session) => {
        this.#session = session;
      },
    });
    if (!this.#session) await this.#guardIdentify(manager, signal);

    manager.on(WebSocketShardEvents.Closed, (code) => {
      const fatal = FATAL[code];
      connection.end(
        fatal && new SourceError(`${fatal} (close code ${code}) Then run: switchboard restart`, "give-up"),
      );
    });
    manager.on(WebSocketShardEvents.Error, (error) => connection.end(error));
    manager.on(WebSocketShardEvents.SocketError, (error) => connection.end(error));
    let isUp = (): void => {};
    const up = new Promise<void>((resolve) => {
      isUp = resolve;
    });
    manager.on(WebSocketShardEvents.Dispatch, ({ t: type, d: data }) => {
      if (type === "READY" || type === "RESUMED") isUp();
      if (type === "INTERACTION_CREATE") void this.#press(data);
      if (type === "MESSAGE_CREATE" || type === "MESSAGE_UPDATE")
        connection.inOrder(() => this.#live(data, me.id, type === "MESSAGE_UPDATE"));
    });
    // First in line, so that what a resume replays cannot move the cursors past something older.
    connection.inOrder(async () => {
      await Promise.race([up, connection.ended]);
      if (connection.isOver) return;
      await this.#backfill(me.id);
      if (!connection.isOver) this.context.connected(me.username);
    });
    manager.connect().catch((error: unknown) => connection.end(error));
    try {
      await connection.ended;
    } finally {
      // After the library's own handling of the close, which decides whether the session can be resumed.
      await delay(0);
      const session = this.#session;
      await Promise.race([manager.destroy({ code: 4200 }), delay(SECOND)]);
      this.#session = session;
    }
  }

  async #guardIdentify(manager: WebSocketManager, signal: AbortSignal): Promise<void> {
    const { remaining, reset_after } = (await manager.fetchGatewayInformation()).session_start_limit;
    if (remaining <= SPARE_IDENTIFIES) {
      throw new SourceError(
        `Only ${remaining} of this bot's daily logins are left, so it waits for them to reset. Is another program using the token?`,
        reset_after + SECOND,
      );
    }
    this.#identifiedAt = this.#identifiedAt.filter((at) => Date.now() - at < HOUR);
    await delay(this.#identifiedAt.length ** 2 * SECOND, undefined, { signal });
    this.#identifiedAt.push(Date.now());
  }

  async #live(data: unknown, botId: string, isEdit: boolean): Promise<void> {
    const { data: message } = messageSchema.safeParse(data);
    // Discord also sends an update when it adds a link's preview.
    if (!message || message.author.id === botId || (isEdit && !message.edited_timestamp)) return;
    await this.#store(
      message,
      await this.discord.placeOf(message.channel_id, message.author.id, message.guild_id !== undefined),
      botId,
      isEdit,
    );
  }

  async #store(message: Message, place: Place, botId: string, isEdit: boolean): Promise<void> {
    const incoming = toIncoming(message, place, botId, isEdit);
    if (incoming) await this.context.accept(incoming);
    if (!isEdit) await this.#cursors.advance(place, message.id);
  }

  async #backfill(botId: string): Promise<void> {
    const missed: { message: Message; place: Place }[] = [];
    for (const { place, after: start } of await this.#cursors.unread()) {
      const channel = await this.discord.channelOf(place).catch(unlessRefused);
      for (let after: string | undefined = start; channel && after; ) {
        const page: { id: string }[] =
          (await this.discord.api.channels.getMessages(channel, { after, limit: PAGE }).catch(unlessRefused)) ?? [];
        missed.push(
          ...page.flatMap((each) => messageSchema.safeParse(each).data ?? []).map((message) => ({ message, place })),
        );
        after =
          page.length === PAGE
            ? page
                .map(({ id }) => id)
                .sort(compareIds)
                .at(-1)
            : undefined;
      }
    }
    for (const { message, place } of missed.sort((a, b) => compareIds(a.message.id, b.message.id)))
      await this.#store(message, place, botId, false);
  }

  /** Acknowledged at once and out of turn, as Discord allows three seconds. */
  async #press(data: unknown): Promise<void> {
    const { data: press } = pressSchema.safeParse(data);
    const user = press?.user ?? press?.member?.user;
    if (!press || !user) return;
    const { interactions } = this.discord.api;
    const acknowledged = interactions.deferMessageUpdate(press.id, press.token).then(
      () => true,
      () => false,
    );
    const content = await this.context.press(user.id, press.data.custom_id);
    const answer = { content, flags: MessageFlags.Ephemeral, allowed_mentions: { parse: [] } };
    // If this fails, the prompt itself still shows the outcome.
    if (await acknowledged) await interactions.followUp(press.application_id, press.token, answer).catch(() => {});
  }
}
