import * as z from "zod";
import { flag, identifier, isExact, listOf, section, wholeNumber } from "../base/fields.ts";
import { isContainer } from "../base/index.ts";
import { MANIFESTS, manifestOf } from "../sources/catalog.ts";
import type { SourceEntry } from "../sources/manifest.ts";

/** The config's `sources` and `routes`. */

export const BUILT_IN_SOURCES = ["http", "cli"];

const entries = MANIFESTS.map(({ type, options }) => section({ ...options, type: z.literal(type) }));

const sourceEntry = z.preprocess(
  (entry) =>
    isContainer(entry) && typeof entry.type === "string" ? { ...entry, type: entry.type.trim().toLowerCase() } : entry,
  z.discriminatedUnion("type", entries as [(typeof entries)[number]], {
    error: `a source needs a type, one of: ${MANIFESTS.map(({ type }) => type).join(", ")}`,
  }),
) as z.ZodType<SourceEntry>;

export const sourcesSchema = z.record(z.string(), sourceEntry).superRefine((sources, context) => {
  const taken = [...BUILT_IN_SOURCES];
  for (const [name, entry] of Object.entries(sources)) {
    const refuse = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    if (!/^[a-z\d][\w-]{0,39}$/i.test(name)) refuse("a source's name is up to 40 letters, digits, - and _");
    if (taken.includes(name.toLowerCase())) refuse("that name is taken; choose another");
    const misfit = manifestOf(entry).check?.(entry);
    if (misfit) refuse(misfit);
    taken.push(name.toLowerCase());
  }
});
const exactNumber = z.number().refine(isExact, "put this number in quotes");

const wanted = z.union([z.string(), exactNumber, z.boolean(), z.null()], {
  error: 'give text, a number or a list; for a nested field write "a.b"',
});

export const routeSchema = section({
  source: listOf(identifier).optional().describe("Default: every source of one-way events."),
  event: listOf(identifier).optional().describe("Kinds of event, as in a source's events."),
  where: z
    .record(z.string(), listOf(wanted))
    .optional()
    .describe("Body fields that must all match. * is a wildcard, and a list means any of."),
  to: identifier.optional().describe("The session to wait for."),
  prompt: z.string().optional().describe("An instruction for Claude, put before the event."),
  drop: flag.optional(),
  report: z
    .union([z.literal(false), listOf(identifier)], { error: "give a chat id such as tg:123, a list of them, or false" })
    .optional()
    .describe("The chats that are told each outcome. false: nobody is."),
  batchSeconds: wholeNumber(0, 86_400).optional().describe("Gather events for this long, and push them as one."),
  urgent: flag.optional().describe("Pass batches, backlogs and mutes."),
  forward: z.string().trim().toLowerCase().optional().describe("A nats source, which takes it to another machine."),
}).refine(
  ({ drop, to, prompt, forward }) => !(drop && (to || prompt || forward)),
  "a route that drops cannot also have to, prompt or forward",
);

export type Route = z.output<typeof routeSchema>;

/** The configured name that `given` means, in any letter case. */
export function findSourceName(sources: Record<string, unknown>, given: string): string | undefined {
  return Object.keys(sources).find((name) => name.toLowerCase() === given.toLowerCase());
}
