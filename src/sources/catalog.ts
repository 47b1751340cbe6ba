import { raise } from "../base/index.ts";
import { chatSdk } from "./chat-sdk/manifest.ts";
import { discord } from "./discord/manifest.ts";
import { imessage } from "./imessage/manifest.ts";
import type { SourceEntry, SourceManifest } from "./manifest.ts";
import { customModule } from "./module/manifest.ts";
import { nats } from "./nats/manifest.ts";
import { schedule } from "./schedule/manifest.ts";
import { slack } from "./slack/manifest.ts";
import { telegram } from "./telegram/manifest.ts";
import { web } from "./web/manifest.ts";
import { webhooks } from "./webhook/manifest.ts";

const CHATS = [telegram, discord, slack, imessage, chatSdk, web];
/** Every type of source. A new platform is one folder, and one entry here. */
export const MANIFESTS: readonly SourceManifest[] = [...CHATS, schedule, nats, customModule, ...webhooks];

export function manifestOf({ type }: Pick<SourceEntry, "type">): SourceManifest {
  return MANIFESTS.find((each) => each.type === type) ?? raise(new TypeError(`No type of source is named ${type}.`));
}
