import * as z from "zod";
import { flag, identifier, listOf, oneOf, wholeNumber } from "../../base/fields.ts";
import { apiRoot, variableName } from "../options.ts";

const header = z
  .string()
  .trim()
  .regex(/^[\w-]+$/, "give the name of a header");

export const commonOptions = {
  secretEnv: listOf(variableName)
    .optional()
    .describe("The variable that holds the secret. List two while you rotate it."),
  events: listOf(identifier).optional().describe('The kinds of event to deliver. ["*"] is all.'),
};

export const forgeOptions = {
  ...commonOptions,
  repos: listOf(identifier).optional().describe("The only repositories that this source is for, as OWNER/NAME."),
  authors: listOf(identifier).optional().describe("Logins or numeric ids whose text Claude may read."),
  mention: identifier.optional().describe('Deliver only the comments that contain this, such as "@claude".'),
  replyTokenEnv: variableName.optional().describe("A token with which Claude's answer to a mention is posted."),
  apiRoot: apiRoot.optional().describe("The forge's API. Tokens go nowhere else."),
};

export const pollingForgeOptions = {
  ...forgeOptions,
  repo: z
    .string()
    .trim()
    .regex(/^[\w.-]+\/[\w.-]+$/, "write it as OWNER/NAME")
    .optional(),
  poll: flag.optional().describe("Follow repo's workflow runs through the REST API. Needs no public address."),
  pollSeconds: wholeNumber(1).optional(),
  tokenEnv: variableName.optional().describe("A token with which to poll."),
};

export const grafanaOptions = { ...commonOptions, header: header.optional(), timestampHeader: header.optional() };

export const customOptions = {
  ...commonOptions,
  header: header
    .optional()
    .describe("The header with the secret or an HMAC. Without it, the secret is a bearer token or basic password."),
  algorithm: oneOf("sha256", "sha1", "sha512").optional(),
  idHeader: header.optional().describe("The header that identifies a delivery."),
  kindHeader: header.optional().describe("The header that names the kind of event."),
  template: z.string().optional().describe("What Claude reads, with {{field.path}} filled in."),
};

type Read<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** Whatever any webhook type takes. */
export type WebhookOptions = {
  type: string;
  /** The ids that `access allow` admits now. They add to whoever else is admitted. */
  allowed?(): string[];
} & Read<typeof pollingForgeOptions> &
  Read<typeof grafanaOptions> &
  Read<typeof customOptions>;
