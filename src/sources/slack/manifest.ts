import { botOptions, EVERY_CHAT_TOOL, type SourceManifest, variableName } from "../manifest.ts";

export const slack: SourceManifest = {
  type: "slack",
  family: "Chats",
  options: { ...botOptions, appTokenEnv: variableName.optional() },
  tools: EVERY_CHAT_TOOL,
  secrets: ({ tokenEnv = "SLACK_BOT_TOKEN", appTokenEnv = "SLACK_APP_TOKEN" }) => [[`${tokenEnv}`], [`${appTokenEnv}`]],
  load: () => import("./source.ts"),
  flags: { "--app-token <token>": "slack: the app-level token" },
  setup: () => import("./setup.ts"),
};
