import * as z from "zod";
import { flag, identifier, section, wholeNumber } from "../../base/fields.ts";
import { variableName } from "../manifest.ts";

const natsUrl = z
  .string()
  .trim()
  .regex(/^[^@]+$/, 'put credentials in "tokenEnv", "user" and "passwordEnv", or "credsFile"');

const file = z.string().optional();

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
  credsFile: file,
  tokenEnv: variableName.optional(),
  user: identifier.optional(),
  passwordEnv: variableName.optional(),
  tls: section({ caFile: file, certFile: file, keyFile: file }).optional(),
};

export type NatsOptions = z.output<z.ZodObject<typeof natsOptions>>;
