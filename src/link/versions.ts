import * as z from "zod";
import { VERSION } from "../base/index.ts";

/** Tells builds apart between releases. Raise it when a message changes. */
const LINK_VERSION = 2;

export const versionsSchema = z.object({ link: z.number(), release: z.string() });
export type Versions = z.output<typeof versionsSchema>;

export const OUR_VERSIONS: Versions = { link: LINK_VERSION, release: VERSION };

/** What to tell the user when the hub and a session or command come from different releases, and so cannot work together. */
export function describeSkew(hub: Versions, client: Versions): string | undefined {
  if (hub.link === client.link && hub.release === client.release) return undefined;
  return (
    `The hub runs Switchboard ${hub.release} (link ${hub.link}) and this client ${client.release} (link ${client.link}). ` +
    "Run `switchboard restart`, and restart Claude Code sessions that began before the upgrade."
  );
}
