import { Refusal } from "../../base/errors.ts";
import type { Place } from "../../sources/source.ts";
import { ANONYMOUS, directChatId, HTTP, isFromFleet, parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import { unpackAddress } from "../delivery/address.ts";
import { notify } from "../post.ts";
import type { Group } from "../store/groups.ts";
import type { Pairing } from "../store/pairings.ts";
import type { Person, Role } from "../store/people.ts";

/** What a stranger's direct message gets: a code, or silence. "disabled" shuts out everyone. */
export const POLICIES = ["pairing", "allowlist", "disabled"] as const;
export type Policy = (typeof POLICIES)[number];

/** Who may talk and who may approve. Only the CLI and the console reach the methods that change it. */
export class Access {
  constructor(private readonly core: Core) {}

  policyOf(source: string): Policy {
    return (this.core.kept.get(":policy", source) as Policy | undefined) ?? "pairing";
  }

  roleOf(source: string, id: string): Role | undefined {
    if (source === HTTP && id === ANONYMOUS)
      return this.core.settings.config.http.allowAnonymous ? "member" : undefined;
    return this.#isOn(source) ? this.core.people.roleOf(source, id) : undefined;
  }

  /** Whether this person may talk in this chat. It is the person who is checked, never the room. */
  admits(chat: string, person: string): boolean {
    const { source, place } = parseChatId(chat);
    if (place.kind === "person") return place.id === person && this.roleOf(source, person) !== undefined;
    return this.#isOn(source) && (this.core.groups.find(source, place.id)?.allow.includes(person) ?? false);
  }

  /** Whether anything may be sent to this chat now. */
  admitsChat(chat: string): boolean {
    if (isFromFleet(this.core.settings.config, chat)) return true;
    const { source, place } = parseChatId(chat);
    if (place.kind === "group") {
      const id = String(this.core.kept.get(":moved", `${source} ${place.id}`) ?? place.id);
      return this.#isOn(source) && this.core.groups.find(source, id) !== undefined;
    }
    return this.roleOf(source, place.id) !== undefined && !(source === HTTP && place.thread);
  }

  isApproverChat(chat: string): boolean {
    const { source, place } = parseChatId(chat);
    return place.kind === "person" && this.roleOf(source, place.id) === "approver";
  }

  places(source: string): Place[] {
    const people = this.core.people
      .all()
      .flatMap((person): Place[] => (person.source === source ? [{ kind: "person", id: person.id }] : []));
    return [
      ...people,
      ...this.core.groups
        .all()
        .flatMap((group): Place[] => (group.source === source ? [{ kind: "group", id: group.id }] : [])),
    ];
  }

  async admitOwner(source: string, id: string): Promise<void> {
    const { kept, db } = this.core;
    if (kept.get(":owner", source)) return;
    await this.allow({ source, id, name: null, role: "approver" }, `${source}, whose account it is`);
    await db.write(() => kept.set(":owner", source, true));
  }

  /** Replies to the old id still go out, for as long as the new one has access. */
  async moveGroup(source: string, from: string, to: string): Promise<void> {
    const { groups, kept } = this.core;
    const group = groups.find(source, from);
    if (!group) return;
    await this.#change(source, `The group ${from} is now ${to}.`, () => {
      if (!groups.find(source, to)) groups.save({ ...group, id: to });
      groups.remove(source, from);
      kept.set(":moved", `${source} ${from}`, to);
    });
  }

  allow(person: Person, by: string, tokenHash?: string): Promise<void> {
    const { source, id, role } = person;
    return this.#change(by, `Admitted ${source}:${id} as ${role}${tokenHash ? ", with a token" : ""}.`, () => {
      this.core.people.save(person, tokenHash);
      this.core.pairings.remove(source, id);
    });
  }

  findPairing(code: string): Pairing {
    const pairing = this.core.pairings.find(code.trim().toLowerCase());
    if (pairing) return pairing;
    throw new Refusal(
      "not-found",
      `The code ${code} is not waiting. Codes last an hour; a new message to the bot gets a new one.`,
    );
  }

  async pair(code: string, role: Role, by: string): Promise<Person> {
    const { source, person: id, name } = this.findPairing(code);
    const person = { source, id, name, role };
    await this.allow(person, by);
    const welcome = `You are paired${role === "approver" ? ", and may answer permission prompts" : ""}. Send your message again, or /help.`;
    await this.core.db.write(() => notify(this.core, directChatId(source, id), welcome));
    return person;
  }

  /** From groups too. What they wrote directly and is still waiting goes with them. */
  remove(source: string, id: string, by: string): Promise<void> {
    const { people, groups } = this.core;
    return this.#change(by, `Removed ${source}:${id}.`, () => {
      const theirGroups = groups.all().filter((group) => group.source === source && group.allow.includes(id));
      for (const group of theirGroups) groups.save({ ...group, allow: group.allow.filter((other) => other !== id) });
      this.#withdrawWaiting(directChatId(source, id));
      if (people.remove(source, id) || theirGroups.length > 0) return;
      throw new Refusal(
        "not-found",
        `"${id}" has no access to ${source}. See who has with: switchboard ${source === HTTP ? "sender" : "access"} list`,
      );
    });
  }

  setPolicy(source: string, policy: Policy, by: string): Promise<void> {
    return this.#change(by, `Set the policy of ${source} to ${policy}.`, () =>
      this.core.kept.set(":policy", source, policy),
    );
  }

  allowGroup(group: Group, by: string): Promise<void> {
    const detail = `Opened the group ${group.source}:${group.id} to ${group.allow.join(", ") || "nobody"}.`;
    return this.#change(by, detail, () => this.core.groups.save(group));
  }

  removeGroup(source: string, id: string, by: string): Promise<void> {
    return this.#change(by, `Closed the group ${source}:${id}.`, () => {
      if (!this.core.groups.remove(source, id))
        throw new Refusal("not-found", `${source} has no group ${id}. See: switchboard access list`);
    });
  }

  #withdrawWaiting(direct: string): void {
    const { events } = this.core;
    for (const { address, state, n } of events.openTallies()) {
      const { chat } = unpackAddress(address);
      if ((state !== "queued" && state !== "parked") || (chat !== direct && !chat?.startsWith(`${direct}/`))) continue;
      for (const event of events.waiting(state, [address], n))
        events.move(event, { state: "filtered", reason: "Its sender was removed." });
    }
  }

  #isOn(source: string): boolean {
    return (
      source === HTTP ||
      (Object.hasOwn(this.core.settings.config.sources, source) && this.policyOf(source) !== "disabled")
    );
  }

  #change(by: string, detail: string, change: () => void): Promise<void> {
    return this.core.db.write(() => {
      change();
      this.core.audit.add("access", by, detail);
      this.core.db.afterCommit(() => this.core.signals.emit("access"));
    });
  }
}
