import { botOptions, EVERY_CHAT_TOOL, type SourceManifest } from "../manifest.ts";

export const telegram: SourceManifest = {
  type: "telegram",
  family: "Chats",
  options: botOptions,
  tools: EVERY_CHAT_TOOL,
  secrets: ({ tokenEnv = "TELEGRAM_BOT_TOKEN" }) => [[String(tokenEnv)]],
  load: () => import("./source.ts"),
  setup: () => import("./setup.ts"),
};
