import type { ToolCall, ToolResult, TurnEnd } from "../../agents/claude/events.ts";
import { describeTime, groupBy, KIB } from "../../base/index.ts";
import { findBlocked } from "../../confinement/blocked.ts";
import { cutToBytes, excerpt } from "../../protocol/event.ts";
import { assign, type Tx } from "../db/index.ts";
import { type EventRow, FAILURE, holderOf, nameEvents, unpackAddress } from "../events/index.ts";
import { answerWithNotice } from "../outbox/event-notices.ts";
import { postReply } from "../sessions/replies.ts";
import type { Session } from "../sessions/session.ts";
import type { HostedProcess } from "./driver.ts";
import type { HostingParts, HostingUses } from "./layer.ts";
import { usesWorkspaces } from "./projects.ts";

const BY_ITSELF = "Claude went on by itself";
const MAX_REPLY_BYTES = 190 * KIB;

type Uses = HostingUses & Pick<HostingParts, "budget" | "conversations" | "faults" | "failures">;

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

  callStarted(tx: Tx, { session }: HostedProcess, call: ToolCall): void {
    const run = this.uses.runs.begin(tx, session, [], BY_ITSELF);
    if (run) this.uses.runs.steps.begin(tx, run.id, call);
  }

  callEnded(tx: Tx, { session, confinement }: HostedProcess, call: ToolCall & ToolResult, approvedBy?: string): void {
    const { runs, settings } = this.uses;
    const [run] = runs.table.open(session.id);
    if (!run) return;
    runs.steps.end(tx, run.id, call, approvedBy);
    const found = confinement ? findBlocked(call, confinement) : [];
    const blocked = found.map((each) => ({ ...each, what: excerpt(settings.mask(each.what), 200) }));
    if (blocked.length > 0) runs.table.addBlocked(tx, run, blocked);
  }

  backgroundChanged(tx: Tx, { session }: HostedProcess, hasBackground: boolean): void {
    const { table } = this.uses.runs;
    for (const { id } of table.open(session.id)) table.change(tx, id, { hasBackground });
  }

  limitNear(tx: Tx, { project }: HostedProcess, resetsAt: number): void {
    const { outbox, reports } = this.uses;
    const text = `Claude is near its subscription's usage limit, which starts afresh ${describeTime(resetsAt)}. Past it, work waits until then.`;
    for (const chat of reports.defaultTargets(project.name))
      outbox.notify(tx, chat, text, { key: `limit ${resetsAt} ${chat}`, kind: "report" });
  }

  ended(tx: Tx, hosted: HostedProcess, end: TurnEnd): void {
    const { runs, conversations, failures, now } = this.uses;
    const { session, conversation } = hosted;
    const { how, text = "", costUsd } = end;
    const events = this.#held(session, end.ids);
    runs.begin(tx, session, events);
    if (costUsd !== undefined) this.spent(tx, hosted, costUsd);
    conversations.change(tx, conversation.id, { usedAt: now() });

    if (how === "interim") this.#answerChats(tx, hosted, events, text, false);
    else if (how === "finished") this.#finished(tx, hosted, events, end);
    else if (how === "stopped") this.#stopped(tx, hosted, events);
    else if (how === "overran" && end.hasAnswered) this.#outlasted(tx, hosted, events);
    else failures.ofTurn(tx, hosted, end);
    if (how !== "interim") assign(tx, session, "refusals", []);
  }

  /** Events that Claude has settled with `reply` are no longer held, so their chats do not get the final text as well. */
  #held(session: Session, ids: readonly string[]): EventRow[] {
    if (ids.length === 0) return [];
    return this.uses.lifecycle.events.findAll(ids).filter((event) => holderOf(event) === session.id);
  }

  #finished(tx: Tx, hosted: HostedProcess, events: EventRow[], end: TurnEnd): void {
    const { outbox, runs, held, faults } = this.uses;
    const { session, project, conversation } = hosted;
    const { ids, wasInterim, hasAnswered } = end;
    // The chats have had what Claude said at an interim end.
    const text = hasAnswered ? "" : (end.text ?? "");
    const hasText = text.trim() !== "";
    const settledEarlier = runs.concluded(session.id);
    // Claude acks a message to give it an outcome. Unless that was "ignored", its sender still waits for an answer.
    // So does one who was told only that something had been started.
    const acked = settledEarlier.filter(
      ({ id, chat, outcome }) =>
        hasText && chat && outcome !== "ignored" && (wasInterim || outbox.answering(id).length === 0),
    );
    this.#answerChats(tx, hosted, [...events, ...acked], text, true);
    // With no events at all, Claude began the turn itself, as when a background command has ended.
    if (ids.length === 0 && conversation.chat && hasText) this.#postText(tx, session, conversation.chat, text);

    const settled = held.settle(tx, session, events);
    runs.conclude(tx, session, hasText ? settled : runs.failUnansweredMentions(tx, session, settled));
    // Where a person joined a webhook's turn, the last words are for them, and not for whoever gets its report.
    const covered = [...settledEarlier, ...settled];
    const isMixed = covered.some(({ chat }) => chat) && covered.some(({ chat }) => !chat);
    const needsPerson =
      session.refusals.length > 0
        ? `Claude was refused ${session.refusals.join("\n\nAnd ")}`
        : this.#whyUnfixed(hosted, covered);
    const lastWord = isMixed ? undefined : end.text;
    runs.end(tx, session.id, { how: "finished", text: lastWord, isLastWord: wasInterim, needsPerson });
    const mended = [faults.find(project.name), faults.find(project.name, conversation.id)];
    faults.clear(tx, (fault) => mended.includes(fault) && fault.retryAt !== undefined);
  }

  /** Sends the chats of these events what Claude said at a turn's end. It answers them only if `isFinal`. */
  #answerChats(tx: Tx, hosted: HostedProcess, events: EventRow[], text: string, isFinal: boolean): void {
    const { session, conversation } = hosted;
    for (const [chat, ofChat] of groupBy(events, (event) => event.chat)) {
      if (!chat) continue;
      const answers = isFinal ? ofChat.map(({ id }) => id) : [];
      if (text.trim()) this.#postText(tx, session, chat, text, answers);
      else if (isFinal) {
        const notice = ofChat.every(({ address }) => unpackAddress(address).own === "compaction")
          ? "The conversation is compacted."
          : `${session.name} finished, and had nothing more to say.`;
        this.uses.outbox.notify(tx, chat, notice, { answers });
      }
      if (chat === conversation.chat) this.uses.ties.set(tx, chat, "last", session.ref);
    }
  }

  #postText(tx: Tx, session: Session, chat: string, text: string, answers: string[] = []): void {
    const isCut = Buffer.byteLength(text) > MAX_REPLY_BYTES;
    const passages = [
      { markdown: this.uses.settings.maskOurs(cutToBytes(text, MAX_REPLY_BYTES)) },
      ...(isCut ? [{ text: "(The rest was too long to send. Ask for it as a file.)" }] : []),
      ...this.uses.runs.changeLineFor(session.id, chat),
    ];
    postReply(tx, this.uses, session, { chat, body: { passages }, answers });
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
    const { held, runs } = this.uses;
    const why = `What Claude left running in the background had not ended within projects.${project.name}.turnMinutes, and has been stopped.`;
    runs.conclude(tx, session, held.settle(tx, session, events));
    answerWithNotice(tx, this.uses, runs.concluded(session.id), why);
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
    const why = session.hasBackground ? "The turn was stopped while work still ran in the background." : undefined;
    runs.end(tx, session.id, { how: "stopped", needsPerson: why });
  }
}
