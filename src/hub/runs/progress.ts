import { describeDuration, SECOND } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import { parseChatId } from "../access/index.ts";
import { isEntitled } from "../approvals/policy.ts";
import type { Prompts } from "../approvals/prompts.ts";
import { demandOf } from "../approvals/rules.ts";
import { assign, type Tx } from "../db/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { Session } from "../sessions/session.ts";
import type { Run } from "./run-table.ts";
import type { Runs } from "./runs.ts";

const SHOW_AFTER_MS = 10 * SECOND;
/** Well within every platform's rate limit for edits, with many chats waiting at once. */
const EDIT_EVERY_MS = 10 * SECOND;

interface Uses
  extends Pick<RoutingParts, "db" | "settings" | "access" | "sources" | "lifecycle" | "outbox" | "registry" | "now"> {
  runs: Runs;
  prompts: Prompts;
}

/** Keeps one message up to date in each chat that waits on a long turn. */
export class Progress {
  /** When each message was last written, and what it said. After a restart it is simply written again. */
  readonly #written = new Map<string, { at: number; text: string }>();
  /** Whether any is stored, so that an idle hub need not ask. An earlier hub may have left some. */
  readonly #stored = { isPossible: true };

  constructor(private readonly uses: Uses) {}

  /** Runs every few seconds. What is shown is stored, so a message is also closed after a crash. */
  update(tx: Tx): void {
    const { db, runs, registry, now } = this.uses;
    const waiting = new Map<string, { run: Run; session: Session; chat: string }>();
    for (const run of runs.table.open().filter(({ startedAt }) => now() - startedAt >= SHOW_AFTER_MS)) {
      const session = registry.get(run.by.id);
      if (session)
        for (const chat of this.#waitingChats(session)) waiting.set(keyOf(run.id, chat), { run, session, chat });
    }
    if (waiting.size === 0 && !this.#stored.isPossible) return;
    assign(tx, this.#stored, "isPossible", waiting.size > 0);
    const sql = "select run, chat, started_at as startedAt from progress";
    for (const { run, chat, startedAt } of db.all<{ run: number; chat: string; startedAt: number }>(sql))
      if (!waiting.has(keyOf(run, chat))) this.#close(tx, run, chat, startedAt);
    for (const { run, session, chat } of waiting.values()) this.#show(tx, run, session, chat);
  }

  #waitingChats(session: Session): string[] {
    const { lifecycle, sources } = this.uses;
    return [...lifecycle.tallies.heldBy(session.id, "seen")].flatMap(({ address: { chat }, source: name }) =>
      chat && sources.get(name)?.source?.edit ? chat : [],
    );
  }

  #show(tx: Tx, run: Run, session: Session, chat: string): void {
    const { outbox, now } = this.uses;
    const key = keyOf(run.id, chat);
    const text = `${session.name} is working (${describeDuration(now() - run.startedAt)})${this.#activity(session, chat)}`;
    const last = this.#written.get(key);
    // A chat that is behind, as under a rate limit, gets no further edits to catch up on.
    if (last?.text === text || Math.abs(now() - (last?.at ?? 0)) < EDIT_EVERY_MS || outbox.pending(chat, 1).length > 0)
      return;
    tx.run("insert or ignore into progress values (?, ?, ?)", chat, run.id, run.startedAt);
    const body = { passages: [{ text }], silent: true, from: session.ref };
    if (outbox.find(key)) outbox.post(tx, { chat, kind: "progress", body: { ...body, replaces: key } });
    else outbox.post(tx, { key, chat, kind: "progress", body });
    tx.afterCommit(() => this.#written.set(key, { at: now(), text }));
  }

  #activity({ id, name, activity }: Session, chat: string): string {
    const { prompts, access, settings } = this.uses;
    if (prompts.table.holdsUp(id)) return ": waiting for approval";
    if (!activity) return "";
    const { source, place } = parseChatId(chat);
    const account = access.isApproverChat(chat) ? access.find(source, place.id) : undefined;
    const call = { sessionName: name, toolName: activity.tool, input: activity.input, isPreview: true };
    const maySee = account && isEntitled(account, name, demandOf(settings.config.permissions.rules, call));
    const input = maySee ? excerpt(settings.mask(activity.input), 200) : "";
    return `: ${excerpt(activity.tool, 80)} ${input}`.trimEnd();
  }

  #close(tx: Tx, id: number, chat: string, startedAt: number): void {
    const { outbox, runs, now } = this.uses;
    const key = keyOf(id, chat);
    const run = runs.table.get(id);
    const took = describeDuration((run?.endedAt ?? now()) - startedAt);
    const text = ["failed", "stopped", "retried"].includes(run?.outcome ?? "")
      ? `The turn broke off after ${took}.`
      : `Worked for ${took}.`;
    tx.run("delete from progress where chat = ? and run = ?", chat, id);
    outbox.post(tx, { chat, kind: "progress", body: { passages: [{ text }], replaces: key } });
    tx.afterCommit(() => this.#written.delete(key));
  }
}

const keyOf = (run: number, chat: string): string => `progress ${run} ${chat}`;
