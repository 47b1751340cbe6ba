import * as z from "zod";
import { identifier } from "../../base/fields.ts";
import { messageOf, valueAt } from "../../base/index.ts";

/** The part of the Chat SDK's interface that this source uses, as of version 4.41. The SDK is not our dependency. */
export interface Adapter {
  /** The platform, such as "whatsapp". */
  name: string;
  userName?: string;
  botUserId?: string;
  /** It reads the latest messages back from the state, as the platform has no history. */
  persistThreadHistory?: boolean;
  initialize(host: object): Promise<void>;
  disconnect?(): Promise<void>;
  handleWebhook(request: Request, options: WebhookOptions): Promise<Response>;
  parseMessage?(raw: unknown): { threadId: string };
  isDM?(threadId: string): boolean;
  openDM?(userId: string): Promise<string>;
  channelIdFromThreadId?(threadId: string): string;
  postMessage(threadId: string, message: Postable): Promise<Posted>;
  postChannelMessage?(channelId: string, message: Postable): Promise<Posted>;
  reply?(threadId: string, messageId: string, message: Postable): Promise<Posted>;
  editMessage(threadId: string, messageId: string, message: Postable): Promise<unknown>;
  deleteMessage(threadId: string, messageId: string): Promise<void>;
  addReaction(threadId: string, messageId: string, emoji: string): Promise<void>;
  startTyping?(threadId: string): Promise<void>;
  /** Gives a stored attachment its `fetchData` back. */
  rehydrateAttachment?(attachment: AdapterFile): AdapterFile;
}

export interface WebhookOptions {
  /** Takes work that the request began and that outlasts `handleWebhook`. */
  waitUntil?(task: Promise<unknown>): void;
}

/** The adapter sends `raw` as it is, and converts `markdown` for its platform. */
export type Postable = ({ raw: string } | { markdown: string } | { card: object }) & {
  files?: { filename: string; data: Buffer }[];
};

export type Posted = { id?: string } | undefined;

const fileSchema = z.object({
  type: z.string(),
  name: z.string().optional(),
  mimeType: z.string().optional(),
  size: z.number().optional(),
  url: z.string().optional(),
  fetchMetadata: z.record(z.string(), z.unknown()).optional(),
  data: z.custom<Uint8Array | Blob>().optional(),
  fetchData: z.custom<() => Promise<Uint8Array | ArrayBuffer>>().optional(),
});

const authorSchema = z.object({
  userId: identifier,
  fullName: z.string().nullish(),
  isBot: z.unknown().optional(),
  isMe: z.boolean().optional(),
});

const time = z.date().optional().catch(undefined);

export const messageSchema = z.object({
  id: identifier,
  text: z.string(),
  author: authorSchema,
  isMention: z.boolean().optional(),
  metadata: z.object({ dateSent: time, editedAt: time }).optional(),
  attachments: z.array(fileSchema).default([]),
  replyTo: z.object({ id: identifier, text: z.string(), author: authorSchema }).optional().catch(undefined),
  /** The text as a Markdown syntax tree. */
  formatted: z.unknown().optional(),
  /** The platform's own form of the message. */
  raw: z.unknown().optional(),
});

export const actionSchema = z.object({ actionId: z.string(), user: authorSchema });

export type AdapterFile = z.output<typeof fileSchema>;
export type AdapterMessage = z.output<typeof messageSchema>;

/** An adapter's error, ending in a full stop so that advice can follow it. */
export const sentenceOf = (error: unknown): string => messageOf(error).replace(/\.?$/, ".");

export function textAt(raw: unknown, path: string): string | undefined {
  const value = valueAt(raw, path);
  return typeof value === "string" ? value : undefined;
}
