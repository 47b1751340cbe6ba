import type { TurnEnd } from "../../agents/claude/events.ts";
import { describeTime, KIB } from "../../base/units.ts";
import { type EndedCall, findBlocked } from "../../confinement/blocked.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Changes } from "../changes/changes.ts";
import { assign, type Tx } from "../db/transaction.ts";
import { type EventRow, FAILURE, holderOf } from "../events/event.ts";
import { nameEvents } from "../events/presentation.ts";
import type { WorkParts } from "../faults/layer.ts";
import { answerWithNotice } from "../outbox/event-notices.ts";
import type { Steps } from "../runs/steps.ts";
import type { Session } from "../sessions/session.ts";
import type { Budget } from "./budget.ts";
import type { Conversations } from "./conversations.ts";
import type { HostedProcess } from "./driver.ts";
import type { Failures } from "./failures.ts";
import type { Faults } from "./faults.ts";
import { answerChats, type FinalTextUses, postText } from "./final-text.ts";
import { usesWorkspaces } from "./projects.ts";

const BY_ITSELF = "Claude went on by itself";

interface Uses extends FinalTextUses, Pick<WorkParts, "lifecycle" | "held" | "runs" | "reports" | "db" | "log"> {
  budget: Budget;
  changes: Changes;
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
    const run = runs.begin(tx, session, [], usd > 0 ? BY_ITSELF : undefined);
    if (run) budget.add(tx, run, usd);
    conversations.change(tx, id, { costUsd: (conversations.get(id)?.costUsd ?? 0) + usd });
  }

  callStarted(tx: Tx, { session }: HostedProcess, call: Parameters<Steps["begin"]>[2]): void {
    const run = this.uses.runs.begin(tx, session, [], BY_ITSELF);
    if (run) this.uses.runs.steps.begin(tx, run.id, call);
  }

  callEnded(
    tx: Tx,
    { session, confinement }: HostedProcess,
    call: EndedCall & { id: string; approvedBy?: string },
  ): void {
    const { runs, settings } = this.uses;
    const [run] = runs.table.open(session.id);
    if (!run) return;
    runs.steps.end(tx, run.id, call.id, call);
    const blocked = (confinement ? findBlocked(call, confinement) : []).map((each) => ({
      ...each,
      what: excerpt(settings.mask(each.what), 200),
    }));
    if (blocked.length > 0) runs.table.addBlocked(tx, run, blocked);
  }

  backgroundChanged(tx: Tx, { session }: HostedProcess, hasBackground: boolean): void {
    const { table } = this.uses.runs;
    for (const { id } of table.open(session.id)) table.change(tx, id, { hasBackground });
  }

  limitNear(tx: Tx, { project }: HostedProcess, resetsAt: number): void {
    const { outbox, reports } = this.uses;
    const passages = [
      {
        text: `Claude is near its subscription's usage limit, which starts afresh ${describeTime(resetsAt)}. Past it, work waits until then.`,
      },
    ];
    for (const chat of reports.defaultTargets(project.name))
      outbox.post(tx, { key: `limit ${resetsAt} ${chat}`, chat, kind: "report", body: { passages } });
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
    else if (how === "overran" && end.hasAnswered) this.#outlasted(tx, hosted, events);
    else failures.ofTurn(tx, hosted, end);
    if (how !== "interim") assign(tx, session, "refusals", []);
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

  #finished(tx: Tx, hosted: HostedProcess, events: EventRow[], end: TurnEnd): void {
    const { lifecycle, outbox, runs, held, faults } = this.uses;
    const { session, project, conversation } = hosted;
    const { ids, wasInterim, hasAnswered } = end;
    // The chats have had what Claude said at an interim end.
    const text = hasAnswered ? "" : (end.text ?? "");
    const hasText = text.trim() !== "";
    const outcomes = new Map(runs.concluded(session.id).map(({ eventId, outcome }) => [eventId, outcome]));
    const settledEarlier = lifecycle.events.findAll([...outcomes.keys()]);
    // Claude acks a message to give it an outcome. Unless that was "ignored", its sender still waits for an answer.
    // So does one who was told only that something had been started.
    const acked = settledEarlier.filter(
      ({ id, chat }) =>
        hasText && chat && outcomes.get(id) !== "ignored" && (wasInterim || outbox.answering(id).length === 0),
    );
    answerChats(tx, this.uses, hosted, [...events, ...acked], { text, isFinal: true });
    // With no events at all, Claude began the turn itself, as when a background command has ended.
    if (ids.length === 0 && conversation.chat && hasText) postText(tx, this.uses, session, conversation.chat, text);

    const settled = held.settle(tx, session, events);
    runs.conclude(tx, session, hasText ? settled : runs.failUnansweredMentions(tx, session, settled));
    // Where a person joined a webhook's turn, the last words are for them, and not for whoever gets its report.
    const covered = [...settledEarlier, ...settled];
    const isMixed = covered.some(({ chat }) => chat) && covered.some(({ chat }) => !chat);
    const needsPerson =
      session.refusals.length > 0
        ? `Claude was refused ${session.refusals.join("\n\nAnd ")}`
        : this.#whyUnfixed(hosted, covered);
    runs.end(tx, session.id, {
      how: "finished",
      text: isMixed ? undefined : end.text,
      isLastWord: wasInterim,
      needsPerson,
    });
    for (const id of ["", conversation.id]) {
      const fault = faults.find({ project: project.name, conversation: id });
      if (fault && fault.retryAt !== undefined) faults.clear(tx, fault);
    }
  }

  /** Where the hub has a token to publish with, a turn on a failure of CI is not done unless a fix has come of it. */
  #whyUnfixed({ session, project }: HostedProcess, events: EventRow[]): string | undefined {
    const { state = "", commitId, proposal } = this.uses.changes.table.of(session.id) ?? {};
    const hasToken = usesWorkspaces(project) && project.repository?.remotes.some(({ forgeKey }) => forgeKey);
    if (!hasToken || project.settings.publish === "off" || ["proposed", "publishing"].includes(state)) return undefined;
    const isUnfixed = (event: EventRow): boolean => {
      const commit = FAILURE.test(event.kind ?? "") && this.uses.lifecycle.events.content(event)?.code?.commit;
      return Boolean(commit) && (commit === commitId || (proposal?.approvedAt ?? 0) < event.acceptedAt);
    };
    return events.some(isUnfixed) ? "No fix has been proposed, so the failure stands." : undefined;
  }

  /** Claude has answered, and what it left running, such as a server, has reached the turn's limit. Another try would not help. */
  #outlasted(tx: Tx, { session, project }: HostedProcess, events: EventRow[]): void {
    const { lifecycle, held, runs } = this.uses;
    const why = `What Claude left running in the background had not ended within projects.${project.name}.turnMinutes, and has been stopped.`;
    runs.conclude(tx, session, held.settle(tx, session, events));
    const concluded = lifecycle.events.findAll(runs.concluded(session.id).map(({ eventId }) => eventId));
    answerWithNotice(tx, this.uses, concluded, why);
    runs.end(tx, session.id, { how: "finished", needsPerson: why });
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
    const untold = unseen.filter((event) => !canBeTold.includes(event));
    lifecycle.apply(tx, untold, { type: "refund" });
    runs.end(tx, session.id, {
      how: "stopped",
      needsPerson: session.hasBackground ? "The turn was stopped while work still ran in the background." : undefined,
    });
  }
}
