import * as z from "zod";
import { flag, isExact, listOf, oneOf } from "../../base/fields.ts";
import { chatOptions, EVERY_CHAT_TOOL, type SourceManifest, variableName } from "../manifest.ts";

const feature = oneOf("buttons", "edits", "files", "reactions");

const options = {
  ...chatOptions,
  package: z
    .string("give the adapter's package, such as @chat-adapter/whatsapp")
    .trim()
    .min(1)
    .describe("The adapter's package, installed in this folder."),
  factory: z.string().trim().optional().describe("The export that makes the adapter, if the package has several."),
  options: z
    .record(z.string(), z.unknown().refine(isExact, "put this number in quotes"))
    .optional()
    .describe("The adapter's own settings."),
  secretsEnv: z.record(z.string(), variableName).optional().describe("For each secret setting, its variable."),
  trustSenders: flag.optional().describe("Whether the platform proves who wrote a message, so that they can approve."),
  supports: listOf(feature).optional().describe("What the adapter can do besides text."),
};

export type Feature = z.output<typeof feature>;
export type ChatSdkOptions = z.output<z.ZodObject<typeof options>>;

export const chatSdk: SourceManifest = {
  type: "chat-sdk",
  family: "Chats",
  options,
  tools: EVERY_CHAT_TOOL,
  secrets: ({ secretsEnv }) => Object.values(secretsEnv ?? {}).map((variable) => [String(variable)]),
  load: async (entry, home) => (await import("./source.ts")).loadSource(entry as ChatSdkOptions & typeof entry, home),
  flags: {
    "--package <name>": "chat-sdk: whatsapp, teams, gchat, or any adapter's package",
    "--install": "chat-sdk: install the package in the hub's home without asking",
    "--factory <export>": "chat-sdk: the export that makes the adapter, if there are several",
    "--setting <key=value...>": "chat-sdk: the adapter's own settings",
    "--secret-setting <key...>": "chat-sdk: the adapter's settings that are secret",
    "--key-file <file>": "chat-sdk: Google Chat's service account key",
  },
  setup: () => import("./setup.ts"),
};
