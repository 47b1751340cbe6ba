import { Changes, notFound } from "../../base/index.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { Place } from "../../sources/source.ts";
import { OWNER } from "../../sources/web/source.ts";
import type { Tx } from "../db/index.ts";
import type { HomeParts } from "../home/layer.ts";
import type { AuditTable } from "./audit.ts";
import { ANONYMOUS, chatId, directChatId, HTTP, isMailbox, parseChatId, sourceOfChat } from "./chat-id.ts";
import type { Group, GroupTable } from "./groups.ts";
import type { PairingTable, Policy } from "./pairings.ts";
import type { PeopleTable, Person, Role } from "./people.ts";
import { type Actor, hubFor } from "./principal.ts";

interface Uses extends Pick<HomeParts, "db" | "settings"> {
  people: PeopleTable;
  groups: GroupTable;
  pairings: PairingTable;
  audit: AuditTable;
}

/** Who may talk and who may approve. Only the CLI and the console reach the methods that change it. */
export class Access {
  readonly changes = new Changes();
  /** Hears of an account that is admitted or changed. Like those below, a listener runs in the same transaction. */
  readonly onAllow = new Set<(tx: Tx, account: Person) => void>();
  /** Hears of a person or a group that is removed. */
  readonly onRemoval = new Set<(tx: Tx, chat: string) => void>();
  /** Hears next of an account whose name may go to someone else, and must leave nothing to inherit. */
  readonly onNameFreed = new Set<(tx: Tx, chat: string) => void>();
  /** Hears of a source that turns out to have another bot than before. */
  readonly onNewBot = new Set<(tx: Tx, source: string) => void>();

  constructor(private readonly uses: Uses) {}

  policyOf(source: string): Policy {
    return this.uses.db.value<Policy>("select policy from source_access where source = ?", source) ?? "pairing";
  }

  /** The account, if it has access now. */
  find(source: string, id: string): Person | undefined {
    if (source === HTTP && id === ANONYMOUS)
      return this.uses.settings.config.http.allowAnonymous ? { source, id, name: null, role: "member" } : undefined;
    return this.#isOn(source) ? this.uses.people.find(source, id) : undefined;
  }

  roleOf(source: string, id: string): Role | undefined {
    return this.find(source, id)?.role;
  }

  /** Every approver who has access now. */
  approvers(): Person[] {
    return this.uses.people.all().filter(({ source, role }) => role === "approver" && this.#isOn(source));
  }

  /** Whether the chat's source decides for itself who may write. Nobody in such a chat is one of our people. */
  hasOwnGate(chat: string): boolean {
    const entry = this.uses.settings.sourceEntry(sourceOfChat(chat));
    return (entry && manifestOf(entry).hasOwnGate?.(entry)) ?? false;
  }

  /** Whether this person may talk in this chat. It is the person who is checked, never the room. */
  admits(chat: string, person: string): boolean {
    if (this.hasOwnGate(chat)) return true;
    const { source, place } = parseChatId(chat);
    if (place.kind === "person") return place.id === person && this.roleOf(source, person) !== undefined;
    return this.#isOn(source) && (this.uses.groups.find(source, place.id)?.allow.includes(person) ?? false);
  }

  /** Whether anything may be sent to this chat now. */
  admitsChat(chat: string): boolean {
    if (this.hasOwnGate(chat)) return true;
    const { source, place } = parseChatId(chat);
    const { groups } = this.uses;
    if (place.kind === "group")
      return this.#isOn(source) && groups.find(source, groups.currentId(source, place.id)) !== undefined;
    return this.roleOf(source, place.id) !== undefined && !(isMailbox(chat) && place.thread);
  }

  isApproverChat(chat: string): boolean {
    const { source, place } = parseChatId(chat);
    return place.kind === "person" && this.roleOf(source, place.id) === "approver";
  }

  places(source: string): Place[] {
    const inSource = (kind: Place["kind"], rows: { source: string; id: string }[]): Place[] =>
      rows.flatMap((row) => (row.source === source ? { kind, id: row.id } : []));
    return [...inSource("person", this.uses.people.all()), ...inSource("group", this.uses.groups.all())];
  }

  /** Once only, so that a later removal holds. */
  admitOwner(tx: Tx, source: string, id: string): void {
    const sql = `insert into source_access (source, has_admitted_owner) values (?, 1)
      on conflict do update set has_admitted_owner = 1 where not has_admitted_owner`;
    if (tx.run(sql, source).changes > 0)
      this.allow(tx, { source, id, name: null, role: "approver" }, hubFor(`${source}, whose account it is`));
  }

  /** Records the bot account that the source is signed in as. */
  useBot(tx: Tx, source: string, account: string): void {
    const before = this.uses.db.value<string>("select account from chat_accounts where source = ?", source);
    if (before === account) return;
    tx.run("replace into chat_accounts values (?, ?)", source, account);
    if (before) for (const listener of this.onNewBot) listener(tx, source);
  }

  /** Replies to the old id still go out, for as long as the new one has access. */
  moveGroup(tx: Tx, source: string, from: string, to: string): void {
    if (this.uses.groups.move(tx, source, from, to)) this.record(tx, hubFor(source), `The group ${from} is now ${to}.`);
  }

  allow(tx: Tx, account: Person, by: Actor, tokenHash?: string): void {
    const { people, pairings } = this.uses;
    const { source, id } = account;
    const before = people.find(source, id);
    // A restored backup, or a removal by an earlier release, may have left something under this name.
    if (!before && this.#isGivenName(source, id)) this.#endChat(tx, source, id);
    people.save(tx, account, tokenHash);
    pairings.remove(tx, source, id);
    for (const listener of this.onAllow) listener(tx, account);
    this.record(tx, by, describeChange(before, people.find(source, id) ?? account, tokenHash !== undefined));
  }

  /** From groups too. What they wrote directly and is still open goes with them. */
  remove(tx: Tx, source: string, id: string, by: Actor): void {
    const { people, groups } = this.uses;
    const theirGroups = groups.all().filter((group) => group.source === source && group.allow.includes(id));
    for (const group of theirGroups) groups.save(tx, { ...group, allow: group.allow.filter((other) => other !== id) });
    const list = `switchboard ${source === HTTP ? "sender" : "access"} list`;
    if (!people.remove(tx, source, id) && theirGroups.length === 0)
      throw notFound(`"${id}" has no access to ${source}. See who has with: ${list}`);
    this.#endChat(tx, source, id);
    this.record(tx, by, `Removed ${source}:${id}.`);
  }

  setPolicy(tx: Tx, source: string, policy: Policy, by: Actor): void {
    this.record(tx, by, `Set the policy of ${source} to ${policy} (was: ${this.policyOf(source)}).`);
    const sql = "insert into source_access (source, policy) values (?1, ?2) on conflict do update set policy = ?2";
    tx.run(sql, source, policy);
  }

  allowGroup(tx: Tx, group: Group, by: Actor): void {
    const [was, now] = [this.uses.groups.find(group.source, group.id), group].map(
      (each) => each && `${each.allow.join(", ") || "nobody"}${each.requireMention ? "" : ", with no mention needed"}`,
    );
    this.uses.groups.save(tx, group);
    this.record(tx, by, `Opened the group ${group.source}:${group.id} to ${now}${was ? ` (was: ${was})` : ""}.`);
  }

  removeGroup(tx: Tx, source: string, id: string, by: Actor): void {
    if (!this.uses.groups.remove(tx, source, id))
      throw notFound(`${source} has no group ${id}. See: switchboard access list`);
    for (const listener of this.onRemoval) listener(tx, chatId(source, { kind: "group", id }));
    this.record(tx, by, `Closed the group ${source}:${id}.`);
  }

  /** Writes a change of access to the audit log, and announces it. */
  record(tx: Tx, by: Actor, detail: string): void {
    this.uses.audit.add(tx, "access", by, detail);
    tx.afterCommit(() => this.changes.announce());
  }

  #endChat(tx: Tx, source: string, id: string): void {
    const listeners = [...this.onRemoval, ...(this.#isGivenName(source, id) ? this.onNameFreed : [])];
    for (const listener of listeners) listener(tx, directChatId(source, id));
  }

  /** Whether the id is a name that the owner gives out. A platform's id always means the same person. */
  #isGivenName(source: string, id: string): boolean {
    return source === HTTP || (source === this.uses.settings.webSource && id !== OWNER);
  }

  #isOn(source: string): boolean {
    if (source === HTTP) return true;
    return this.uses.settings.sourceEntry(source) !== undefined && this.policyOf(source) !== "disabled";
  }
}

function describeChange(before: Person | undefined, after: Person, hasNewToken: boolean): string {
  const { source, id, role, person, sessions } = after;
  const who = `${source}:${id}`;
  const [was, reach] = [before, after].map((each) => each?.sessions?.join(", ") ?? "all sessions");
  if (!before) {
    const details = [person && `as the person ${person}`, sessions && `only for ${reach}`];
    return `${[`Admitted ${who} as ${role}`, hasNewToken && "with a token", ...details].filter(Boolean).join(", ")}.`;
  }
  const changes = [
    role !== before.role && `${role === "approver" ? "Promoted" : "Demoted"} ${who} to ${role} (was: ${before.role}).`,
    reach !== was && `${sessions ? `Limited ${who} to ${reach}` : `Lifted the limit on ${who}`} (was: ${was}).`,
    person !== before.person && `Set the person of ${who} to ${person ?? "none"} (was: ${before.person ?? "none"}).`,
    hasNewToken && `Gave ${who} a new token.`,
  ];
  return changes.filter(Boolean).join(" ") || `Left ${who} as ${role}, with no change.`;
}
