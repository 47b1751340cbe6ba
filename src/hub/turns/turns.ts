import { randomUUID } from "node:crypto";
import { count, SECOND } from "../../base/units.ts";
import type { TurnReport, TurnResult } from "../../link/session-messages.ts";
import { cutToBytes, excerpt } from "../../protocol/event.ts";
import type { Access } from "../access/access.ts";
import type { Prompts } from "../approvals/prompts.ts";
import { isAway } from "../away.ts";
import type { Core } from "../core.ts";
import { unpackAddress } from "../delivery/address.ts";
import type { Custody } from "../delivery/custody.ts";
import { firstLine } from "../delivery/presentation.ts";
import { Queues } from "../delivery/queues.ts";
import type { Roster } from "../delivery/roster.ts";
import { route } from "../delivery/router.ts";
import type { Session } from "../delivery/session.ts";
import { notify, post } from "../post.ts";
import type { EventRow } from "../store/events.ts";

/** An idle Claude Code begins a turn as soon as an event arrives. */
const BEGIN_TURN_MS = 10 * SECOND;
const MAX_FORWARDED_BYTES = 64 * 1024;

/** Acts on what hooks say about a session's turns, so that no sender is left in silence. All of it runs inside a write. */
export class Turns {
  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
    private readonly custody: Custody,
    private readonly access: Access,
    private readonly prompts: Prompts,
  ) {}

  receipt(session: Session, ids: readonly string[]): void {
    session.lastActiveAt = this.core.now();
    for (const event of ids.flatMap((id) => this.core.events.find(id) ?? [])) {
      if (event.address && [session.id, ""].includes(event.session)) this.custody.see(session, event, true);
    }
  }

  ended(session: Session, report: TurnReport): TurnResult {
    const { outcome, words } = report;
    this.receipt(session, report.seen);
    const held = this.core.events.heldBy(session.id);
    const seen = held.filter(({ state }) => state === "seen");
    const waitingChats = seen.filter(({ chat }) => chat);
    if (outcome === "finished") return this.#finished(session, report, held);

    if (outcome === "stopped") {
      const stopped = seen.filter(({ id }) => report.seen.includes(id));
      return {
        settled: this.#answerWithNotice(session, stopped, `Session ${session.name} was stopped before it answered.`),
      };
    }
    if (outcome === "cleared") {
      for (const event of seen) this.custody.takeBack(event, session);
      this.core.db.afterCommit(() => session.announced.clear());
    } else if (outcome === "failed") {
      const failure = `Session ${session.name} could not finish: ${describeFailure(words)}.`;
      const told = this.#tell(held, `${failure} Your message stays open; write again to have it retried.`);
      this.#reportIfAway(session, report, failure, told);
    } else {
      this.#tell(
        waitingChats.filter(({ id }) => report.seen.includes(id)),
        `Session ${session.name} was interrupted at the terminal. Your message stays open.`,
      );
    }
    return { settled: [] };
  }

  /** A session that is idle, and began no turn for a push, did not hear it. */
  spotDeafSessions(): void {
    const before = this.core.now() - BEGIN_TURN_MS;
    for (const session of this.roster.listeners) {
      if (
        session.hooks === "none" ||
        session.busy ||
        !session.connected ||
        Math.max(session.idleSince, session.lastActiveAt) > before
      )
        continue;
      this.custody.warnOfUnconfirmed(session, BEGIN_TURN_MS);
      const unheard = this.core.events
        .heldBy(session.id, 1000)
        .filter(({ state, since }) => state === "pushed" && since <= before);
      // One that has heard pushes before is told, by a notice, to pull them. Otherwise they need somewhere better to go.
      for (const event of unheard)
        if (session.confirmed || this.#hasOtherTaker(session, event)) this.custody.takeBack(event);
    }
  }

  #hasOtherTaker(session: Session, event: EventRow): boolean {
    const address = unpackAddress(event.address);
    const avoid = [...(address.avoid ?? []), session.id];
    const decision = route(
      { ...address, avoid },
      new Queues(this.core, this.roster).tiesOf(address.chat),
      this.roster.all,
    );
    return "session" in decision && !avoid.includes(decision.session.id) && !decision.session.stalled;
  }

  #finished(session: Session, report: TurnReport, held: EventRow[]): TurnResult {
    // No hook reports an event that joins a running turn, so the reminder repeats it, which settles the doubt.
    const joined = session.confirmed
      ? held.filter(({ id, state }) => state === "pushed" && report.probablyJoined.includes(id)).slice(0, 10)
      : [];
    const seen = held.filter(({ state }) => state === "seen");
    const dealtWith = seen.filter(
      ({ id, chat }) => !chat && (report.seen.includes(id) || report.reminded.includes(id)),
    );
    for (const event of dealtWith) this.custody.settle(session, event);
    const settled = dealtWith.map(({ id }) => id);

    const open = seen.filter((event) => !dealtWith.includes(event));
    const toRemind = [...open.filter(({ id }) => !report.reminded.includes(id)), ...joined];
    if (toRemind.length > 0) {
      for (const event of joined) this.custody.see(session, event, false);
      return { settled, reminder: { ids: toRemind.map(({ id }) => id), text: this.#reminder(toRemind, joined) } };
    }

    const [only] = open;
    if (
      only?.chat &&
      open.length === 1 &&
      only.id === report.soleEvent &&
      report.words.trim() &&
      this.access.isApproverChat(only.chat)
    ) {
      const passages = [{ markdown: this.core.settings.maskOurs(cutToBytes(report.words, MAX_FORWARDED_BYTES)) }];
      const key = randomUUID();
      post(this.core, {
        key,
        chat: only.chat,
        kind: "reply",
        body: { passages, from: session.ref, named: this.roster.listeners.length > 1 },
      });
      this.core.outbox.linkToEvent(key, only.id);
      this.core.chats.set(only.chat, "last", session.ref);
      this.custody.settle(session, only);
      return { settled: [...settled, only.id] };
    }
    // The last words may be about someone else's message, or about the user's own work.
    const notice = `Session ${session.name} read your message, and finished without answering here. Ask again, or look at the terminal.`;
    this.#reportIfAway(session, report, `Session ${session.name} finished: ${excerpt(report.words, 1000)}`, []);
    return { settled: [...settled, ...this.#answerWithNotice(session, open, notice)] };
  }

  #reminder(events: EventRow[], inFull: EventRow[]): string {
    const lines = events.slice(-30).map((event) => {
      const text = inFull.includes(event) ? this.core.events.pushable(event).content : firstLine(this.core, event);
      return JSON.stringify({
        event_id: event.id,
        chat_id: event.chat ?? undefined,
        next: event.chat ? "reply" : "ack",
        content: text,
      });
    });
    return `Switchboard: ${count(events.length, "event")} still open. Senders cannot see this terminal. Call reply with your whole answer, or ack if none is needed.\n${lines.join("\n")}`;
  }

  #answerWithNotice(session: Session, events: EventRow[], text: string): string[] {
    const batch = randomUUID();
    for (const event of events) {
      if (event.chat) {
        notify(this.core, event.chat, text, `${batch} ${event.chat}`);
        this.core.outbox.linkToEvent(`${batch} ${event.chat}`, event.id);
      }
      this.custody.settle(session, event);
    }
    return events.map(({ id }) => id);
  }

  #tell(events: EventRow[], text: string): string[] {
    const chats = [...new Set(events.flatMap(({ chat }) => chat ?? []))];
    for (const chat of chats) notify(this.core, chat, text);
    return chats;
  }

  #reportIfAway(session: Session, { fromTerminal }: TurnReport, text: string, alreadyTold: string[]): void {
    if (!fromTerminal || !isAway(this.core)) return;
    for (const chat of this.prompts.approverChats(session).filter((each) => !alreadyTold.includes(each))) {
      post(this.core, {
        key: randomUUID(),
        chat,
        kind: "notice",
        body: { passages: [{ text: this.core.settings.maskOurs(text) }], from: session.ref },
      });
    }
  }
}

function describeFailure(error: string): string {
  const known: Record<string, string> = {
    rate_limit: "Claude has reached a rate limit",
    billing_error: "there is a billing problem with the Claude account",
    authentication_failed: "Claude Code needs to log in again",
  };
  return Object.hasOwn(known, error)
    ? `${known[error]} (${error})`
    : `Claude Code reported ${excerpt(error, 100) || "an error"}`;
}
