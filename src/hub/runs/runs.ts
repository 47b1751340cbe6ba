import { groupBy, KIB, obtain, SECOND } from "../../base/index.ts";
import type { Outcome } from "../../link/tool-inputs.ts";
import { cutToBytes } from "../../protocol/event.ts";
import type { Passage } from "../../text/passage.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, firstLine, isOpen, isPersonsWord } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import { can, type Session } from "../sessions/session.ts";
import { changeLine } from "./change-line.ts";
import type { Reports } from "./reports.ts";
import { type Origin, type Run, type RunEvent, type RunOutcome, RunTable } from "./run-table.ts";
import { Steps } from "./steps.ts";

export const ENDED_MID_TURN = "Its session ended in the middle of the turn.";
const MAX_SUMMARY_BYTES = 8 * KIB;
/** A run has the first of these that any of its events has. */
const BY_URGENCY: readonly Outcome[] = ["needs-human", "failed", "done", "ignored"];

interface Uses
  extends Pick<RoutingParts, "db" | "log" | "access" | "settings" | "outbox" | "lifecycle" | "registry" | "now"> {
  reports: Reports;
  formerHolders: RoutingParts["formerHolders"];
}

export interface TurnEnd {
  how: "finished" | "failed" | "stopped";
  /** Claude's final text, or why it failed. Left out where a person's own work at the terminal may be in it. */
  text?: string;
  /** It left work undone, even if every event has had its outcome. */
  isCutShort?: boolean;
  /** Its events go back to the queue, and are not tried again by themselves. */
  isGivenUp?: boolean;
  /** Claude went on after it had first answered, so `text` replaces what it said then. */
  isLastWord?: boolean;
  /** Why its work is not done, whatever Claude has said. */
  needsPerson?: string;
}

/** Records each turn that events began or joined, and has its outcomes reported. */
export class Runs {
  readonly table: RunTable;
  readonly steps: Steps;
  /** By session and chat, the last line about a change that went there in the open run. */
  readonly #changeLines = new Map<string, Map<string, string>>();

  constructor(private readonly uses: Uses) {
    this.table = new RunTable(uses.db);
    this.steps = new Steps(uses.db, uses.settings.mask);
    uses.lifecycle.onMove.add((tx, moves, { type }) => {
      // No further try will come.
      for (const { run, outcome } of type === "park" ? moves.flatMap(({ event }) => this.table.on(event.id)) : [])
        if (outcome === "retried") this.table.change(tx, run, { outcome: "failed" });
    });
    uses.registry.onEnd.add((tx, session) => {
      if (!can(session).reportsTurns) this.end(tx, session.id, { how: "failed", text: ENDED_MID_TURN });
    });
  }

  /** A turn has begun on these events, or they have joined the one that runs. `subject` names a turn that has none. */
  begin(tx: Tx, session: Session, events: readonly EventRow[], subject?: string): Run | undefined {
    const ids = events.map(({ id }) => id);
    const run = this.table.open(session.id)[0] ?? this.#open(tx, session, events[0], subject);
    // Whoever carries a conversation on has heard that it needs them.
    if (can(session).resumes && events.some(isPersonsWord))
      for (const { id } of this.table.asking(session.id)) this.table.change(tx, id, { dismissedAt: this.uses.now() });
    if (run && ids.length > 0) this.table.saveEvents(tx, run.id, ids);
    return run;
  }

  originOf(event: EventRow): Origin {
    const id = event.chat ? this.uses.lifecycle.events.content(event)?.meta.user_id : undefined;
    return id ? this.originOfAccount(event.source, id) : { source: event.source };
  }

  originOfAccount(source: string, id: string): Origin {
    const account = `${source}:${id}`;
    return { source, account, person: this.uses.access.find(source, id)?.person ?? account };
  }

  /** Stores what became of events that have just been settled. */
  conclude(tx: Tx, session: Session, events: readonly EventRow[], outcome: Outcome = "done", given?: string): void {
    const run = events.length > 0 && this.begin(tx, session, events);
    if (!run) return;
    const summary = this.#clean(given);
    // Only at a hosted turn's end is it known that nothing of it still runs.
    const awaitsReport = !summary || (outcome === "done" && can(session).resumes);
    const ids = events.map(({ id }) => id);
    this.table.saveEvents(tx, run.id, ids, { outcome, summary, awaitsReport });
    if (!awaitsReport) this.uses.reports.send(tx, run, events, outcome, summary);
    // Nothing will report the end of this turn, so the run ends here.
    if (!session.busy) this.end(tx, session.id, { how: "finished" });
  }

  /** A thread on a forge takes no notices, so the owner is told of the mentions among these. Returns the others. */
  failUnansweredMentions(tx: Tx, session: Session, unanswered: readonly EventRow[]): EventRow[] {
    const mentions = unanswered.filter(({ chat }) => chat && !this.uses.outbox.takesNotices(chat));
    this.conclude(tx, session, mentions, "failed", "Claude's turn ended with no answer to this.");
    return unanswered.filter((event) => !mentions.includes(event));
  }

  /** What ends an answer in this chat: a line about the open run's change, unless the chat has had it or is a forge's. */
  changeLineFor(sessionId: string, chat: string): Passage[] {
    const change = this.table.open(sessionId)[0]?.change;
    if (!change?.fileCount || !this.uses.outbox.takesNotices(chat)) return [];
    const text = changeLine(change);
    const told = obtain(this.#changeLines, sessionId, () => new Map());
    if (told.get(chat) === text) return [];
    told.set(chat, text);
    return [{ text }];
  }

  /** The events of a session's present turn that already have their outcomes. */
  concluded(sessionId: string): (EventRow & { outcome?: Outcome })[] {
    const stored = this.table.open(sessionId).flatMap(({ id }) => this.table.eventsOf(id));
    const outcomes = new Map(stored.filter(({ outcome }) => outcome).map(({ eventId, outcome }) => [eventId, outcome]));
    const events = this.uses.lifecycle.events.findAll(outcomes.keys());
    return events.map((event) => ({ ...event, outcome: outcomes.get(event.id) }));
  }

  end(tx: Tx, sessionId: string, { how, text, isCutShort, isGivenUp, isLastWord, needsPerson }: TurnEnd): void {
    const { lifecycle, reports } = this.uses;
    const [run] = this.table.open(sessionId);
    if (!run) return;
    const stored = this.table.eventsOf(run.id);
    if (run.change) this.#tellOfChange(tx, sessionId, stored);
    const lastWord = how === "finished" ? text : undefined;
    const events = stored.map((event): RunEvent => {
      const isDone = event.outcome === "done";
      const said = (isLastWord && lastWord) || event.summary || lastWord;
      const summary = event.awaitsReport
        ? this.#clean([isDone && needsPerson, said].filter(Boolean).join("\n\n"))
        : event.summary;
      return { ...event, outcome: isDone && needsPerson ? "needs-human" : event.outcome, summary };
    });
    const unreported = events.filter(({ awaitsReport }) => awaitsReport);
    for (const alike of groupBy(unreported, ({ outcome, summary }) => `${outcome} ${summary}`).values()) {
      const { outcome = "done", summary } = alike[0] ?? {};
      const ids = alike.map(({ eventId }) => eventId);
      this.table.saveEvents(tx, run.id, ids, { outcome, summary });
      reports.send(tx, run, lifecycle.events.findAll(ids), outcome, summary);
    }
    const concluded = BY_URGENCY.flatMap((outcome) => events.find((event) => event.outcome === outcome) ?? [])[0];
    const unsettled = events.flatMap(({ eventId, outcome }) => (outcome ? [] : eventId));
    const isRetried =
      how === "failed" &&
      !isGivenUp &&
      lifecycle.events.findAll(unsettled).some((event) => isOpen(event) && event.state !== "parked");
    // A turn that breaks off after every event has its outcome has still done its work.
    if (how !== "finished" && (isCutShort || !concluded || unsettled.length > 0))
      this.#close(tx, run, isRetried ? "retried" : how, this.#clean(text));
    else if (!concluded && needsPerson) this.#close(tx, run, "needs-human", this.#clean(needsPerson));
    else this.#close(tx, run, concluded?.outcome ?? "done", concluded?.summary ?? this.#clean(lastWord));
  }

  /** Ends the runs whose end was never reported, as when the hub was down at that moment. */
  endAbandoned(tx: Tx): void {
    // A session that has only just gone reports its own end, with whatever it cut short.
    this.uses.registry.recordEnds(tx);
    for (const { by, startedAt } of this.table.open()) {
      const session = this.uses.registry.get(by.id);
      const isOver =
        !session || (session.connected && !session.busy && Math.abs(this.uses.now() - startedAt) > 5 * SECOND);
      if (isOver) this.end(tx, by.id, { how: "stopped" });
    }
  }

  #open(tx: Tx, { ref: by }: Session, first: EventRow | undefined, subject: string | undefined): Run | undefined {
    const { events } = this.uses.lifecycle;
    if (!first) return subject === undefined ? undefined : this.table.insert(tx, { by, subject }, {});
    const body = { by, subject: firstLine(events, first), link: events.content(first)?.link };
    return this.table.insert(tx, body, this.originOf(first));
  }

  #close(tx: Tx, run: Run, outcome: RunOutcome, summary: string | undefined): void {
    this.table.end(tx, run, outcome, summary);
    tx.afterCommit(() => this.uses.log.info(`Run ${run.id} ended: ${outcome}.`, { session: run.by.name }));
  }

  /** For chats that were answered before the last edit, or not at all. */
  #tellOfChange(tx: Tx, sessionId: string, events: readonly RunEvent[]): void {
    const { lifecycle, outbox, formerHolders } = this.uses;
    for (const event of lifecycle.events.findAll(events.map(({ eventId }) => eventId))) {
      const { chat } = event;
      const passages = chat && !formerHolders.sent(event) ? this.changeLineFor(sessionId, chat) : [];
      if (chat && passages.length > 0) outbox.post(tx, { chat, kind: "notice", body: { passages, silent: true } });
    }
    this.#changeLines.delete(sessionId);
  }

  #clean(text: string | undefined): string | undefined {
    return cutToBytes(this.uses.settings.maskOurs(text ?? "").trim(), MAX_SUMMARY_BYTES) || undefined;
  }
}
