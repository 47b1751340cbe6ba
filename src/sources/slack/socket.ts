import { isDeepStrictEqual } from "node:util";
import { SocketModeClient } from "@slack/socket-mode";
import { SECOND, within } from "../../base/index.ts";
import { escapeHtml } from "../../text/formatter.ts";
import type { Connect } from "../connection.ts";
import { Cursors } from "../cursors.ts";
import { type Arriving, Receiver } from "../receiver.ts";
import type { SourceContext } from "../source.ts";
import { clientOptions, SILENT, type Slack } from "./api.ts";
import { contentOf } from "./content.ts";
import { slackHistory } from "./history.ts";
import { Messages, placeOf, senderOf, threadOf } from "./messages.ts";
import { commandSchema, eventSchema, type MessageEvent, pressSchema } from "./payloads.ts";

interface Envelope {
  type: string;
  body: { event?: unknown };
  ack(): Promise<void>;
}

/** Receives from Slack: live over Socket Mode, and from history for what came while no socket was open. */
export function slackSocket(slack: Slack, appToken: string, context: SourceContext): Connect {
  const cursors = new Cursors(context, (Date.now() / SECOND).toFixed(6));
  const messages = new Messages(slack, context);
  return async (connection) => {
    const me = await slack.web.auth.test();
    messages.me = me;
    const receiver = new Receiver(context, connection, cursors, slackHistory(slack, messages, connection.signal));
    const client = new SocketModeClient({
      appToken,
      autoReconnectEnabled: false,
      logger: SILENT,
      clientOptions: clientOptions(slack.apiRoot),
    });
    client.on("disconnected", () => connection.end());
    client.on("slack_event", ({ type, body, ack }: Envelope) => {
      // An envelope is acknowledged only once it is stored. If the socket has gone by then, Slack sends it again.
      const confirm = (): Promise<void> => ack().catch(() => {});
      if (type === "interactive") void reportPress(slack, context, body).then(confirm);
      else if (type === "slash_commands") connection.inOrder(() => acceptCommand(context, body).then(confirm));
      else receiver.live(toLive(messages, body.event), confirm);
    });
    within(30 * SECOND, client.start())
      .then(() => receiver.catchUp(`@${me.user} in ${me.team}`))
      .catch((error: unknown) => connection.end(error ?? new Error("The socket closed at once.")));
    try {
      await connection.ended();
    } finally {
      // The socket may still be opening.
      client.on("connected", () => void client.disconnect());
      void client.disconnect();
    }
  };
}

/** A mention comes twice, with the same `ts`, and the hub keeps one. */
async function toLive(messages: Messages, data: unknown): Arriving {
  const { data: event } = eventSchema.safeParse(data);
  if (!event || event.subtype === "message_deleted") return undefined;
  const { channel, message = event } = event;
  messages.remember(channel, message);
  const revision = revisionOf(event);
  if (event.message && !revision) return undefined;
  return {
    place: placeOf(channel, senderOf(message) ?? "", threadOf(message)),
    id: revision ? undefined : message.ts,
    read: () => messages.read(channel, message, revision),
  };
}

/** Slack keeps "/status" for itself, so ours are "/switchboard status". */
async function acceptCommand(context: SourceContext, body: unknown): Promise<void> {
  const { data } = commandSchema.safeParse(body);
  if (!data) return;
  const { kind, id } = placeOf(data.channel_id, data.user_id);
  const [group, text] = [kind === "group" ? id : undefined, `/${data.text.trim() || "help"}`];
  await context.accept({ id: data.trigger_id, sender: { id: data.user_id }, group, text });
}

async function reportPress(slack: Slack, context: SourceContext, body: unknown): Promise<void> {
  const { data } = pressSchema.safeParse(body);
  if (!data) return;
  const text = await context.press(data.user.id, data.actions[0].value);
  // If this fails, the prompt itself still shows the outcome.
  const answer = data.channel && { channel: data.channel.id, user: data.user.id, text: escapeHtml(text) };
  if (answer) slack.web.chat.postEphemeral(answer).catch(() => {});
}

/** Undefined unless the sender changed the message. Slack also reports a change when it adds a preview or a reply. */
function revisionOf({ subtype, ts, message, previous_message: before }: MessageEvent): string | undefined {
  if (subtype !== "message_changed" || !message) return undefined;
  if (before && isDeepStrictEqual(contentOf(before), contentOf(message))) return undefined;
  // An app's update is not always marked as an edit.
  return message.bot_id && before ? ts : message.edited?.ts;
}
