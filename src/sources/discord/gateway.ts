import { setTimeout as delay } from "node:timers/promises";
import { GatewayIntentBits, MessageFlags, MessageType } from "@discordjs/core";
import { type SessionInfo, WebSocketManager, WebSocketShardEvents } from "@discordjs/ws";
import { HOUR, SECOND, succeeds } from "../../base/index.ts";
import { type Connect, neverGiveUp } from "../connection.ts";
import { Cursors } from "../cursors.ts";
import { type Arriving, Receiver } from "../receiver.ts";
import { type SourceContext, SourceError } from "../source.ts";
import { BAD_TOKEN, type Discord, explain } from "./api.ts";
import { discordHistory } from "./history.ts";
import { Messages } from "./messages.ts";
import { idAt, type Message, messageSchema, pressSchema } from "./payloads.ts";

const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;
const INTENTS = Guilds | GuildMessages | DirectMessages | MessageContent;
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
export function discordGateway(discord: Discord, token: string, context: SourceContext): Connect {
  const cursors = new Cursors(context, idAt(Date.now()));
  const messages = new Messages(discord, context);
  let session: SessionInfo | null = null;
  let identifiedAt: number[] = [];

  const guardIdentify = async (manager: WebSocketManager, signal: AbortSignal): Promise<void> => {
    const information = await manager.fetchGatewayInformation().catch(explain).catch(neverGiveUp);
    const { remaining, reset_after } = information.session_start_limit;
    const waiting = `Only ${remaining} of this bot's daily logins are left, so it waits for them to reset.`;
    if (remaining <= SPARE_IDENTIFIES)
      throw new SourceError(`${waiting} Is another program using the token?`, reset_after + SECOND);
    identifiedAt = identifiedAt.filter((at) => Date.now() - at < HOUR);
    await delay(identifiedAt.length ** 2 * SECOND, undefined, { signal });
    identifiedAt.push(Date.now());
  };

  return async (connection) => {
    const me = await discord.api.users.getCurrent().catch(explain).catch(neverGiveUp);
    messages.botId = me.id;
    const history = discordHistory(discord, messages, connection.signal);
    const receiver = new Receiver(context, connection, cursors, history);
    const manager = new WebSocketManager({
      token,
      intents: INTENTS,
      rest: discord.rest,
      shardCount: 1,
      // The library would reconnect twice a second, for ever. It asks for the session first, so we stop it by never
      // answering once the connection is over.
      retrieveSessionInfo: () => (connection.isOver ? new Promise(() => {}) : session),
      updateSessionInfo: (_shard, latest) => {
        session = latest;
      },
    });
    if (!session) await guardIdentify(manager, connection.signal);

    manager.on(WebSocketShardEvents.Closed, (code) => {
      const fatal = FATAL[code] && `${FATAL[code]} (close code ${code}) Then run: switchboard restart`;
      connection.end(fatal && new SourceError(fatal, "give-up"));
    });
    manager.on(WebSocketShardEvents.Error, (error) => connection.end(error));
    manager.on(WebSocketShardEvents.SocketError, (error) => connection.end(error));
    manager.on(WebSocketShardEvents.Dispatch, ({ t: type, d: data }) => {
      messages.observe(type, data);
      if (type === "READY" || type === "RESUMED")
        receiver.catchUp(me.username).catch((error: unknown) => connection.end(error));
      if (type === "INTERACTION_CREATE") void reportPress(discord, context, data);
      if (type === "MESSAGE_CREATE" || type === "MESSAGE_UPDATE")
        receiver.live(toLive(discord, messages, data, type === "MESSAGE_UPDATE"));
    });
    manager.connect().catch((error: unknown) => connection.end(error));
    try {
      await connection.ended();
    } finally {
      // The library handles the close first, and decides there whether the session can be resumed.
      await delay(0);
      const resumable = session;
      await Promise.race([manager.destroy({ code: 4200 }), delay(SECOND)]);
      session = resumable;
    }
  };
}

async function toLive(discord: Discord, messages: Messages, data: unknown, isUpdate: boolean): Arriving {
  const { data: message } = messageSchema.safeParse(data);
  if (!message || message.author.id === messages.botId) return undefined;
  const revision = isUpdate ? revisionOf(message) : undefined;
  if (isUpdate && !revision) return undefined;
  const place = await discord.placeOf(message.channel_id, message.author.id, message.guild_id !== undefined);
  return { place, id: isUpdate ? undefined : message.id, read: () => messages.read(message, place, revision) };
}

/** Acknowledged at once and out of turn, as Discord allows three seconds. */
async function reportPress(discord: Discord, context: SourceContext, data: unknown): Promise<void> {
  const { data: press } = pressSchema.safeParse(data);
  const user = press?.user ?? press?.member?.user;
  if (!press || !user) return;
  const { interactions } = discord.api;
  const acknowledged = succeeds(interactions.deferMessageUpdate(press.id, press.token));
  const content = await context.press(user.id, press.data.custom_id);
  const answer = { content, flags: MessageFlags.Ephemeral, allowed_mentions: { parse: [] } };
  // If this fails, the prompt itself still shows the outcome.
  if (await acknowledged) await interactions.followUp(press.application_id, press.token, answer).catch(() => {});
}

/** Undefined unless the sender changed the message. Discord also sends an update when it adds a link's preview. */
function revisionOf({ type, edited_timestamp }: Message): string | undefined {
  // An app may answer a command with an empty message, and filling that in is not marked as an edit.
  const isAnswer = type === MessageType.ChatInputCommand || type === MessageType.ContextMenuCommand;
  return edited_timestamp ?? (isAnswer ? "filled in" : undefined);
}
