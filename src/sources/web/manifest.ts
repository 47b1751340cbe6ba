import { chatOptions, EVERY_CHAT_TOOL, type SourceManifest } from "../manifest.ts";

export const web: SourceManifest = {
  type: "web",
  family: "Chats",
  options: chatOptions,
  tools: EVERY_CHAT_TOOL,
  load: () => import("./source.ts"),
  setup: "The web chat needs no set-up. Run: switchboard console",
};
