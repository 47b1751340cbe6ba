import { oneOf } from "../base/fields.ts";
import { sameName } from "../base/glob.ts";
import { validate } from "../base/validate.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { POLICIES } from "../hub/access/pairings.ts";
import type { Person, Role } from "../hub/access/people.ts";
import { manifestOf } from "../sources/catalog.ts";
import { callHub, type HubPeer, withHub } from "./client.ts";
import { confirm, isInteractive, type JsonOption, print, report, table } from "./output.ts";

interface RoleOption {
  approver?: boolean;
}

export interface AccountOptions extends RoleOption {
  person?: string;
  sessions?: string;
}

const splitList = (text?: string): string[] | undefined =>
  text
    ?.split(/[,，]/)
    .map((each) => each.trim())
    .filter(Boolean);

/** A command that only names a person or sessions leaves the role alone. Otherwise no --approver means a member. */
export function accountParams({ approver, person, sessions }: AccountOptions): {
  role?: Role;
  person?: string;
  sessions?: string[];
} {
  const keepsRole = approver === undefined && (person !== undefined || sessions !== undefined);
  return { role: keepsRole ? undefined : roleOf(approver), person, sessions: splitList(sessions) };
}

/** The person and the limit, for a list or a sentence. Empty if there is neither. */
export function describeScope({ person, sessions }: Pick<Person, "person" | "sessions">): string {
  return [person && `person ${person}`, sessions && `only in ${sessions.join(", ")}`].filter(Boolean).join("; ");
}

const roleOf = (approver?: boolean): Role => (approver ? "approver" : "member");

export async function pair(code: string, options: RoleOption): Promise<void> {
  await withHub((hub) => pairWith(hub, code, options));
}

export async function pairWith(hub: HubPeer, code: string, { approver }: RoleOption): Promise<void> {
  const { source, person, name } = await hub.call("findPairing", { code });
  print(`This code belongs to ${name ?? "someone"} (${source} id ${person}).`);
  const question = "May they approve tool calls? That is as good as a shell on this machine.";
  const role = roleOf(approver ?? (isInteractive() && (await confirm(question, false))));
  announce(await hub.call("pair", { code, role }));
}

export async function allow(source: string, id: string, options: AccountOptions): Promise<void> {
  announce(await callHub("allow", { source, id, ...accountParams(options) }));
}

function announce({ source, id, name, role, isOnForge, ...scope }: Person & { isOnForge?: boolean }): void {
  print(
    isOnForge
      ? `Claude now reads the mentions and reviews of ${name ?? `the user ${id}`} on ${source}.`
      : role === "approver"
        ? `${id} may now talk on ${source}, and answer permission prompts.`
        : `${id} may now talk on ${source}, but not approve. To let them: switchboard access allow ${source} ${id} --approver`,
  );
  if (describeScope(scope)) print(`Their account: ${describeScope(scope)}.`);
}

export async function remove(source: string, id: string): Promise<void> {
  await callHub("remove", { source, id });
  print(`${id} no longer has access to ${source} or its groups, and their waiting direct messages are filtered.`);
  const entry = Object.entries(loadConfig(findHome()).config.sources).find(([name, { type }]) =>
    [name, type].some((each) => sameName(each, source)),
  )?.[1];
  if (entry && "authors" in manifestOf(entry).options)
    print(`This does not bar someone whom "authors" or the forge's own membership admits: see docs/forges.md.`);
}

export async function policy(source: string, given: string): Promise<void> {
  const chosen = validate(oneOf(...POLICIES), given, "POLICY");
  await callHub("setPolicy", { source, policy: chosen });
  print(`The policy of ${source} is now ${chosen}.`);
}

export async function addGroup(
  source: string,
  id: string,
  options: { allow?: string; mention: boolean },
): Promise<void> {
  const allow = splitList(options.allow);
  const group = await callHub("allowGroup", { source, id, allow, requireMention: options.mention });
  print(
    `In ${id}, Claude hears ${group.allow.join(", ") || "nobody yet (add --allow ID,ID)"}${group.requireMention ? ", when they mention the bot" : ""}.`,
  );
}

export async function removeGroup(source: string, id: string): Promise<void> {
  await callHub("removeGroup", { source, id });
  print(`The group ${id} is closed.`);
}

export async function list(options: JsonOption): Promise<void> {
  report(options, await callHub("listAccess", {}), ({ policies, people, groups, pairings }) => {
    const rows = [
      ...policies.map(({ source, policy }) => [source, "policy", policy]),
      ...people.map(({ source, id, name, role, ...scope }) => [
        source,
        role,
        id,
        [name, describeScope(scope)].filter(Boolean).join("; "),
      ]),
      ...groups.map(({ source, id, allow, requireMention }) => [
        source,
        "group",
        id,
        `${allow.join(", ") || "nobody"}${requireMention ? " (mention needed)" : ""}`,
      ]),
      ...pairings.map(({ source, person, name }) => [
        source,
        "waiting",
        person,
        `${name ?? ""} (ask them for their code)`,
      ]),
    ];
    return rows.length > 0 ? table(rows) : ["No chat source yet. Add one with: switchboard source add telegram"];
  });
}
