import * as z from "zod";
import { flag, identifier, listOf, positiveNumber, section, wholeNumber } from "../base/fields.ts";
import { MIB } from "../base/index.ts";
import { manifestOf } from "../sources/catalog.ts";
import { permissionsSchema } from "./permissions.ts";
import { hostingSchema, projectsSchema } from "./projects.ts";
import { findSourceName, routeSchema, sourcesSchema } from "./sources.ts";

/** People paste a whole URL as often as a bare name. */
const hostName = identifier.transform((value, context) => {
  const url = value.includes("://") ? value : `http://${value}`;
  if (URL.canParse(url)) return new URL(url).hostname;
  context.addIssue({ code: "custom", message: `"${value}" is not a host name such as hub.example.com` });
  return z.NEVER;
});

export const configSchema = section({
  $schema: z.string().optional(),
  http: section({
    port: wholeNumber(0, 65535).default(8788).describe("0 picks a free port at each start."),
    host: identifier.default("127.0.0.1").describe("The address to listen on."),
    publicHosts: listOf(hostName).default([]).describe("Names, besides localhost, under which the hub may be reached."),
    allowAnonymous: flag.default(false).describe("Take messages with no token, on loopback only."),
  }).prefault({}),
  delivery: section({
    window: wholeNumber(0).default(20).describe("Unconfirmed pushes that a session may hold. 0: no limit."),
  }).prefault({}),
  permissions: permissionsSchema.prefault({}),
  projects: projectsSchema.default({}),
  hosting: hostingSchema.prefault({}),
  reports: section({
    to: listOf(identifier)
      .optional()
      .describe("The chats that hear of outcomes and stalls. Default: approvers' direct chats."),
    waitMinutes: positiveNumber.default(10).describe("Say so when an event has waited this long."),
  }).prefault({}),
  files: section({
    roots: listOf(identifier).default([]).describe("Folders, besides the project, from which Claude may send files."),
  }).prefault({}),
  limits: section({
    messageBytes: wholeNumber(1, 8 * MIB).default(MIB),
    uploadBytes: wholeNumber(1, 100 * MIB).default(25 * MIB),
    openEvents: wholeNumber(1).default(1_000_000),
    openBytes: wholeNumber(1).default(2048 * MIB),
    filteredBytes: wholeNumber(0)
      .default(256 * MIB)
      .describe("Past this, the oldest filtered events are deleted."),
    keepDays: wholeNumber(1).default(30).describe("How long settled events and files are kept."),
  }).prefault({}),
  sources: sourcesSchema.default({}),
  routes: z.array(routeSchema).default([]).describe("The first that matches decides."),
}).superRefine(({ sources, routes }, context) => {
  for (const [i, { forward }] of routes.entries()) {
    const target = forward === undefined ? undefined : sources[findSourceName(sources, forward) ?? ""];
    if (forward === undefined || (target && manifestOf(target).federates)) continue;
    const message = `"${forward}" is not a source of type nats`;
    context.addIssue({ code: "custom", path: ["routes", i, "forward"], message });
  }
});

export type Config = z.output<typeof configSchema>;

/** The address at which others reach the hub, if it has one. `ownUrl` is that of its listener. */
export function publicOrigin([host]: readonly string[], ownUrl: string): string | undefined {
  // An address with a name is a proxy or tunnel, with TLS. A bare IP address is the listener itself.
  return host && (/^[\d.]+$|^\[/.test(host) ? `http://${host}:${new URL(ownUrl).port}` : `https://${host}`);
}
