import type { TurnEnd } from "../../agents/claude/events.ts";
import { KIB } from "../../base/units.ts";
import { type EndedCall, findBlocked } from "../../confinement/blocked.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Tx } from "../db/transaction.ts";
import { type EventRow, holderOf } from "../events/event.ts";
import { nameEvents } from "../events/presentation.ts";
import type { WorkParts } from "../faults/layer.ts";
import { answerWithNotice } from "../outbox/event-notices.ts";
import type { Session } from "../sessions/session.ts";
import type { Budget } from "./budget.ts";
import type { Conversations } from "./conversations.ts";
import type { HostedProcess } from "./driver.ts";
import type { Failures } from "./failures.ts";
import type { Faults } from "./faults.ts";
import { answerChats, type FinalTextUses, postText } from "./final-text.ts";

interface Uses extends FinalTextUses, Pick<WorkParts, "lifecycle" | "held" | "runs" | "db" | "log"> {
  budget: Budget;
  conversations: Conversations;
  faults: Faults;
  failures: Failures;
}

/** Stores the beginning and the end of each hosted turn, and settles the events that it covered. */
export class HostedTurns {
  constructor(private readonly uses: Uses) {}

  /** `isStored`: Claude Code has echoed the message, and so has a conversation to resume. */
  seen(tx: Tx, { session, conversation }: HostedProcess, ids: readonly string[], isStored: boolean): void {
    const events = this.#held(session, ids);
    this.uses.held.see(tx, session, events, true);
    this.uses.runs.begin(tx, session, events);
    if (isStored) this.uses.conversations.change(tx, conversation.id, { isStarted: true });
  }

  spent(tx: Tx, { session, conversation: { id } }: HostedProcess, usd: number): void {
    const { runs, budget, conversations } = this.uses;
    const run = runs.begin(tx, session, [], usd > 0 ? "Claude went on by itself" : undefined);
    if (run) budget.add(tx, run, usd);
    conversations.change(tx, id, { costUsd: (conversations.get(id)?.costUsd ?? 0) + usd });
  }

  called(tx: Tx, { session, confinement }: HostedProcess, call: EndedCall): void {
    const { runs, settings } = this.uses;
    const [run] = runs.table.open(session.id);
    const blocked = confinement ? findBlocked(call, confinement) : [];
    if (run && blocked.length > 0)
      runs.table.addBlocked(
        tx,
        run,
        blocked.map((each) => ({ ...each, what: excerpt(settings.mask(each.what), 200) })),
      );
  }

  ended(tx: Tx, hosted: HostedProcess, end: TurnEnd): void {
    const { runs, conversations, failures } = this.uses;
    const { session, conversation } = hosted;
    const { how, text = "", costUsd } = end;
    const events = this.#held(session, end.ids);
    runs.begin(tx, session, events);
    if (costUsd !== undefined) this.spent(tx, hosted, costUsd);
    conversations.touch(tx, conversation.id);

    if (how === "interim") answerChats(tx, this.uses, hosted, events, { text, isFinal: false });
    else if (how === "finished") this.#finished(tx, hosted, events, end);
    else if (how === "stopped") this.#stopped(tx, hosted, events);
    else failures.ofTurn(tx, hosted, end);
  }

  strayLine(hosted: HostedProcess, line: string): void {
    const { db, log, settings, failures } = this.uses;
    const { name } = hosted.project;
    const text = `Claude Code wrote something in ${name} that is not JSON, which was skipped. The hub's log has it.`;
    db.writeLater((tx) => {
      if (failures.lastHarmless.get(name) === text) return;
      log.warn(`Not JSON: ${excerpt(settings.mask(line.slice(0, KIB)), 500)}`, { project: name });
      failures.harmless(tx, hosted, text);
    });
  }

  /** Events that Claude has settled with `reply` are no longer held, so their chats do not get the final text as well. */
  #held(session: Session, ids: readonly string[]): EventRow[] {
    return ids.length === 0
      ? []
      : this.uses.lifecycle.events.findAll(ids).filter((event) => holderOf(event) === session.id);
  }

  #finished(tx: Tx, hosted: HostedProcess, events: EventRow[], { ids, text = "" }: TurnEnd): void {
    const { lifecycle, outbox, runs, held, faults } = this.uses;
    const { session, project, conversation } = hosted;
    const hasText = text.trim() !== "";
    const outcomes = new Map(runs.concluded(session.id).map(({ eventId, outcome }) => [eventId, outcome]));
    const settledEarlier = lifecycle.events.findAll([...outcomes.keys()]);
    // Claude acks a message to give it an outcome. Unless that was "ignored", its sender still waits for an answer.
    const acked = settledEarlier.filter(
      ({ id, chat }) => hasText && chat && outcomes.get(id) !== "ignored" && outbox.answering(id).length === 0,
    );
    answerChats(tx, this.uses, hosted, [...events, ...acked], { text, isFinal: true });
    // With no events at all, Claude began the turn itself, as when a background command has ended.
    if (ids.length === 0 && conversation.chat && hasText) postText(tx, this.uses, session, conversation.chat, text);

    const settled = held.settle(tx, session, events);
    runs.conclude(tx, session, hasText ? settled : runs.failUnansweredMentions(tx, session, settled));
    // Where a person joined a webhook's turn, the last words are for them, and not for whoever gets its report.
    const covered = [...settledEarlier, ...settled];
    const isMixed = covered.some(({ chat }) => chat) && covered.some(({ chat }) => !chat);
    runs.end(tx, session.id, { how: "finished", text: isMixed ? undefined : text });
    for (const id of ["", conversation.id]) {
      const fault = faults.find({ project: project.name, conversation: id });
      if (fault && fault.retryAt !== undefined) faults.clear(tx, fault);
    }
  }

  /** A message that waited behind the turn never reached Claude, and its sender must not think that it did. */
  #stopped(tx: Tx, { session }: HostedProcess, events: EventRow[]): void {
    const { lifecycle, outbox, held, runs } = this.uses;
    const seen = events.filter(({ state }) => state === "seen");
    const unseen = events.filter(({ state }) => state !== "seen");
    const canBeTold = unseen.filter(({ chat }) => chat && outbox.takesNotices(chat));
    answerWithNotice(tx, this.uses, seen, `${session.name} was stopped before it answered.`);
    held.settle(tx, session, seen);
    const names = nameEvents(lifecycle.events, canBeTold);
    answerWithNotice(tx, this.uses, canBeTold, `${session.name} never saw ${names}. Send it again to have it run.`);
    lifecycle.apply(tx, canBeTold, { type: "filter", reason: "The turn was stopped before Claude saw this." });
    lifecycle.apply(
      tx,
      unseen.filter((event) => !canBeTold.includes(event)),
      { type: "refund" },
    );
    runs.end(tx, session.id, { how: "stopped" });
  }
}
