import { SECOND } from "../../base/index.ts";
import { hasAccess } from "../cursors.ts";
import { Lookup } from "../lookup.ts";
import { joined, lines, placeholder, withoutAddress } from "../reading.ts";
import type { EarlierMessage, IncomingMessage, Place, SourceContext } from "../source.ts";
import type { Slack } from "./api.ts";
import { asTyped, type Content, contentOf, mentionsIn } from "./content.ts";
import { type Message, messageSchema } from "./payloads.ts";

/** Subtypes in which Slack reports what someone did, such as joining a channel. They ask nothing of Claude. */
const NOTICE =
  /^(?:channel_|group_|bot_(?!message)|(?:un)?pinned_item|reminder_add|huddle_|sh_room_|joiner_|tabbed_|app_conversation_|assistant_app_thread|ekm_|tombstone)/;
/** It acts on the chat that it is typed in. After /new, words are a message. */
const COMMAND = /^\/(?!new\s+\S)\w+(?:\s|$)/i;
/** Each name costs a request. Further mentions in a message stay as ids. */
const MAX_NAMES = 20;

export const senderOf = ({ user, comment, bot_id }: Message): string | undefined => user ?? comment?.user ?? bot_id;
export const threadOf = ({ ts, thread_ts }: Message): string | undefined => (thread_ts === ts ? undefined : thread_ts);

export function placeOf(channel: string, user: string, thread?: string): Place {
  return channel.startsWith("D") ? { kind: "person", id: user, thread } : { kind: "group", id: channel, thread };
}

/** Turns Slack's messages into the hub's, and asks Slack for the names and thread roots that they refer to. */
export class Messages {
  /** The bot's member id and bot id. */
  me: { user_id?: string; bot_id?: string } = {};
  readonly #names = new Lookup<string>(SECOND);
  readonly #roots = new Lookup<Message>(2 * SECOND);

  constructor(
    private readonly slack: Slack,
    private readonly context: SourceContext,
  ) {}

  /** Spares a request if a thread turns out to hang from this message. */
  remember(channel: string, message: Message): void {
    if (!threadOf(message)) this.#roots.set(`${channel} ${message.ts}`, message);
  }

  /** Undefined for the bot's own messages. */
  async read(channel: string, message: Message, revision?: string): Promise<IncomingMessage | undefined> {
    const { user_id: botUser = "", bot_id: botId } = this.me;
    const id = senderOf(message);
    if (!id || id === botUser || id === botId) return undefined;
    const place = placeOf(channel, id, threadOf(message));
    const { thread } = place;
    // A stranger must not be able to spend the bot's requests.
    const isOpen = hasAccess(this.context, place);
    const content = contentOf(message);
    const own = withoutAddress(content.own, `<@${botUser}(?:\\|[^<>]*)?>`);
    const [name, [text = "", forwardedFrom], threadRoot] = await Promise.all([
      id === message.bot_id ? message.username : this.#nameOf(id),
      this.#asTyped([wordsOf({ ...content, own }), content.forwards.map(({ from }) => from).join(", ")], isOpen),
      thread && isOpen ? this.#rootOf(channel, thread) : undefined,
    ]);
    const isUnderOurs = thread !== undefined && (message.parent_user_id ?? threadRoot?.senderId) === botUser;
    const mentioned = isUnderOurs || mentionsIn(content.own).includes(botUser);
    // The talk goes on in a thread under the mention, and must be one chat with it.
    const opensThread = mentioned && place.kind === "group" && !COMMAND.test(text);
    return {
      id: message.ts,
      sender: { id, name, isBot: message.bot_id !== undefined },
      group: place.kind === "group" ? place.id : undefined,
      thread: thread ?? (opensThread ? message.ts : undefined),
      text,
      sentAt: Number(message.ts) * SECOND,
      mentioned,
      quote: isUnderOurs ? { id: thread, senderId: botUser } : undefined,
      threadRoot,
      revision,
      attachments: content.attachments,
      forwarded: content.forwards.length > 0,
      forwardedFrom: forwardedFrom || undefined,
      historyOnly: NOTICE.test(message.subtype ?? ""),
    };
  }

  #nameOf(user: string): Promise<string | undefined> {
    return this.#names.get(user, async () => (await this.slack.web.users.info({ user })).user?.name);
  }

  async #asTyped(texts: string[], withNames: boolean): Promise<string[]> {
    const ids = withNames ? mentionsIn(texts.join()).slice(0, MAX_NAMES) : [];
    const names = new Map(await Promise.all(ids.map(async (id) => [id, await this.#nameOf(id)] as const)));
    return texts.map((text) => asTyped(text, names));
  }

  /** If Slack does not answer, the id alone lets the hub look in its own history. */
  async #rootOf(channel: string, ts: string): Promise<EarlierMessage> {
    const root = await this.#roots.get(`${channel} ${ts}`, async () => {
      const { messages } = await this.slack.web.conversations.replies({ channel, ts, limit: 1 });
      return messageSchema.safeParse(messages?.find((each) => each.ts === ts)).data;
    });
    if (!root) return { id: ts };
    const content = contentOf(root);
    const [text] = await this.#asTyped([wordsOf(content)], true);
    return { id: ts, senderId: senderOf(root), text, attachments: content.attachments };
  }
}

/** Where a message has several authors, each forward is quoted under its origin. */
function wordsOf({ own, forwards }: Content): string {
  const [first] = forwards;
  if (first && !own && forwards.length === 1) return first.text;
  const quoted = forwards.map(({ from, text }) =>
    lines(placeholder(`forwarded from ${from}`), text.replace(/^(?=.)/gm, "&gt; ")),
  );
  return joined("\n\n", [own, ...quoted]);
}
