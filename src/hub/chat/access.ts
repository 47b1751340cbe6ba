import { Refusal } from "../../base/errors.ts";
import type { Core } from "../core.ts";
import type { Person, Role } from "../store/people.ts";
import { ANONYMOUS, HTTP, parseChatId } from "./chat-id.ts";

/** Who may talk and who may approve. Only the CLI and the console reach the methods that change it. */
export class Access {
  constructor(private readonly core: Core) {}

  roleOf(source: string, id: string): Role | undefined {
    if (source === HTTP && id === ANONYMOUS)
      return this.core.settings.config.http.allowAnonymous ? "member" : undefined;
    return this.core.people.roleOf(source, id);
  }

  /** Whether anything may be sent to this chat now. */
  admitsChat(chat: string): boolean {
    const { source, place } = parseChatId(chat);
    return place.kind === "person" && place.thread === undefined && this.roleOf(source, place.id) !== undefined;
  }

  isApproverChat(chat: string): boolean {
    const { source, place } = parseChatId(chat);
    return place.kind === "person" && this.roleOf(source, place.id) === "approver";
  }

  allow(person: Person, by: string, tokenHash?: string): Promise<void> {
    return this.#change(
      by,
      `Admitted ${person.source}:${person.id} as ${person.role}${tokenHash ? ", with a new token" : ""}.`,
      () => this.core.people.save(person, tokenHash),
    );
  }

  remove(source: string, id: string, by: string): Promise<void> {
    return this.#change(by, `Removed ${source}:${id}.`, () => {
      if (this.core.people.remove(source, id)) return;
      const list = source === HTTP ? "sender list" : "access list";
      throw new Refusal("not-found", `"${id}" has no access to ${source}. See who has with: switchboard ${list}`);
    });
  }

  #change(by: string, detail: string, change: () => void): Promise<void> {
    return this.core.db.write(() => {
      change();
      this.core.audit.add("access", by, detail);
      this.core.db.afterCommit(() => this.core.signals.emit("access"));
    });
  }
}
