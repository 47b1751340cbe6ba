import { describeFailure } from "../../agents/claude/failure-text.ts";
import { count, KIB } from "../../base/index.ts";
import type { TurnReport, TurnResult } from "../../link/session-messages.ts";
import { cutToBytes, excerpt } from "../../protocol/event.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, firstLine, holderOf, isOpen } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import { answerWithNotice, tellChats } from "../outbox/event-notices.ts";
import { postReply } from "../sessions/replies.ts";
import type { Session } from "../sessions/session.ts";

const MAX_FORWARDED_BYTES = 64 * KIB;

type Uses = Pick<WorkParts, "settings" | "lifecycle" | "access" | "outbox" | "now"> &
  Pick<WorkParts, "registry" | "ties" | "held" | "away" | "projects" | "dispatcher"> &
  Pick<WorkParts, "prompts" | "runs" | "faultReports">;

/** Acts on what the plugin's hooks say about a session's turns, so that every sender gets an answer or a notice. */
export class TerminalTurns {
  constructor(private readonly uses: Uses) {}

  receipt(tx: Tx, session: Session, ids: readonly string[]): void {
    const { lifecycle, held, runs, now } = this.uses;
    session.lastActiveAt = now();
    const events = lifecycle.events
      .findAll(ids)
      .filter((event) => isOpen(event) && [session.id, ""].includes(holderOf(event)));
    held.see(tx, session, events, true);
    runs.begin(tx, session, events);
  }

  ended(tx: Tx, session: Session, report: TurnReport): TurnResult {
    const { lifecycle, runs } = this.uses;
    const { outcome, words } = report;
    this.receipt(tx, session, report.seen);
    const result = this.#settleTurn(tx, session, report);
    if (result.reminder) return result;
    // Claude's last words become the run's summary only if all of the turn's input came from one chat, or from none.
    // Otherwise they could reveal what was typed at the terminal or in another chat.
    const sole = lifecycle.events.findAll(report.soleEvents ?? []);
    const isEventsOnly = new Set(sole.map(({ chat }) => chat)).size === 1;
    if (outcome === "finished") runs.end(tx, session.id, { how: outcome, text: isEventsOnly ? words : undefined });
    else if (outcome === "failed") runs.end(tx, session.id, { how: outcome, text: `${describeFailure(words)}.` });
    else runs.end(tx, session.id, { how: "stopped" });
    return result;
  }

  #settleTurn(tx: Tx, session: Session, report: TurnReport): TurnResult {
    const { lifecycle, held, dispatcher, faultReports } = this.uses;
    const { outcome, words } = report;
    const events = lifecycle.events.heldBy(session.id);
    if (outcome === "finished") return this.#finished(tx, session, report, events);
    const seen = events.filter(({ state }) => state === "seen");
    const ofTurn = seen.filter(({ id }) => report.seen.includes(id));
    if (outcome === "stopped") {
      const notice = `Session ${session.name} was stopped before it answered.`;
      return { settled: this.#answerWithNotice(tx, session, ofTurn, notice) };
    }

    if (outcome === "cleared") {
      held.takeBack(tx, seen, session.project);
      dispatcher.announceAgain();
    } else if (outcome === "failed") {
      const failure = `Session ${session.name} could not finish: ${describeFailure(words)}.`;
      tellChats(tx, this.uses, events, () => `${failure} Your message stays open; write again to have it retried.`);
      this.#reportIfAway(tx, session, report, failure, events);
      faultReports.turnFailed(tx, session, events, `${describeFailure(words)}. It stays open in that session.`);
    } else {
      const notice = `Session ${session.name} was interrupted at the terminal. Your message stays open.`;
      tellChats(tx, this.uses, ofTurn, () => notice);
    }
    return { settled: [] };
  }

  #finished(tx: Tx, session: Session, report: TurnReport, events: EventRow[]): TurnResult {
    const { held, runs, access, settings, ties } = this.uses;
    const { words, reminded, soleEvents } = report;
    // No hook says whether Claude read an event that was pushed mid-turn, so the reminder repeats it in full.
    const joined = session.confirmed
      ? events.filter(({ id, state }) => state === "pushed" && report.probablyJoined.includes(id)).slice(0, 10)
      : [];
    const seen = events.filter(({ state }) => state === "seen");
    const dealtWith = seen.filter(({ id, chat }) => !chat && (report.seen.includes(id) || reminded.includes(id)));
    runs.conclude(tx, session, held.settle(tx, session, dealtWith));
    const settled = dealtWith.map(({ id }) => id);

    const open = seen.filter((event) => !dealtWith.includes(event));
    const toRemind = [...open.filter(({ id }) => !reminded.includes(id)), ...joined];
    if (toRemind.length > 0) {
      held.see(tx, session, joined, false);
      return { settled, reminder: { ids: toRemind.map(({ id }) => id), text: this.#reminder(toRemind, joined) } };
    }

    const only = open.length === 1 && soleEvents?.length === 1 ? open[0] : undefined;
    if (only?.chat && soleEvents?.includes(only.id) && words.trim() && access.isApproverChat(only.chat)) {
      const passages = [{ markdown: settings.maskOurs(cutToBytes(words, MAX_FORWARDED_BYTES)) }];
      postReply(tx, this.uses, session, { chat: only.chat, body: { passages }, answers: [only.id] });
      ties.set(tx, only.chat, "last", session.ref);
      runs.conclude(tx, session, held.settle(tx, session, [only]), "done", words);
      return { settled: [...settled, only.id] };
    }
    // Claude's last words are not forwarded: they may be about someone else's message, or the user's own work.
    const notice = `Session ${session.name} read your message, and finished without answering here. Ask again, or look at the terminal.`;
    this.#reportIfAway(tx, session, report, `Session ${session.name} finished: ${excerpt(words, 1000)}`, []);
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
    const body = { passages: [{ text: settings.maskOurs(text) }], from: session.ref };
    for (const chat of prompts.approverChats(session))
      if (!told.some((event) => event.chat === chat)) outbox.post(tx, { chat, kind: "notice", body });
  }
}
