import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Formatter } from "../text/formatter.ts";

/** A source translates between one platform and the hub. The hub does the gating, storing, splitting and retrying. */
export interface SourceDefinition<Options = unknown> {
  /** Checks the source's entry in the config. */
  options?: StandardSchemaV1<unknown, Options>;
  /** Must not connect to anything: that is for `run`. */
  create(options: Options, context: SourceContext): Source;
}

/**
 * Gives `create` the type of `options`. Export the result as a module's default, and name the module in the config.
 *
 * @example
 * export default defineSource({
 *   create: (_options, context) => ({
 *     receive: ({ body }) => context.acceptEvent({ text: new TextDecoder().decode(body) }),
 *   }),
 * });
 */
export function defineSource<Options>(definition: SourceDefinition<Options>): SourceDefinition<Options> {
  return definition;
}

/** How a source's text is written: one of the hub's formats by name, or a formatter of its own. */
export type Markup = "plain" | "markdown" | "telegram" | "slack" | Formatter;

/** One running connection to a platform. Every member is optional: give what the platform has. */
export interface Source {
  /** Receives until `signal` fires. If it throws, `status` shows the error and it is run again after a pause. */
  run?(signal: AbortSignal): Promise<void>;
  /**
   * Handles a request to `/hooks/NAME`. Resolves with what was accepted, with undefined for a ping, or with a
   * response of its own, such as a 401 for a bad signature.
   */
  receive?(request: WebhookRequest): Promise<Receipt | Response | undefined>;
  /** The methods that `receive` takes. Default: only POST. */
  methods?: readonly string[];
  /** Runs before the body is read. A response refuses the request, which spares the hub a stranger's upload. */
  screen?(request: Omit<WebhookRequest, "body">): Response | undefined;

  /** False where a stranger must never get an answer. Default: they get a pairing code. */
  pairing?: boolean;
  /** Turns what an owner types into the id that this source reports for that person. Throws if it is none. */
  personId?(given: string, role?: "member" | "approver"): string;

  /** What `send` and `edit` take. Default: "plain". */
  markup?: Markup;
  limits?: {
    /** UTF-16 units in one message. Default: no limit. */
    text?: number;
    /** Without this, the source takes no files. */
    fileBytes?: number;
    /** Other limits for some types of file, by extension in lower case, such as ".png". */
    fileBytesByType?: Record<string, number>;
    /** How long a call to `typing` lasts. Default: 5,000. */
    typingMs?: number;
  };
  /** Whether `send` shows buttons. Their presses go to `context.press`. */
  buttons?: boolean;
  /** Resolves with the message's id, if the platform gives one. Any error but a `SourceError` is retried. */
  send?(message: OutgoingMessage): Promise<string | undefined>;
  /** Replaces the text, and removes any buttons. */
  edit?(place: Place, messageId: string, text: string, plain: boolean): Promise<void>;
  react?(place: Place, messageId: string, emoji: string): Promise<void>;
  typing?(place: Place): Promise<void>;
  download?(attachment: Attachment): Promise<Uint8Array>;
}

/** What the hub offers to a source. */
export interface SourceContext {
  /** The source's name in the config. */
  name: string;
  /** Resolves once the message is stored or dropped. Confirm it to the platform only then; if it rejects, offer it again. */
  accept(message: IncomingMessage): Promise<Receipt>;
  /** Reports a button press. Resolves with a line to show to whoever pressed. */
  press(senderId: string, data: string): Promise<string>;
  /** The people and groups that have access, for a source that must ask its platform for what it missed. */
  places(): Place[];
  /** Makes the account that the source runs as an approver. Once only, so that a later removal holds. */
  admitOwner(id: string): Promise<void>;
  /** Names the bot, on a platform where each bot numbers its messages from 1. A change makes the hub forget the old ids. */
  useAccount(id: string): Promise<void>;
  /** Reports that the platform has given a group a new id. */
  moveGroup(from: string, to: string): Promise<void>;
  /** Resolves once a one-way event is stored. The source must have checked where it comes from. */
  acceptEvent(event: IncomingEvent): Promise<Receipt>;
  /** Whether an event that this source reported still waits for Claude, or is being worked on. */
  isOpen(eventId: string): boolean;
  /** A value from the environment or the hub's `.env`, masked from then on. Throws a helpful error if it is unset. */
  secret(variable: string): string;
  /** JSON that survives restarts, such as a cursor. */
  load(key: string): unknown;
  /** Undefined removes the value. With `keepMs`, it is forgotten after that long. */
  save(key: string, value: unknown, keepMs?: number): Promise<void>;
  /** Says that the source works. `status` shows the detail, such as the bot's name. */
  connected(detail?: string): void;
  /** Shows a fault in `status` until the next `connected`. */
  fault(text: string): void;
}

/** A conversation: with one person, by their id, or in a group. */
export interface Place {
  kind: "person" | "group";
  id: string;
  thread?: string;
}

/** The code that something is about. A hosted conversation starts there. */
export interface CodeRef {
  /** A full hash. Left out where the delivery does not say, as in a plain comment on a GitHub pull request. */
  commit?: string;
  /**
   * The full ref in the repository that follows this code: refs/pull/N/head, refs/merge-requests/N/head, refs/heads/B or
   * refs/tags/T. A pull request's ref is preferred.
   */
  ref?: string;
  pullRequest?: number;
}

/** What a person wrote in a chat. */
export interface IncomingMessage {
  /** Unique within its conversation. A message that comes twice is stored once. */
  id: string;
  /** The person, as the platform has authenticated them. */
  sender: { id: string; name?: string; isBot?: boolean };
  /** Left out for a direct message. */
  group?: string;
  thread?: string;
  text: string;
  /** Epoch milliseconds. */
  sentAt?: number;
  /** In a group: it mentions the bot, or answers it. */
  mentioned?: boolean;
  /** The message that it answers. The text is shown only if its author passes the gate. */
  quote?: EarlierMessage;
  /** The message that its thread hangs from, under the same rule. Give it at least with the thread's first message. */
  threadRoot?: EarlierMessage;
  /** Set on an edit of message `id`, and different for each edit. */
  revision?: string;
  /** Left out of an edit, the message keeps those that it had. */
  attachments?: Attachment[];
  /** Someone else wrote it, so it is never a verdict or a command. */
  forwarded?: boolean;
  /** Whose words a forward holds, such as a name or a channel. */
  forwardedFrom?: string;
  /** Keep it for `fetch_messages`, and do not wake Claude: it is long past, or meant for another bot. */
  historyOnly?: boolean;
  /** The platform cannot vouch for the sender, as with SMS, so it can approve nothing. */
  forgeable?: boolean;
  /** The name of the session that it is for. */
  to?: string;
  /** The URL of the repository that it is about. It goes to a session there. */
  repository?: string;
  branch?: string;
  code?: CodeRef;
  /** More attributes for Claude. The hub's own keys are left out. */
  meta?: Record<string, unknown>;
}

/** A message that another refers to. The hub may never have received it. */
export interface EarlierMessage {
  id: string;
  senderId?: string;
  text?: string;
  attachments?: Attachment[];
}

/** A file that a message carries. */
export interface Attachment {
  /** Whatever `download` needs to find it. */
  id: string;
  /** "photo", "voice" and "upload" are downloaded at once, other kinds when Claude asks. */
  kind: string;
  name?: string;
  mime?: string;
  size?: number;
}

/** Something that happened, and that nobody waits for an answer to. */
export interface IncomingEvent {
  /** What Claude reads. Keep it short, and put the rest in `payload`. */
  text: string;
  /** Dotted, such as `build.failed`, for routes. Claude gets it as the `event` attribute. */
  kind?: string;
  meta?: Record<string, unknown>;
  /** JSON for routes and `get_event`. */
  payload?: unknown;
  /** An event is a duplicate if it shares any of these with an earlier one. */
  keys?: { key: string; keepMs?: number }[];
  /** It is a duplicate even if the earlier one was filtered. By default such an event may be sent again. */
  once?: boolean;
  /** A queued event with the same value is replaced by this one. */
  supersedes?: string;
  /**
   * With `supersedes`: where it stands among the states of that one thing, such as a time. It then replaces only what
   * is no later than itself, even if it is filtered, and is itself superseded if a later state came first.
   */
  order?: number;
  /** What it is about, such as one pull request. Events on a subject share a hosted conversation. */
  subject?: string;
  /** Where a person can see it, for the report of its outcome. */
  link?: string;
  /** The URL of the repository that it is about. */
  repository?: string;
  branch?: string;
  code?: CodeRef;
  /** The id of whoever wrote it. If they are limited to some sessions, so is this. */
  senderId?: string;
  /** Why Claude should not get it. It is stored for the record only. */
  filtered?: string;
}

/** What became of a message or an event. */
export interface Receipt {
  /** The event's id, unless the message made none. */
  id?: string;
  /** The event's state, or "dropped" or "answered" if it made none. */
  state: string;
  duplicate?: boolean;
}

/** A request to `/hooks/NAME`. */
export interface WebhookRequest {
  method: string;
  /** The whole address, with its query. */
  url: string;
  headers: Headers;
  /** As received. */
  body: Uint8Array;
}

/** One message for the platform. */
export interface OutgoingMessage {
  place: Place;
  /** In the source's markup, and within its limit. Empty beside a file. */
  text: string;
  /** The platform refused the markup, so `text` is plain this time. */
  plain: boolean;
  /** The same for each try at this message. At most 25 characters. */
  nonce: string;
  replyTo?: string;
  file?: { path: string; name: string };
  buttons?: Button[];
  /** Deliver it without a sound. */
  silent?: boolean;
  /** Fires when the hub has stopped waiting. Cancel the call then, or the next try sends the message twice. */
  signal: AbortSignal;
}

/** A button under a prompt. */
export interface Button {
  label: string;
  /** At most 64 bytes. */
  data: string;
}

/**
 * Tells the hub what to do about a failure.
 *
 * @example throw new SourceError("Rate limited.", 30_000);
 */
export class SourceError extends Error {
  override name = "SourceError";

  constructor(
    message: string,
    /** "give-up": trying again cannot help. "as-plain": the markup was refused. A number: wait so many ms. */
    readonly next: "give-up" | "as-plain" | number,
  ) {
    super(message);
  }
}
