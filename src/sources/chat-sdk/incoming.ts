import { createHash } from "node:crypto";
import { DAY, joinLines, sameName, validate, valueAt } from "../../base/index.ts";
import { placeholder, withAddresses, withoutAddress } from "../reading.ts";
import type { IncomingMessage, SourceContext } from "../source.ts";
import { type Adapter, type AdapterMessage, actionSchema, textAt } from "./adapter.ts";
import { type Files, hasContent } from "./files.ts";
import type { Platform } from "./platforms.ts";
import type { AdapterState } from "./state.ts";
import type { Threads } from "./threads.ts";

/** What one source is made of. */
export interface Parts {
  adapter: Adapter;
  platform: Platform;
  context: SourceContext;
  threads: Threads;
  files: Files;
  state: AdapterState;
}

type Arrival = { threadId: string; given: AdapterMessage; isEdit: boolean };

/** Reports a button press, and tells the person what came of it. */
export async function reportPress({ adapter, platform, context, threads }: Parts, event: unknown): Promise<void> {
  const { actionId, user } = validate(actionSchema, event, "The adapter's button press");
  if (!platform.trustSenders || !threads.isAdmitted(user.userId)) return;
  const threadId = await threads.idOf({ kind: "person", id: user.userId });
  // On WhatsApp a press counts as a message, and lets the bot write for another 24 hours.
  await threads.remember(user.userId, threadId, Date.now());
  const answer = await context.press(user.userId, actionId);
  // The press has had its effect, so the platform must not be made to repeat it for the sake of this line.
  adapter.postMessage(threadId, { raw: answer }).catch(() => {});
}

export async function storeMessage(parts: Parts, arrival: Arrival): Promise<void> {
  const { threadId, given } = arrival;
  const { adapter, context, threads, state } = parts;
  const message = given.author.isMe ? undefined : translate(parts, arrival);
  if (!message) return;
  const { id, sender, group, sentAt = Date.now() } = message;
  // WhatsApp's adapter looks this up, to show typing under it. The text is left out, as the sender may be a stranger.
  const latest = { id, threadId, text: "", author: given.author, attachments: [], metadata: { dateSent: sentAt } };
  // First, since the hub may answer as soon as it has the message.
  await Promise.all([
    !group && threads.remember(sender.id, threadId, sentAt),
    adapter.persistThreadHistory && state.set(`msg-history:${threadId}`, [latest], DAY),
  ]);
  await context.accept(message);
}

function translate(parts: Parts, { threadId, given, isEdit }: Arrival): IncomingMessage | undefined {
  const { adapter, platform, threads, files } = parts;
  const { id, author, metadata, replyTo, attachments } = given;
  const corrections = platform.read?.(given.raw, adapter);
  if (corrections === null) return undefined;
  // Such as a place on a map, or a document in a shared drive.
  const links = attachments.flatMap((file) => (hasContent(file) ? [] : (file.url ?? `(${file.name ?? file.type})`)));
  const withContent = attachments.filter(hasContent);
  const mention = mentionIn(given.text, adapter.userName);
  const written = joinLines([corrections?.text ?? textOf(given, mention), ...links]);
  const text =
    written.trim() || attachments.length > 0 ? written : placeholder("a message with nothing that can be read");
  const editedAt = metadata?.editedAt?.getTime();
  return {
    id,
    sender: { id: author.userId, name: author.fullName ?? undefined, isBot: author.isBot === true },
    ...threads.groupOf(threadId),
    sentAt: metadata?.dateSent?.getTime(),
    mentioned: given.isMention || mention !== undefined,
    quote: replyTo && { id: replyTo.id, senderId: replyTo.author.userId, text: replyTo.text },
    revision: isEdit ? createHash("sha256").update(`${editedAt} ${text}`).digest("hex").slice(0, 16) : undefined,
    attachments: withContent.map((file, index) => files.describe(file, `${threadId} ${id} ${index}`)),
    forgeable: !platform.trustSenders,
    ...corrections,
    text,
  };
}

/** Many adapters write a mention as @name, and leave finding it to their host. */
function mentionIn(text: string, userName = ""): string | undefined {
  return text.match(/(?<!\w)@[\w-]+(?:\.[\w-]+)*/g)?.find((name) => sameName(name, `@${userName}`));
}

/** An adapter's plain text has lost the addresses of links, and still has the mention before a command. */
function textOf({ text, formatted }: AdapterMessage, mention: string | undefined): string {
  return withAddresses(mention ? withoutAddress(text, `${mention}(?![\\w-])`) : text, addressesIn(formatted));
}

function addressesIn(node: unknown): string[] {
  const children = valueAt(node, "children");
  const own = textAt(node, "type") === "link" && textAt(node, "url");
  return own ? [own] : Array.isArray(children) ? children.flatMap(addressesIn) : [];
}
