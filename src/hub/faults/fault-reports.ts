import { count, HOUR, joinLines, SECOND } from "../../base/index.ts";
import { assign, readJson, type Tx } from "../db/index.ts";
import { type EventRow, type EventState, holderOf, nameEvents, OPEN_STATES } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { Reports } from "../runs/reports.ts";
import { can, type Session } from "../sessions/session.ts";
import { type CurrentFault, currentFaults, type FaultSources, soleChat, TAKE_OVER_MS } from "./current-faults.ts";

/** A fault that is slow to show does not count as over until the hub has run for this long. */
const SETTLE_AFTER_START_MS = 10 * SECOND;
/** A fault that lasts is not told again sooner than this, even if it grows. */
const REPEAT_MS = HOUR;

interface FaultReport extends CurrentFault {
  since: number;
  isTold?: boolean;
  /** When people were last told, and the least size that it has had since. */
  toldAt?: number;
  leastSize?: number;
  /** For a fault that happened at one moment: it lasts while any of these events is in one of these states. */
  whileAny?: { ids: string[]; states: readonly EventState[] };
}

/** One line of a message. It goes to every chat but `chat`, or else to `onlyFor` alone. */
type Item = Pick<CurrentFault, "text" | "logText" | "chat"> & { onlyFor?: string };

interface Uses extends FaultSources, Pick<RoutingParts, "db" | "log" | "outbox" | "outboxSender" | "digests"> {
  reports: Reports;
}

/** Tells people once when work has stopped, and again when that is over. Faults that come together make one message. */
export class FaultReports {
  /** By key, the faults that are not over. They are few, and are looked at every few seconds, so they are also kept in memory. */
  readonly #stored: { reports: ReadonlyMap<string, FaultReport> };
  readonly #startedAt: number;
  #isDiskFaultTold = false;
  /** By source, when its storm last made a digest. */
  readonly #stormedAt = new Map<string, number>();

  constructor(private readonly uses: Uses) {
    const rows = uses.db.all<{ body: string }>("select body from fault_reports");
    const reports = rows.flatMap(({ body }) => readJson<FaultReport>(body) ?? []);
    this.#stored = { reports: new Map(reports.map((report) => [report.key, report])) };
    this.#startedAt = uses.now();
    uses.digests.onStorm.add((tx, source, n) => this.#storm(tx, source, n));
    uses.lifecycle.onMove.add((tx, moves, { type }) => {
      const holder = type === "requeue" && moves[0] ? holderOf(moves[0].before) : "";
      if (!holder || uses.registry.get(holder)) return;
      const events = moves.map(({ event }) => event);
      this.#sessionEnded(tx, holder, events);
    });
  }

  /** A turn failed on these events. Those whose chat can hear of it have been told already. */
  turnFailed(tx: Tx, session: Session, events: readonly EventRow[], why: string): void {
    const unheard = events.filter(({ chat }) => !chat || !this.uses.outbox.takesNotices(chat));
    if (unheard.length === 0) return;
    const text = `${session.name} could not work on ${nameEvents(this.uses.lifecycle.events, unheard)}: ${why}`;
    const over = `What ${session.name} had failed on is settled.`;
    const logText = `${session.name} could not work on ${count(unheard.length, "event")}. See: switchboard runs`;
    this.#raise(tx, { key: `failed ${session.project}`, text, logText, over }, unheard, OPEN_STATES);
  }

  /** Runs every few seconds. */
  check(tx: Tx): void {
    const { log, now } = this.uses;
    const known = this.#stored.reports;
    const current = new Map<string, FaultReport>(
      currentFaults(this.uses)
        .filter(({ key, isConsequence }) => !isConsequence || known.get(key)?.isTold)
        .map((fault) => [fault.key, { since: now(), ...known.get(fault.key), ...fault }]),
    );
    for (const report of known.values()) if (this.#stillHolds(report)) current.set(report.key, report);

    const due: Item[] = [];
    for (const report of current.values()) {
      const before = known.get(report.key);
      const { size = 0, leastSize = size } = report;
      const hasGrown = size > leastSize && this.#isLongAgo(report.toldAt);
      const isNews = !report.isTold || hasGrown;
      // The chat that was left out has to hear of it once it concerns more than that chat.
      const leftOut = report.chat ? undefined : before?.chat;
      if ((isNews || leftOut) && Math.abs(now() - report.since) >= (report.graceMs ?? 0)) {
        due.push(isNews ? report : { ...report, onlyFor: leftOut });
        this.#save(tx, { ...report, isTold: true, toldAt: now(), leastSize: size });
      } else if (!before || size < leastSize) this.#save(tx, { ...report, leastSize: size });
    }
    const isSettled = Math.abs(now() - this.#startedAt) >= SETTLE_AFTER_START_MS;
    const isOver = ({ key, isSlowToShow }: FaultReport): boolean => !current.has(key) && (isSettled || !isSlowToShow);
    const ended = [...known.values()].filter(isOver);
    for (const { key } of ended) this.#delete(tx, key);
    this.#tell(tx, "Work has stopped.", due);
    const mended = ended.flatMap(({ isTold, over, chat }) => (isTold ? { text: over, chat } : []));
    this.#tell(tx, "", mended, true);
    for (const { text, logText = text } of due) tx.afterCommit(() => log.warn(logText));
    for (const { text } of mended) tx.afterCommit(() => log.info(text));
  }

  /** With the disk full, nothing can go through the outbox, so this one message goes around it. */
  checkDisk(): void {
    const { db, reports, outboxSender } = this.uses;
    if (Boolean(db.fault) === this.#isDiskFaultTold) return;
    this.#isDiskFaultTold = Boolean(db.fault);
    if (!db.fault) db.writeLater((tx) => this.#tell(tx, "", [{ text: "The hub can store events again." }], true));
    else for (const chat of reports.defaultTargets()) outboxSender.sendUnstored(chat, `Work has stopped. ${db.fault}`);
  }

  #storm(tx: Tx, source: string, n: number): void {
    const text = `A storm: ${count(n, "event")} from ${source}. Claude gets one digest of them. To quiet it: switchboard mute ${source} 1h`;
    if (this.#isLongAgo(this.#stormedAt.get(source))) this.#tell(tx, "", [{ text }]);
    tx.afterCommit(() => this.#stormedAt.set(source, this.uses.now()));
  }

  #isLongAgo(time = 0): boolean {
    return Math.abs(this.uses.now() - time) >= REPEAT_MS;
  }

  #sessionEnded(tx: Tx, id: string, events: EventRow[]): void {
    const ref = this.uses.registry.refOf(id);
    // The hub starts a hosted session again by itself, and says so if that fails.
    if (!ref || can(ref).resumes) return;
    const text = `Session ${ref.name} ended with ${nameEvents(this.uses.lifecycle.events, events)} open, and no other has taken over. Start one in ${ref.project}.`;
    const fault = {
      key: `ended ${ref.project}`,
      text,
      logText: `Session ${ref.name} ended with ${count(events.length, "event")} open, and no other has taken over.`,
      over: `What ${ref.name} left open has been taken over.`,
      graceMs: TAKE_OVER_MS,
      chat: soleChat(events.map(({ chat }) => chat)),
    };
    this.#raise(tx, fault, events, ["queued"]);
  }

  #raise(tx: Tx, fault: CurrentFault, events: readonly EventRow[], states: readonly EventState[]): void {
    const known = this.#stored.reports.get(fault.key);
    const ids = events.slice(0, 20).map(({ id }) => id);
    const isAnotherTry = ids.every((id) => known?.whileAny?.ids.includes(id));
    if (known && (isAnotherTry || !known.isTold || !this.#isLongAgo(known.toldAt))) return;
    this.#save(tx, { ...fault, since: this.uses.now(), whileAny: { ids, states } });
  }

  #stillHolds({ whileAny }: FaultReport): boolean {
    if (!whileAny) return false;
    return this.uses.lifecycle.events.findAll(whileAny.ids).some(({ state }) => whileAny.states.includes(state));
  }

  #save(tx: Tx, report: FaultReport): void {
    tx.run("replace into fault_reports values (?, ?)", report.key, JSON.stringify(report));
    assign(tx, this.#stored, "reports", new Map(this.#stored.reports).set(report.key, report));
  }

  #delete(tx: Tx, key: string): void {
    tx.run("delete from fault_reports where key = ?", key);
    assign(tx, this.#stored, "reports", new Map([...this.#stored.reports].filter(([other]) => other !== key)));
  }

  #tell(tx: Tx, heading: string, items: Item[], silent = false): void {
    const { reports, outbox, settings } = this.uses;
    for (const chat of items.length > 0 ? reports.defaultTargets() : []) {
      const lines = items
        .filter((item) => item.chat !== chat && (item.onlyFor ?? chat) === chat)
        .map(({ text }) => settings.maskOurs(text));
      const text = joinLines([heading, ...(lines.length > 1 ? lines.map((line) => `- ${line}`) : lines)]);
      if (lines.length > 0) outbox.post(tx, { chat, kind: "report", body: { passages: [{ text }], silent } });
    }
  }
}
