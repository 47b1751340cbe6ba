import * as z from "zod";
import { DAY, MINUTE } from "../../base/index.ts";
import { defineTool, type Tool } from "../../channel/tool.ts";
import { sourceOfChat } from "../access/index.ts";
import { Table, type Tx } from "../db/index.ts";
import { type Address, hostedRef, REMINDER, unpackAddress } from "../events/index.ts";
import type { Session } from "../sessions/session.ts";
import type { HostingParts } from "./layer.ts";

/** Just under the week after which a quiet conversation ends. */
const MAX_MINUTES = 10_000;
const MAX_WAITING = 5;
/** So that Claude cannot keep itself awake for ever. */
const MAX_A_DAY = 24;
const TOO_MANY = `A conversation may have ${MAX_WAITING} reminders waiting, and ${MAX_A_DAY} in a day. Say what is left to do.`;

interface Reminder {
  id: number;
  conversation: string;
  project: string;
  text: string;
  dueAt: number;
  /** Those of the run that set it, so that the same person pays for it and the same chats hear of it. */
  report?: Address["report"];
  source?: string;
  account?: string;
  isDone: boolean;
}

type Uses = Pick<HostingParts, "db" | "acceptor" | "lifecycle" | "runs" | "conversations" | "now">;

/** Claude's own timers. Claude Code's would end with its process. */
export class Reminders {
  readonly #table: Table<Reminder>;

  constructor(private readonly uses: Uses) {
    this.#table = new Table<Reminder>(uses.db, "reminders", { json: ["text", "report"], flag: ["isDone"] });
  }

  waiting(project: string): Reminder[] {
    return this.#table.select("where project = ? and not is_done order by due_at", project);
  }

  toolFor({ id: conversation, name: project }: Session): Tool {
    const { db, runs, lifecycle, now } = this.uses;
    return defineTool({
      description:
        "Have this conversation woken once, later, with a note to yourself. Nothing else outlasts your turn. Do not use it to wait for CI or an approval.",
      input: z.object({ minutes: z.number().positive().max(MAX_MINUTES), text: z.string().trim().min(1).max(2000) }),
      run: ({ minutes, text }) =>
        db.write((tx) => {
          const recent = this.#table.select("where conversation = ?", conversation);
          const waiting = recent.filter(({ isDone }) => !isDone);
          if (recent.length >= MAX_A_DAY || waiting.length >= MAX_WAITING) throw new Error(TOO_MANY);
          const [{ id = 0, source, account } = {}] = runs.table.open(conversation);
          const first = lifecycle.events.find(runs.table.eventsOf(id)[0]?.eventId ?? "");
          const report = first && unpackAddress(first.address).report;
          const dueAt = now() + Math.ceil(minutes * MINUTE);
          this.#table.insert(tx, { conversation, project, text, dueAt, source, account, report, isDone: false });
          return `You will be woken at ${new Date(dueAt).toJSON()}.`;
        }),
    });
  }

  /** Runs every few seconds. */
  fire(tx: Tx): void {
    const { acceptor, conversations, now } = this.uses;
    const due = this.#table.select("where not is_done and due_at <= ?", now());
    for (const { id, conversation, project, text, source = REMINDER, account, report } of due) {
      this.#table.change(tx, id, { isDone: true });
      const { folder, joinedBy, chat = joinedBy } = conversations.get(conversation) ?? {};
      if (!folder) continue;
      const quoted = hostedRef(conversation, { name: project, folder });
      acceptor.store(tx, {
        source: chat ? sourceOfChat(chat) : source,
        kind: REMINDER,
        text: `Your reminder: ${text}`,
        meta: { user_id: account?.slice(source.length + 1) },
        address: { lane: "direct", chat, report, quoted },
      });
    }
  }

  cancel(tx: Tx, conversation: string): void {
    tx.run("delete from reminders where conversation = ?", conversation);
  }

  prune(tx: Tx): void {
    tx.run("delete from reminders where is_done and due_at < ?", this.uses.now() - DAY);
  }
}
