import type { TurnEnd } from "../../agents/claude/events.ts";
import { describeFailure, describeProcessFailure, hasOutsideCause } from "../../agents/claude/failure-text.ts";
import { KIB } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Tx } from "../db/index.ts";
import { tellChats } from "../outbox/event-notices.ts";
import { ENDED_MID_TURN } from "../runs/runs.ts";
import type { Session } from "../sessions/session.ts";
import type { HostedProcess } from "./driver.ts";
import { describeFault } from "./fault-text.ts";
import type { FaultDetail, RetryAt } from "./faults.ts";
import type { HostingParts, HostingUses } from "./layer.ts";

/** These hold up one conversation. Any other failure to start would meet the whole project. */
const OF_ONE_CONVERSATION = ["code-missing", "workspace-broken", "unsupported"];

/** What each way in which an attempt can fail means for its events, and for whoever waits on them. */
export class Failures {
  /** By project, the last failure that did not stop the work. */
  readonly lastHarmless = new Map<string, string>();

  constructor(private readonly uses: HostingUses & Pick<HostingParts, "conversations" | "faults">) {
    // As when the hub is stopped or killed, or the project is removed.
    uses.registry.onEnd.add((tx, session) => {
      if (session.kind === "hosted") this.#endRun(tx, session, ENDED_MID_TURN);
    });
  }

  /** Only a crash may be the events' doing, so only a crash costs them an attempt. */
  ofProcess(tx: Tx, hosted: HostedProcess, failure: FaultDetail, hasStarted: boolean): void {
    const { settings } = this.uses;
    if (failure.code === "crash") {
      const masked = { ...failure, how: settings.mask(failure.how) };
      this.#endRun(tx, hosted.session, describeProcessFailure(masked));
      this.#raise(tx, hosted, hasStarted ? hosted.conversation.id : "", masked);
    } else {
      const masked = "words" in failure ? { ...failure, words: settings.mask(failure.words) } : failure;
      this.#raise(tx, hosted, OF_ONE_CONVERSATION.includes(failure.code) ? hosted.conversation.id : "", masked);
      this.#refund(tx, hosted.session);
    }
  }

  ofTurn(tx: Tx, hosted: HostedProcess, { how, failure = "", text = "", hasActed, limitEndsAt }: TurnEnd): void {
    const { session, project, conversation } = hosted;
    if (how === "overran") this.#overran(tx, hosted);
    else if (how === "lost") {
      this.uses.conversations.change(tx, conversation.id, { isStarted: false, costUsd: 0 });
      this.harmless(tx, hosted, `${project.name} could not resume its earlier conversation, so it starts a new one.`);
      this.#endRun(tx, session, "Its conversation could not be resumed.");
      this.#refund(tx, session);
    } else if (how === "over-budget") {
      // If the day's budget is spent, that is a fault of its own. Otherwise a new process gets what is left.
      this.#endRun(tx, session, "It reached a limit on the day's spending.");
      this.#refund(tx, session, hasActed);
    } else if (hasOutsideCause(failure)) {
      this.#endRun(tx, session, describeFailure(failure));
      const endsAt = failure === "rate_limit" && limitEndsAt && limitEndsAt > this.uses.now() ? limitEndsAt : undefined;
      this.#raise(tx, hosted, "", endsAt ? { code: "usage-limit", endsAt } : { code: "service", failure }, endsAt);
      this.#refund(tx, session, hasActed);
    } else {
      this.#endRun(tx, session, text);
      this.ofProcess(tx, hosted, { code: "crash", how: excerpt(text, 300) }, true);
    }
  }

  harmless(tx: Tx, { session, project }: HostedProcess, text: string): void {
    this.lastHarmless.set(project.name, text);
    tellChats(tx, this.uses, this.uses.lifecycle.events.heldBy(session.id), () => text);
  }

  strayLine(hosted: HostedProcess, line: string): void {
    const { db, log, settings } = this.uses;
    const { name } = hosted.project;
    const text = `Claude Code wrote something in ${name} that is not JSON, which was skipped. The hub's log has it.`;
    db.writeLater((tx) => {
      if (this.lastHarmless.get(name) === text) return;
      log.warn(`Not JSON: ${excerpt(settings.mask(line.slice(0, KIB)), 500)}`, { project: name });
      this.harmless(tx, hosted, text);
    });
  }

  #overran(tx: Tx, hosted: HostedProcess): void {
    const { projects, lifecycle, faultReports } = this.uses;
    const { session, project, conversation } = hosted;
    const events = lifecycle.events.heldBy(session.id);
    const minutes = (projects.inFolder(project.folder) ?? project).settings.turnMinutes;
    const detail = { code: "overran", minutes, throughSeq: lifecycle.events.lastSeq } as const;
    const why = describeFault({ project: project.name, detail });
    this.#raise(tx, hosted, conversation.id, detail, "never");
    faultReports.turnFailed(tx, session, events, why);
    this.#endRun(tx, session, why, true);
    lifecycle.apply(tx, events, { type: "requeue" });
  }

  #raise(tx: Tx, hosted: HostedProcess, conversation: string, detail: FaultDetail, retryAt?: RetryAt): void {
    const { faults, lifecycle } = this.uses;
    const fault = faults.raise(tx, { project: hosted.project.name, conversation }, detail, retryAt);
    faults.tell(tx, fault, lifecycle.events.heldBy(hosted.session.id));
  }

  /** A chat that has had an early answer, such as "on it", holds nothing open and would not hear otherwise. */
  #endRun(tx: Tx, session: Session, why: string, isGivenUp = false): void {
    const { runs, lifecycle, settings } = this.uses;
    const waiting = new Set(lifecycle.events.heldBy(session.id).map(({ chat }) => chat));
    const answered = runs.concluded(session.id).filter(({ chat }) => chat && !waiting.has(chat));
    const text = `${session.name} broke off after it had answered. ${excerpt(settings.mask(why), 300)}`;
    tellChats(tx, this.uses, answered, () => text);
    const hasBackground = session.hasBackground || runs.table.open(session.id)[0]?.hasBackground;
    const needsPerson = hasBackground ? `The turn broke off while work still ran in the background. ${why}` : undefined;
    runs.end(tx, session.id, { how: "failed", text: why, isCutShort: answered.length > 0, isGivenUp, needsPerson });
  }

  /** The events go back as if they had never been tried. */
  #refund(tx: Tx, session: Session, hasActed = false): void {
    const { lifecycle } = this.uses;
    const readdress = hasActed ? { begun: true } : undefined;
    lifecycle.apply(tx, lifecycle.events.heldBy(session.id), { type: "refund", readdress });
  }
}
