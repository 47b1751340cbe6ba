import { describeFailure } from "../../agents/claude/failure-text.ts";
import type { HostedTurnEnd } from "../../agents/claude/turn-state.ts";
import { count, KIB } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Database } from "../db/database.ts";
import type { Tx } from "../db/transaction.ts";
import type { EventRow } from "../events/event.ts";
import type { Lifecycle } from "../events/lifecycle.ts";
import type { Log } from "../home/log.ts";
import type { Settings } from "../home/settings.ts";
import { tellChats } from "../outbox/event-notices.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Project } from "../routing/router.ts";
import type { Stalls } from "../runs/fault-reports.ts";
import type { Runs } from "../runs/runs.ts";
import { ENDED_MID_TURN } from "../runs/runs.ts";
import type { Registry } from "../sessions/registry.ts";
import type { Session } from "../sessions/session.ts";
import type { Conversations, HostedProcess } from "./conversations.ts";
import type { Obstacle } from "./obstacles.ts";
import { obstacleOfFailure } from "./obstacles.ts";
import type { Projects } from "./projects.ts";
import type { Troubles } from "./troubles.ts";

interface Uses {
  db: Database;
  settings: Settings;
  log: Log;
  lifecycle: Lifecycle;
  outbox: Outbox;
  registry: Registry;
  runs: Runs;
  stalls: Stalls;
  projects: Projects;
  conversations: Conversations;
  troubles: Troubles;
}

/** What each way in which hosted work can go wrong means for its events, and for whoever waits on them. */
export class Setbacks {
  /** By project, the last thing that went wrong without stopping the work. */
  readonly remarks = new Map<string, string>();

  constructor(private readonly uses: Uses) {
    // As when the hub is stopped or killed, or the project is removed.
    uses.registry.onEnd((tx, session) => {
      if (session.kind === "hosted") this.#fail(tx, session, ENDED_MID_TURN);
    });
  }

  /** The events go back as if they had never been tried, and the project rests. */
  blocked(tx: Tx, hosted: HostedProcess, { message }: Obstacle, hasActed = false): void {
    const events = this.uses.lifecycle.events.heldBy(hosted.session.id);
    this.uses.troubles.note(hosted.project.name, message, "obstacle");
    this.tellOfTrouble(tx, hosted.project, events);
    this.#refund(tx, hosted.session, hasActed);
  }

  /** The events may be the cause, so this costs them an attempt when the session leaves. */
  crashed(tx: Tx, { session, project }: HostedProcess, how: string): void {
    const { troubles, settings, lifecycle } = this.uses;
    const failure = `Claude Code failed in the middle of its work (${settings.mask(how)}).`;
    this.#fail(tx, session, failure);
    troubles.note(project.name, `${failure} It is tried again.`, "crash");
    this.tellOfTrouble(tx, project, lifecycle.events.heldBy(session.id));
  }

  /** Each chat hears of a trouble once. */
  tellOfTrouble(tx: Tx, { name }: Project, events: readonly EventRow[]): void {
    const { troubles } = this.uses;
    const news = events.filter(({ chat }) => chat && troubles.isNewsTo(name, chat));
    tellChats(tx, this.uses, news, () => `${name} cannot answer now. ${troubles.textOf(name)} Your message is kept.`);
  }

  strayLine(hosted: HostedProcess, line: string): void {
    const { db, log, settings } = this.uses;
    const { name } = hosted.project;
    const remark = `Claude Code wrote something in ${name} that is not JSON, which was skipped. The hub's log has it.`;
    if (this.remarks.get(name) === remark) return;
    log.warn(`Not JSON: ${excerpt(settings.mask(line.slice(0, KIB)), 500)}`, { project: name });
    this.remarks.set(name, remark);
    db.writeLater((tx) => this.#remark(tx, hosted, remark));
  }

  failed(tx: Tx, hosted: HostedProcess, { failure, text = "", hasActed }: HostedTurnEnd): void {
    const obstacle = obstacleOfFailure(failure);
    this.#fail(tx, hosted.session, obstacle ? describeFailure(failure) : text);
    if (obstacle) this.blocked(tx, hosted, obstacle, hasActed);
    else this.crashed(tx, hosted, excerpt(text, 300));
  }

  lost(tx: Tx, hosted: HostedProcess): void {
    this.uses.conversations.change(tx, hosted.conversation.id, { isStarted: false, costUsd: 0 });
    this.#remark(
      tx,
      hosted,
      `${hosted.project.name} could not resume its earlier conversation, so it starts a new one.`,
    );
    this.#fail(tx, hosted.session, "Its conversation could not be resumed.");
    this.#refund(tx, hosted.session);
  }

  overran(tx: Tx, { session, project, conversation }: HostedProcess): void {
    const { projects, conversations, lifecycle, stalls } = this.uses;
    const events = lifecycle.events.heldBy(session.id);
    const minutes = (projects.inFolder(project.folder) ?? project).settings.turnMinutes;
    const why = `the turn reached its limit of ${count(minutes, "minute")}. Raise projects.${project.name}.turnMinutes in the config to have it go on`;
    conversations.change(tx, conversation.id, { overran: { minutes, throughSeq: lifecycle.events.lastSeq } });
    tellChats(
      tx,
      this.uses,
      events,
      () => `${project.name} was stopped: ${why}, or write again. Your message is kept.`,
    );
    stalls.turnFailed(tx, session, events, `${why}.`);
    this.#fail(tx, session, `Stopped, as ${why}.`);
    lifecycle.apply(tx, events, { type: "requeue" });
  }

  /** The scheduler says so if the day's budget is spent. Otherwise a new process gets what is left. */
  overBudget(tx: Tx, { session, project }: HostedProcess, { hasActed }: HostedTurnEnd): void {
    this.#fail(
      tx,
      session,
      `It reached its limit on spending, which is projects.${project.name}.dailyUsd in the config.`,
    );
    this.#refund(tx, session, hasActed);
  }

  /** Ends the run. A chat that has had an early answer, such as "on it", holds nothing open and would not hear otherwise. */
  #fail(tx: Tx, session: Session, why: string): void {
    const { runs, lifecycle, settings } = this.uses;
    const waiting = new Set(lifecycle.events.heldBy(session.id).map(({ chat }) => chat));
    const answered = lifecycle.events
      .findAll(runs.concluded(session.id).map(({ eventId }) => eventId))
      .filter(({ chat }) => chat && !waiting.has(chat));
    const text = `${session.name} broke off after it had answered. ${excerpt(settings.mask(why), 300)}`;
    tellChats(tx, this.uses, answered, () => text);
    runs.end(tx, session.id, { how: "failed", text: why, isCutShort: answered.length > 0 });
  }

  #refund(tx: Tx, session: Session, hasActed = false): void {
    const { lifecycle } = this.uses;
    lifecycle.apply(tx, lifecycle.events.heldBy(session.id), {
      type: "refund",
      readdress: (address) => (hasActed ? { ...address, begun: true } : address),
    });
  }

  #remark(tx: Tx, { session, project }: HostedProcess, text: string): void {
    this.remarks.set(project.name, text);
    tellChats(tx, this.uses, this.uses.lifecycle.events.heldBy(session.id), () => text);
  }
}
