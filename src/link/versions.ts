import * as z from "zod";
import { VERSION } from "../base/version.ts";

/** Raise this when a message changes so that an older peer would misread it. */
const LINK_VERSION = 1;

export const versionsSchema = z.object({ link: z.number(), release: z.string() });
export type Versions = z.output<typeof versionsSchema>;

export const OUR_VERSIONS: Versions = { link: LINK_VERSION, release: VERSION };

/** What to tell the user when the hub and a session or command come from different releases. */
export function describeSkew(hub: Versions, client: Versions): string | undefined {
  if (hub.link === client.link && hub.release === client.release) return undefined;
  return (
    `The hub runs Switchboard ${hub.release} (link ${hub.link}) and this client ${client.release} (link ${client.link}). ` +
    "Run `switchboard restart`, and restart Claude Code sessions that began before the upgrade."
  );
}
