import type * as z from "zod";
import { oneOf } from "../base/fields.ts";
import { compact, sameName, validate } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import type { Group } from "../hub/access/groups.ts";
import type { Person, Role } from "../hub/access/index.ts";
import { POLICIES } from "../hub/access/pairings.ts";
import type { accountChange } from "../hub/api/account-change.ts";
import { manifestOf } from "../sources/catalog.ts";
import { callHub } from "./client.ts";
import { confirm, curlLines, isInteractive, type JsonOption, listing, print, report } from "./output.ts";

/** Who may talk: people on chat platforms and forges, and senders over HTTP. */

interface AccountOptions extends JsonOption {
  approver?: boolean;
  person?: string;
  sessions?: string;
}

type GroupOptions = { allow?: string; mention: boolean };

const splitList = (text?: string): string[] | undefined =>
  text === undefined ? undefined : compact(text.split(/[,，]/).map((each) => each.trim()));

/** A command that only names a person or sessions leaves the role alone. Otherwise no --approver means a member. */
function accountParams({ approver, person, sessions }: AccountOptions): z.input<typeof accountChange> {
  const keepsRole = approver === undefined && (person !== undefined || sessions !== undefined);
  return { role: keepsRole ? undefined : roleOf(approver), person, sessions: splitList(sessions) };
}

/** The person and the limit, for a list or a sentence. Empty if there is neither. */
function describeScope({ person, sessions }: Pick<Person, "person" | "sessions">): string {
  return [person && `person ${person}`, sessions && `only in ${sessions.join(", ")}`].filter(Boolean).join("; ");
}

const roleOf = (approver?: boolean): Role => (approver ? "approver" : "member");

export async function pair(code: string, { approver }: AccountOptions): Promise<void> {
  const { source, person, name } = await callHub("findPairing", { code });
  print(`This code belongs to ${name ?? "someone"} (${source} id ${person}).`);
  const question = "May they approve tool calls? That is as good as a shell on this machine.";
  const role = roleOf(approver ?? (isInteractive() && (await confirm(question, false))));
  announce(await callHub("pair", { code, role }));
}

export async function allow(source: string, id: string, options: AccountOptions): Promise<void> {
  announce(await callHub("allow", { source, id, ...accountParams(options) }));
}

function announce({ source, id, name, role, isOnForge, ...scope }: Person & { isOnForge?: boolean }): void {
  const promote = `switchboard access allow ${source} ${id} --approver`;
  if (isOnForge) print(`Claude now reads the mentions and reviews of ${name ?? `the user ${id}`} on ${source}.`);
  else if (role === "approver") print(`${id} may now talk on ${source}, and answer permission prompts.`);
  else print(`${id} may now talk on ${source}, but not approve. To let them: ${promote}`);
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

export async function addGroup(source: string, id: string, options: GroupOptions): Promise<void> {
  const allow = splitList(options.allow);
  const group = await callHub("allowGroup", { source, id, allow, requireMention: options.mention });
  const people = group.allow.join(", ") || "nobody yet (add --allow ID,ID)";
  print(`In ${id}, Claude hears ${people}${group.requireMention ? ", when they mention the bot" : ""}.`);
}

export async function removeGroup(source: string, id: string): Promise<void> {
  await callHub("removeGroup", { source, id });
  print(`The group ${id} is closed.`);
}

export async function list(options: JsonOption): Promise<void> {
  const describePerson = (person: Person): string => [person.name, describeScope(person)].filter(Boolean).join("; ");
  const describeGroup = ({ allow, requireMention }: Group): string =>
    `${allow.join(", ") || "nobody"}${requireMention ? " (mention needed)" : ""}`;
  report(options, await callHub("listAccess", {}), ({ policies, people, groups, pairings }) => {
    const rows = [
      ...policies.map(({ source, policy }) => [source, "policy", policy]),
      ...people.map((each) => [each.source, each.role, each.id, describePerson(each)]),
      ...groups.map((each) => [each.source, "group", each.id, describeGroup(each)]),
      ...pairings.map((each) => [each.source, "waiting", each.person, `${each.name ?? ""} (ask them for their code)`]),
    ];
    return listing(rows, "No chat source yet. Add one with: switchboard source add telegram");
  });
}

export async function addSender(name: string, options: AccountOptions & { token?: string }): Promise<void> {
  const find = async () => (await callHub("listSenders", {})).find((each) => each.name === name);
  const params = { name, ...accountParams(options) };
  const { token: given, approver, person, sessions } = options;
  const isChange = given === undefined && (approver ?? person ?? sessions) !== undefined && (await find());
  if (isChange) await callHub("changeSender", params);
  const token = isChange ? undefined : (await callHub("addSender", { ...params, token: given })).token;
  const sender = await find();
  const { http, faults } = await callHub("status", {});
  const scope = describeScope(sender ?? {});
  const may = `${name} may now send messages${sender?.role === "approver" ? " and answer permission prompts" : ""}${scope && ` (${scope})`}.`;
  report(options, { name, token }, () => [
    token ? `${may} The token is shown only once:\n  ${token}` : `${may} The token stays the same.`,
    token && http.url && `Read replies in one terminal, and send from another:\n${curlLines(http.url, token)}`,
    ...faults.map((fault) => `Fault: ${fault}`),
  ]);
}

export async function listSenders(options: JsonOption): Promise<void> {
  const senders = await callHub("listSenders", {});
  const rows = senders.map(({ name, role, ...scope }) => [name, role, describeScope(scope)]);
  report(options, senders, () => listing(rows, "No senders. Add one with: switchboard sender add NAME"));
}

export async function removeSender(name: string): Promise<void> {
  await callHub("removeSender", { name });
  print(`${name} is removed. The token no longer works, and their waiting messages are filtered.`);
}
