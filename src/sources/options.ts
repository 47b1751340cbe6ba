import * as z from "zod";

/** Settings that several types of source share. */

export const variableName: z.ZodType<string> = z
  .string()
  .trim()
  .regex(/^[A-Za-z_]\w{0,63}$/, "give the name of a variable, such as MY_SECRET, and put the secret itself in .env");

export const apiRoot: z.ZodType<string> = z
  .url({ protocol: /^https?$/, error: "give an address that starts with https:// or http://" })
  .transform((url) => url.replace(/\/+$/, ""));
