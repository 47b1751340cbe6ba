import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Markup } from "../text/passage.ts";
import type { Fleet } from "./fleet.ts";

/** A source translates between one platform and the hub. The hub does the gating, storing, splitting and retrying. */
export interface SourceDefinition<Options = unknown> {
  /** Checks the source's entry in the config. */
  options?: StandardSchemaV1<unknown, Options>;
  /** Must not connect to anything: that is for `run`. */
  create(options: Options, context: SourceContext): Source;
}

/** Gives `create` the type of `options`. */
export function defineSource<Options>(definition: SourceDefinition<Options>): SourceDefinition<Options> {
  return definition;
}

export interface Source {
  /** Receives until `signal` fires. If it throws, `status` shows the error and it is run again after a pause. */
  run?(signal: AbortSignal): Promise<void>;
  /** Handles `POST /hooks/NAME`. Resolves with what was accepted, or with undefined for a ping. */
  receive?(request: WebhookRequest): Promise<Receipt | undefined>;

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
  /** A value from the environment or the hub's `.env`, masked from then on. Throws a helpful error if it is unset. */
  secret(variable: string): string;
  /** JSON that survives restarts, such as a cursor. */
  load(key: string): unknown;
  save(key: string, value: unknown): Promise<void>;
  /** @internal */
  fleet: Fleet;
  /** Says that the source works. `status` shows the detail, such as the bot's name. */
  connected(detail?: string): void;
  /** Shows a fault in `status` until the next `connected`. */
  fault(problem: string): void;
}

/** A conversation: with one person, by their id, or in a group. */
export interface Place {
  kind: "person" | "group";
  id: string;
  thread?: string;
}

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
  quote?: { id: string; senderId?: string; text?: string };
  /** Set on an edit of message `id`, and different for each edit. */
  revision?: string;
  /** Left out of an edit, the message keeps those that it had. */
  attachments?: Attachment[];
  /** Someone else wrote it, so it is never a verdict or a command. */
  forwarded?: boolean;
  /** The platform cannot vouch for the sender, as with SMS, so it can approve nothing. */
  forgeable?: boolean;
  /** The name of the session that it is for. */
  to?: string;
}

export interface Attachment {
  /** Whatever `download` needs to find it. */
  id: string;
  /** "photo", "voice" and "upload" are downloaded at once, other kinds when Claude asks. */
  kind: string;
  name?: string;
  mime?: string;
  size?: number;
}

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
  /** A queued event with the same value is replaced by this one. */
  supersedes?: string;
  /** The URL of the repository that it is about. */
  repository?: string;
  branch?: string;
  /** Why Claude should not get it. It is stored for the record only. */
  filtered?: string;
}

export interface Receipt {
  /** The event's id, unless the message made none. */
  id?: string;
  /** The event's state, or "dropped" or "answered" if it made none. */
  state: string;
  duplicate?: boolean;
}

export interface WebhookRequest {
  headers: Headers;
  /** As received. */
  body: Uint8Array;
}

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
}

export interface Button {
  label: string;
  /** At most 64 bytes. */
  data: string;
}

/** Tells the hub what to do about a failure. */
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
