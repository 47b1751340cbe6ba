import { readFile } from "node:fs/promises";
import { valueAt } from "../../base/json.ts";
import { DAY, HOUR, SECOND } from "../../base/units.ts";
import { type Button, type OutgoingMessage, type Place, type SourceContext, SourceError } from "../source.ts";
import { type Adapter, type Postable, type Posted, sentenceOf } from "./adapter.ts";
import type { Platform } from "./platforms.ts";
import type { Threads } from "./threads.ts";
import { WHATSAPP_PASSING, WHATSAPP_WINDOW_CLOSED } from "./whatsapp.ts";

const HOPELESS_CODES = ["VALIDATION_ERROR", "PERMISSION_DENIED", "NOT_FOUND", "NOT_IMPLEMENTED"];
const HOPELESS_STATUSES = [400, 403, 404, 413];

/** Sends the hub's messages through an adapter. */
export class Outgoing {
  constructor(
    private readonly adapter: Adapter,
    private readonly platform: Platform,
    private readonly threads: Threads,
    private readonly context: SourceContext,
  ) {}

  async send({ place, text, plain, file, replyTo, buttons = [] }: OutgoingMessage): Promise<string | undefined> {
    this.#checkWindow(place);
    const threadId = await this.threads.idOf(place);
    const files = file && [{ filename: file.name, data: await readFile(file.path) }];
    const posted = await this.#post(
      place,
      threadId,
      { ...this.#postable(text, plain), ...(files && { files }) },
      replyTo,
    );
    const id = posted?.id || undefined;
    // A prompt also says what to type. So where buttons do not fit or fail, it is not sent a second time for them.
    if (id && buttons.length > 0 && buttons.length <= (this.platform.maxButtons ?? buttons.length))
      await this.#addButtons(threadId, id, buttons).catch(() => {});
    return id;
  }

  async edit(place: Place, id: string, text: string, plain: boolean): Promise<void> {
    const threadId = await this.threads.idOf(place);
    await this.adapter.editMessage(threadId, id, this.#postable(text, plain));
    const cardId = this.context.load(`buttons ${id}`);
    if (typeof cardId !== "string") return;
    await this.adapter.deleteMessage(threadId, cardId);
    await this.context.save(`buttons ${id}`, undefined);
  }

  #post(place: Place, threadId: string, message: Postable, replyTo?: string): Promise<Posted> {
    const { adapter } = this;
    if (replyTo && adapter.reply) return adapter.reply(threadId, replyTo, message);
    if (place.kind === "group" && !place.thread && adapter.postChannelMessage)
      return adapter.postChannelMessage(threadId, message);
    return adapter.postMessage(threadId, message);
  }

  /** In a card of their own: adapters cut a card's text short, and an approver must see all of a command. */
  async #addButtons(threadId: string, id: string, buttons: Button[]): Promise<void> {
    const children = [
      { type: "text", content: "Answer the message above:" },
      { type: "actions", children: buttons.map(({ label, data }) => ({ type: "button", id: data, label })) },
    ];
    const card = await this.adapter.postMessage(threadId, { card: { type: "card", children } });
    await this.context.save(`buttons ${id}`, card?.id, 7 * DAY);
  }

  #postable(text: string, plain: boolean): Postable {
    // Adapters replace {{emoji:name}} even in raw text. A zero-width space keeps it as it was written.
    const kept = text.replace(/\{(?=\{emoji:)/gi, "{\u200b");
    return plain || this.platform.markup ? { raw: kept } : { markdown: kept };
  }

  /** WhatsApp may take such a message, and say only later that it was not delivered. */
  #checkWindow({ kind, id }: Place): void {
    const { replyWindowHours: hours } = this.platform;
    const heardAt = kind === "person" ? this.threads.heardAt(id) : undefined;
    if (hours && heardAt !== undefined && Date.now() - heardAt > hours * HOUR)
      throw windowClosed(this.adapter.name, hours);
  }
}

function windowClosed(platform: string, hours: number): SourceError {
  return new SourceError(
    `${platform} lets a bot write only within ${hours} hours of a person's last message. They must write first.`,
    "give-up",
  );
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
