import * as z from "zod";
import { chatOptions, EVERY_CHAT_TOOL, type SourceManifest } from "../manifest.ts";

export const customModule: SourceManifest = {
  type: "module",
  family: "Others",
  options: {
    ...chatOptions,
    module: z.string().min(1).describe("A path from this folder, or a package installed in it."),
    options: z.unknown().optional(),
  },
  tools: EVERY_CHAT_TOOL,
  load: async ({ module }, home) => (await import("./load.ts")).loadCustomSource(String(module), home),
  setup: "Add a module to config.json by hand: see docs/writing-a-channel.md.",
};
