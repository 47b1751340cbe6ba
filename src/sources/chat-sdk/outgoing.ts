import { readFile } from "node:fs/promises";
import { DAY, HOUR, SECOND, valueAt } from "../../base/index.ts";
import { type Button, type OutgoingMessage, type Place, SourceError } from "../source.ts";
import { type Postable, type Posted, sentenceOf } from "./adapter.ts";
import type { Parts } from "./incoming.ts";
import { WHATSAPP_PASSING, WHATSAPP_WINDOW_CLOSED } from "./whatsapp.ts";

const HOPELESS_CODES = ["VALIDATION_ERROR", "PERMISSION_DENIED", "NOT_FOUND", "NOT_IMPLEMENTED"];
const HOPELESS_STATUSES = [400, 403, 404, 413];

export async function send(parts: Parts, message: OutgoingMessage): Promise<string | undefined> {
  const { adapter, platform, threads } = parts;
  const { place, text, plain, file, replyTo, buttons = [] } = message;
  checkWindow(parts, place);
  const threadId = await threads.idOf(place);
  const postable = toPostable(parts, text, plain);
  if (file) postable.files = [{ filename: file.name, data: await readFile(file.path) }];

  let posted: Posted;
  if (replyTo && adapter.reply) posted = await adapter.reply(threadId, replyTo, postable);
  else if (place.kind === "group" && !place.thread && adapter.postChannelMessage)
    posted = await adapter.postChannelMessage(threadId, postable);
  else posted = await adapter.postMessage(threadId, postable);

  const id = posted?.id || undefined;
  // A prompt also says what to type. So where buttons do not fit or fail, it is not sent a second time for them.
  if (id && buttons.length > 0 && buttons.length <= (platform.maxButtons ?? Infinity))
    await addButtons(parts, threadId, id, buttons).catch(() => {});
  return id;
}

export async function edit(parts: Parts, place: Place, id: string, text: string, plain: boolean): Promise<void> {
  const { adapter, threads, context } = parts;
  const threadId = await threads.idOf(place);
  await adapter.editMessage(threadId, id, toPostable(parts, text, plain));
  const cardId = context.load(`buttons ${id}`);
  if (typeof cardId !== "string") return;
  await adapter.deleteMessage(threadId, cardId);
  await context.save(`buttons ${id}`, undefined);
}

/** In a card of their own: adapters cut a card's text short, and an approver must see all of a command. */
async function addButtons({ adapter, context }: Parts, threadId: string, id: string, buttons: Button[]): Promise<void> {
  const children = [
    { type: "text", content: "Answer the message above:" },
    { type: "actions", children: buttons.map(({ label, data }) => ({ type: "button", id: data, label })) },
  ];
  const card = await adapter.postMessage(threadId, { card: { type: "card", children } });
  await context.save(`buttons ${id}`, card?.id, 7 * DAY);
}

function toPostable({ platform }: Parts, text: string, plain: boolean): Postable {
  // Adapters replace {{emoji:name}} even in raw text. A zero-width space keeps it as it was written.
  const kept = text.replace(/\{(?=\{emoji:)/gi, "{\u200b");
  return plain || platform.markup ? { raw: kept } : { markdown: kept };
}

/** WhatsApp may take such a message, and say only later that it was not delivered. */
function checkWindow({ adapter, platform, threads }: Parts, { kind, id }: Place): void {
  const hours = platform.replyWindowHours;
  const heardAt = kind === "person" ? threads.heardAt(id) : undefined;
  if (hours && heardAt !== undefined && Date.now() - heardAt > hours * HOUR) throw windowClosed(adapter.name, hours);
}

function windowClosed(platform: string, hours: number): SourceError {
  const rule = `${platform} lets a bot write only within ${hours} hours of a person's last message.`;
  return new SourceError(`${rule} They must write first.`, "give-up");
}

/** Reads the SDK's error codes, or else the HTTP status, to tell the hub whether to try again. */
export function explain(error: unknown, platform: string): Error {
  if (error instanceof SourceError) return error;
  if (valueAt(error, "errorCode") === WHATSAPP_WINDOW_CLOSED) return windowClosed(platform, 24);
  const code = String(valueAt(error, "code"));
  const status = Number(valueAt(error, "status") ?? valueAt(error, "originalError.status"));
  const failure = `The ${platform} adapter failed: ${sentenceOf(error)}`;
  if (code === "RATE_LIMITED" || WHATSAPP_PASSING.includes(Number(valueAt(error, "errorCode")))) {
    const seconds = Number(valueAt(error, "retryAfter"));
    return seconds > 0 ? new SourceError(failure, seconds * SECOND) : new Error(failure);
  }
  if (code === "AUTH_FAILED" || status === 401) return new Error(`${failure} Check the source's secrets in .env.`);
  const isHopeless = HOPELESS_CODES.includes(code) || HOPELESS_STATUSES.includes(status);
  return isHopeless ? new SourceError(failure, "give-up") : new Error(failure);
}
