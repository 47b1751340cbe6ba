import * as z from "zod";
import { flag, identifier, listOf } from "../../base/fields.ts";
import { chatOptions, type SourceManifest } from "../manifest.ts";

const imessageOptions = {
  ...chatOptions,
  dbPath: z.string().optional().describe("Default: ~/Library/Messages/chat.db."),
  owners: listOf(identifier)
    .optional()
    .describe("Addresses and numbers of yours, besides those that you have sent from."),
  allowSms: flag.optional().describe("Also take SMS and RCS, whose senders can be forged."),
};

export type ImessageOptions = z.output<z.ZodObject<typeof imessageOptions>>;

export const imessage: SourceManifest = {
  type: "imessage",
  family: "Chats",
  options: imessageOptions,
  tools: ["download_attachment", "fetch_messages"],
  load: () => import("./source.ts"),
  setup: () => import("./setup.ts"),
};
