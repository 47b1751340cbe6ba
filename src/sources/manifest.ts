import * as z from "zod";
import { listOf } from "../base/fields.ts";
import { attempt } from "../base/index.ts";
import type { Federation } from "./federation.ts";
import type { Setup } from "./setup.ts";
import type { Source, SourceContext } from "./source.ts";

/** A source's entry in the config, as its manifest's options have read it. */
export interface SourceEntry extends Record<string, unknown> {
  type: string;
}

export interface SourceFactory {
  /** `federation` is given only where the manifest says `federates`. */
  create(entry: unknown, context: SourceContext, federation?: Federation): Source;
}

/**
 * What can be known about a type of source without loading it. Every session reads the manifests as it starts, so one
 * must import nothing heavy: the platform's library loads in `load`, and only when the source is configured.
 */
export interface SourceManifest {
  type: string;
  /** Its heading in the help for `source add`. */
  family: "Chats" | "Webhooks" | "Others";
  options: z.ZodRawShape;
  /** What is wrong with an entry whose options are each valid but do not fit together. */
  check?(entry: SourceEntry): string | undefined;
  /** The tools, beyond reply, that its chats can use. Left out where people are not admitted one by one. */
  tools?: readonly string[];
  /**
   * True if the source itself decides who may write. The hub then stores its messages with no pairing or access
   * list, and nobody in its chats can approve, or give commands.
   */
  hasOwnGate?(entry: SourceEntry): boolean;
  /** Others can read its chats, so the outbox sends them Claude's replies, and nothing of the hub's own. */
  repliesOnly?: boolean;
  /** It carries events between hubs, and so a route may `forward` to it. */
  federates?: boolean;
  /** The variables that an entry needs: one from each list. */
  secrets?(entry: SourceEntry): string[][];
  load(entry: SourceEntry, home: string): Promise<{ default: SourceFactory }>;
  /** Its own flags for `source add`, each with a line of help. */
  flags?: Record<string, string>;
  /** What `source add` runs, or else the sentence that says what to do instead. */
  setup: (() => Promise<{ setUp: Setup }>) | string;
}

export const EVERY_CHAT_TOOL: readonly string[] = ["react", "edit_message", "download_attachment", "fetch_messages"];

// Settings that several types of source share.

export const variableName: z.ZodType<string> = z
  .string()
  .trim()
  .regex(/^[A-Za-z_]\w{0,63}$/, "give the name of a variable, such as MY_SECRET, and put the secret itself in .env");

export const apiRoot: z.ZodType<string> = z
  .url({ protocol: /^https?$/, error: "give an address that starts with https:// or http://" })
  .transform((url) => url.replace(/\/+$/, ""));

const isPattern = (text: string): boolean => attempt(() => new RegExp(text)) !== undefined;

const commandLine = z.preprocess(
  (value) => (typeof value === "string" && !/["'|<>$]/.test(value) ? value.trim().split(/\s+/) : value),
  z.array(z.string(), { error: 'no shell runs this, so write it as a list: ["command", "first argument"]' }).min(1),
);

/** The hub applies these to any chat source. */
export const chatOptions = {
  ackReaction: z.string().optional().describe('Added once Claude has a message. Default: 👀. "" turns it off.'),
  mentionPatterns: listOf(z.string().refine(isPattern, "not a regular expression"))
    .optional()
    .describe("In groups, what else counts as a mention."),
  transcribe: commandLine
    .optional()
    .describe("A command that prints a voice file's words. The path replaces {file}, or comes last."),
};

export type ChatOptions = z.output<z.ZodObject<typeof chatOptions>>;

export const botOptions = { ...chatOptions, tokenEnv: variableName.optional(), apiRoot: apiRoot.optional() };

export type BotOptions = z.output<z.ZodObject<typeof botOptions>>;
