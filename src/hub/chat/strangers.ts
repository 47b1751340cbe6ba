import { obtain, PerMinute } from "../../base/index.ts";
import type { IncomingMessage } from "../../sources/source.ts";
import { directChatId, type Person, type Principal, type Role } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { MessageParts } from "../outbox/layer.ts";
import type { RunningSource } from "../sources/running-source.ts";

/** A stranger is sent their code this many times. */
const ANSWERS = 2;
/** New codes that one source gives out. Past this, strangers get silence until the next minute. */
const CODES_PER_MINUTE = 30;

/** What someone with no access gets, and how they are let in. */
export class Strangers {
  readonly #codes = new Map<string, PerMinute>();

  constructor(private readonly uses: Pick<MessageParts, "db" | "access" | "audit" | "pairings" | "outbox" | "now">) {}

  async turnAway(running: RunningSource, message: IncomingMessage, name?: string): Promise<void> {
    const { name: source, source: platform } = running;
    const { sender, group, historyOnly } = message;
    const { db, access, audit, pairings, outbox, now } = this.uses;
    const policy = access.policyOf(source);
    const where = group ? `in the group ${group}, where they have no access` : "directly, and has no access";
    const note = policy === "disabled" ? " (the source is disabled)" : "";
    audit.addStranger(`${source}:${sender.id}`, `${name ?? "Someone"} wrote ${where}${note}.`);
    if (group || historyOnly || sender.isBot || policy !== "pairing" || platform?.pairing === false) return;
    const asked = pairings.of(source, sender.id)?.asked ?? 0;
    if (asked >= ANSWERS) return;
    if (asked === 0 && obtain(this.#codes, source, () => new PerMinute(now)).add() > CODES_PER_MINUTE) return;

    await db.write((tx) => {
      const pairing = pairings.ask(tx, source, sender.id, name ?? null);
      tx.afterCommit(() => access.changes.announce());
      if (!pairing || pairing.asked > ANSWERS) return;
      const passages = [
        { text: "To be let in, have the owner of this bot run this within the hour:" },
        { code: `switchboard pair ${pairing.code}` },
      ];
      outbox.post(tx, { chat: directChatId(source, sender.id), kind: "pairing", body: { passages } });
    });
  }

  pair(tx: Tx, code: string, role: Role, by: Principal): Person {
    const { source, person: id, name } = this.uses.pairings.find(code);
    const account = { source, id, name, role };
    this.uses.access.allow(tx, account, by);
    const welcome = `You are paired${role === "approver" ? ", and may answer permission prompts" : ""}. Send your message again, or /help.`;
    this.uses.outbox.notify(tx, directChatId(source, id), welcome);
    return account;
  }
}
