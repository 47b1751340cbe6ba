import { describeFailure } from "../../agents/claude/failure-text.ts";
import { count, KIB } from "../../base/units.ts";
import type { TurnReport, TurnResult } from "../../link/session-messages.ts";
import { cutToBytes, excerpt } from "../../protocol/event.ts";
import type { Tx } from "../db/transaction.ts";
import { type EventRow, holderOf, isOpen } from "../events/event.ts";
import { firstLine } from "../events/presentation.ts";
import type { WorkParts } from "../faults/layer.ts";
import { answerWithNotice, tellChats } from "../outbox/event-notices.ts";
import { postReply, type ReplyPostingUses } from "../sessions/replies.ts";
import type { Session } from "../sessions/session.ts";

const MAX_FORWARDED_BYTES = 64 * KIB;

type Uses = ReplyPostingUses &
  Pick<
    WorkParts,
    | "settings"
    | "lifecycle"
    | "access"
    | "ties"
    | "held"
    | "away"
    | "dispatcher"
    | "prompts"
    | "runs"
    | "faultReports"
    | "now"
  >;

/** Acts on what the plugin's hooks say about a session's turns, so that every sender gets an answer or a notice. */
export class TerminalTurns {
  constructor(private readonly uses: Uses) {}

  receipt(tx: Tx, session: Session, ids: readonly string[]): void {
    const { lifecycle, held, now } = this.uses;
    session.lastActiveAt = now();
    const events = lifecycle.events
      .findAll(ids)
      .filter((event) => isOpen(event) && [session.id, ""].includes(holderOf(event)));
    held.see(tx, session, events, true);
    this.uses.runs.begin(tx, session, events);
  }

  ended(tx: Tx, session: Session, report: TurnReport): TurnResult {
    const { runs } = this.uses;
    const { outcome, words } = report;
    this.receipt(tx, session, report.seen);
    const result = this.#settleTurn(tx, session, report);
    if (result.reminder) return result;
    // Claude's last words become the run's summary only if all of the turn's input came from one chat, or from none.
    // Otherwise they could reveal what was typed at the terminal or in another chat.
    const sole = this.uses.lifecycle.events.findAll(report.soleEvents ?? []);
    const isEventsOnly = new Set(sole.map(({ chat }) => chat)).size === 1;
    if (outcome === "finished") runs.end(tx, session.id, { how: outcome, text: isEventsOnly ? words : undefined });
    else
      runs.end(
        tx,
        session.id,
        outcome === "failed" ? { how: outcome, text: `${describeFailure(words)}.` } : { how: "stopped" },
      );
    return result;
  }

  #settleTurn(tx: Tx, session: Session, report: TurnReport): TurnResult {
    const { outcome, words } = report;
    const held = this.uses.lifecycle.events.heldBy(session.id);
    const seen = held.filter(({ state }) => state === "seen");
    const ofTurn = seen.filter(({ id }) => report.seen.includes(id));
    if (outcome === "finished") return this.#finished(tx, session, report, held);
    if (outcome === "stopped")
      return {
        settled: this.#answerWithNotice(tx, session, ofTurn, `Session ${session.name} was stopped before it answered.`),
      };

    if (outcome === "cleared") {
      this.uses.held.takeBack(tx, seen, session.project);
      this.uses.dispatcher.announceAgain();
    } else if (outcome === "failed") {
      const failure = `Session ${session.name} could not finish: ${describeFailure(words)}.`;
      tellChats(tx, this.uses, held, () => `${failure} Your message stays open; write again to have it retried.`);
      this.#reportIfAway(tx, session, report, failure, held);
      this.uses.faultReports.turnFailed(tx, session, held, `${describeFailure(words)}. It stays open in that session.`);
    } else {
      tellChats(
        tx,
        this.uses,
        ofTurn,
        () => `Session ${session.name} was interrupted at the terminal. Your message stays open.`,
      );
    }
    return { settled: [] };
  }

  #finished(tx: Tx, session: Session, report: TurnReport, held: EventRow[]): TurnResult {
    // No hook says whether Claude read an event that was pushed mid-turn, so the reminder repeats it in full.
    const joined = session.confirmed
      ? held.filter(({ id, state }) => state === "pushed" && report.probablyJoined.includes(id)).slice(0, 10)
      : [];
    const seen = held.filter(({ state }) => state === "seen");
    const dealtWith = seen.filter(
      ({ id, chat }) => !chat && (report.seen.includes(id) || report.reminded.includes(id)),
    );
    this.uses.runs.conclude(tx, session, this.uses.held.settle(tx, session, dealtWith));
    const settled = dealtWith.map(({ id }) => id);

    const open = seen.filter((event) => !dealtWith.includes(event));
    const toRemind = [...open.filter(({ id }) => !report.reminded.includes(id)), ...joined];
    if (toRemind.length > 0) {
      this.uses.held.see(tx, session, joined, false);
      return { settled, reminder: { ids: toRemind.map(({ id }) => id), text: this.#reminder(toRemind, joined) } };
    }

    const [only] = open;
    if (
      only?.chat &&
      open.length === 1 &&
      report.soleEvents?.length === 1 &&
      only.id === report.soleEvents[0] &&
      report.words.trim() &&
      this.uses.access.isApproverChat(only.chat)
    ) {
      const { settings, ties } = this.uses;
      const passages = [{ markdown: settings.maskOurs(cutToBytes(report.words, MAX_FORWARDED_BYTES)) }];
      postReply(tx, this.uses, session, { chat: only.chat, body: { passages }, answers: [only.id] });
      ties.set(tx, only.chat, "last", session.ref);
      this.uses.runs.conclude(tx, session, this.uses.held.settle(tx, session, [only]), "done", report.words);
      return { settled: [...settled, only.id] };
    }
    // Claude's last words are not forwarded: they may be about someone else's message, or the user's own work.
    const notice = `Session ${session.name} read your message, and finished without answering here. Ask again, or look at the terminal.`;
    this.#reportIfAway(tx, session, report, `Session ${session.name} finished: ${excerpt(report.words, 1000)}`, []);
    return { settled: [...settled, ...this.#answerWithNotice(tx, session, open, notice)] };
  }

  #reminder(open: EventRow[], inFull: EventRow[]): string {
    const { events } = this.uses.lifecycle;
    const lines = open.slice(-30).map((event) =>
      JSON.stringify({
        event_id: event.id,
        chat_id: event.chat ?? undefined,
        next: event.chat ? "reply" : "ack",
        content: inFull.includes(event) ? events.content(event)?.content : firstLine(events, event),
      }),
    );
    return `Switchboard: ${count(open.length, "event")} still open. Senders cannot see this terminal. Call reply with your whole answer, or ack if none is needed.\n${lines.join("\n")}`;
  }

  #answerWithNotice(tx: Tx, session: Session, events: EventRow[], text: string): string[] {
    answerWithNotice(tx, this.uses, events, text);
    const settled = this.uses.held.settle(tx, session, events);
    this.uses.runs.failUnansweredMentions(tx, session, settled);
    return settled.map(({ id }) => id);
  }

  #reportIfAway(tx: Tx, session: Session, { fromTerminal }: TurnReport, text: string, told: EventRow[]): void {
    const { away, prompts, outbox, settings } = this.uses;
    if (!fromTerminal || !away.isOn) return;
    for (const chat of prompts.approverChats(session).filter((each) => !told.some((event) => event.chat === each)))
      outbox.post(tx, {
        chat,
        kind: "notice",
        body: { passages: [{ text: settings.maskOurs(text) }], from: session.ref },
      });
  }
}
