import * as z from "zod";
import { flag, identifier, listOf, section, wholeNumber } from "../base/fields.ts";

/** Settings that several types of source share. */

export const variableName: z.ZodType<string> = z
  .string()
  .trim()
  .regex(/^[A-Za-z_]\w{0,63}$/, "give the name of a variable, such as MY_SECRET, and put the secret itself in .env");

export const apiRoot: z.ZodType<string> = z
  .url({ protocol: /^https?$/, error: "give an address that starts with https:// or http://" })
  .transform((url) => url.replace(/\/+$/, ""));

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}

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

export const imessageOptions = {
  ...chatOptions,
  dbPath: z.string().optional().describe("Default: ~/Library/Messages/chat.db."),
  owners: listOf(identifier)
    .optional()
    .describe("Addresses and numbers of yours, besides those that you have sent from."),
  allowSms: flag.optional().describe("Also take SMS and RCS, whose senders can be forged."),
};

export type ImessageOptions = z.output<z.ZodObject<typeof imessageOptions>>;

const natsUrl = z
  .string()
  .trim()
  .regex(/^[^@]+$/, 'put credentials in "tokenEnv", "user" and "passwordEnv", or "credsFile"');

export const natsOptions = {
  url: z
    .preprocess((value) => (typeof value === "string" ? value.split(",") : value), z.array(natsUrl).min(1))
    .describe("One server, or every node of a cluster."),
  subject: z.string().regex(/^[\w-]+(?:\.[\w-]+)*$/, "give a subject with no wildcards, such as switchboard.ci"),
  consume: flag.default(true).describe("False on an edge, which only forwards."),
  consumer: z
    .string()
    .regex(/^[\w-]+$/)
    .optional()
    .describe("Workers that share this name split the events."),
  ackSeconds: wholeNumber(1)
    .default(30)
    .describe("How soon a dead worker's events go to another. Used when the consumer is created."),
  replicas: wholeNumber(1, 5).optional(),
  credsFile: z.string().optional(),
  tokenEnv: variableName.optional(),
  user: identifier.optional(),
  passwordEnv: variableName.optional(),
  tls: section({
    caFile: z.string().optional(),
    certFile: z.string().optional(),
    keyFile: z.string().optional(),
  }).optional(),
};

export type NatsOptions = z.output<z.ZodObject<typeof natsOptions>>;
