import * as z from "zod";
import { invalid, sameName } from "../../base/index.ts";
import type { Person } from "../access/index.ts";
import { personName } from "../approvals/rules.ts";
import type { Hub } from "../hub.ts";

export const role = z.enum(["member", "approver"]);

/** A form has no shell to take away the quotes of `"*"`. */
const unquote = (text: string): string => text.replace(/^[\s"'“”‘’]+|[\s"'“”‘’]+$/g, "");

const sessionNames = z
  .array(z.string().max(200))
  .min(1, 'name at least one session, or "*" for all')
  .max(100)
  .transform((names) => (names.some((name) => /^\*+$/.test(name)) ? null : names));

/**
 * A change to an account, as typed at the CLI or in the console. What is left out stays as it was.
 * An empty name removes the person, and "*" the limit.
 */
export const accountChange = z.object({
  role: role.optional(),
  person: z
    .string()
    .transform((typed) => personName(typed).replace(/^(["'])(.*)\1$/, "$2"))
    .pipe(z.string().regex(/^[^\p{C},*]{0,64}$/u, "a person has one name of up to 64 characters, with no comma or *"))
    .transform((name) => name || null)
    .optional(),
  sessions: z
    .array(z.string().max(10_000))
    .transform((lists) => lists.flatMap((list) => list.split(/[,，]/).map(unquote)).filter(Boolean))
    .pipe(sessionNames)
    .optional(),
});

/** The account to save for this change. Call it in the transaction that saves it. */
export function changedAccount(hub: Hub, source: string, id: string, change: z.output<typeof accountChange>): Person {
  const before = hub.people.find(source, id);
  const added = change.sessions?.filter((name) => !before?.sessions?.includes(name));
  if (added) refuseUnknownNames(hub, added);
  return { ...change, source, id, name: null, role: change.role ?? before?.role ?? "member" };
}

function refuseUnknownNames({ db, settings }: Hub, names: string[]): void {
  const projects = Object.keys(settings.config.projects);
  // Then there are only terminal sessions, which get their names as they start.
  if (projects.length === 0) return;
  const sessions = db.all<{ name: string }>("select distinct name from sessions").map(({ name }) => name);
  const known = [...projects, ...sessions];
  const unknown = names.find((name) => !name.includes("*") && !known.some((each) => sameName(each, name)));
  const fix = "For a terminal session, start it once first, or give a pattern with *.";
  if (unknown)
    throw invalid(`No project or session is named "${unknown}". The projects are: ${projects.join(", ")}. ${fix}`);
}
