import { SECOND } from "../../base/index.ts";
import { isRunning } from "../../base/process.ts";
import type { SessionInfo } from "../../link/session-messages.ts";
import { assign, type Tx } from "../db/index.ts";
import { type EventRow, isOpen, unpackAddress } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import { Session } from "../sessions/session.ts";
import { type SessionLink, TerminalDriver } from "./driver.ts";

/** How long sessions have to come back to a hub that has restarted. */
const RECONNECT_MS = 30 * SECOND;
/** An idle Claude Code begins a turn as soon as an event arrives. */
const BEGIN_TURN_MS = 10 * SECOND;

type Uses = Pick<RoutingParts, "db" | "registry" | "lifecycle" | "held" | "routing" | "now">;
type Joining = { driver: TerminalDriver; settled: string[] };

/** Tracks the sessions that people started in a terminal, as they join and leave. */
export class TerminalSessions {
  readonly #startedAt: number;

  constructor(private readonly uses: Uses) {
    this.#startedAt = uses.now();
    this.dropAbsent();
  }

  get drivers(): TerminalDriver[] {
    return this.uses.registry.all.flatMap(({ driver }) => (driver instanceof TerminalDriver ? driver : []));
  }

  /** `pushed` lists the events that the session has passed to Claude. Resolves with those of them that are settled. */
  async join(info: SessionInfo, link: SessionLink, pushed: readonly string[]): Promise<Joining> {
    const { db, registry, now } = this.uses;
    this.dropAbsent();
    return db.write((tx) => {
      registry.recordEnds(tx);
      const session =
        registry.get(info.id) ??
        new Session({ ...info, kind: "channel", name: registry.freeName(info.name, info.listening), confirmed: false });
      const driver = new TerminalDriver(session, link, info, () => db.writeLater(() => {}));
      assign(tx, session, "driver", driver);
      session.listening = info.listening;
      driver.update(info, now());
      registry.save(tx, session);
      return { driver, settled: this.#reconcile(tx, session, pushed) };
    });
  }

  leave({ session, link }: TerminalDriver): void {
    // It may have joined again, on a new link, before the old one closed.
    if (session.driver instanceof TerminalDriver && session.driver.link === link) this.uses.registry.remove(session);
  }

  /** Gives up on sessions that did not come back in time, or whose process has gone. */
  dropAbsent(): void {
    const isOverdue = Math.abs(this.uses.now() - this.#startedAt) > RECONNECT_MS;
    for (const session of this.uses.registry.all) {
      if (session.kind === "channel" && !session.connected && (isOverdue || !isRunning(session.pid)))
        this.uses.registry.remove(session);
    }
  }

  /** Claude Code gives no receipt for a push, so a session that stays idle after one is taken to have missed it. */
  checkMissedPushes(tx: Tx): void {
    const { held, lifecycle, now } = this.uses;
    const before = now() - BEGIN_TURN_MS;
    for (const { session, state, idleSince } of this.drivers) {
      // Hooks show that it is idle, and yet it began no turn for a push.
      const missesPushes =
        state.hooks !== "none" && !session.busy && Math.max(idleSince, session.lastActiveAt) <= before;
      held.warnOfUnconfirmed(tx, session, missesPushes ? BEGIN_TURN_MS : undefined);
      if (!missesPushes || lifecycle.tallies.heldBy(session.id, "pushed").size === 0) continue;
      const missed = lifecycle.events
        .heldBy(session.id, 1000)
        .filter((event) => event.state === "pushed" && event.since <= before);
      // If pushes have reached it before, requeue them: a notice tells it to call `inbox`. If not, only if another can take them.
      const toRequeue = missed.filter((event) => session.confirmed || this.#canGoElsewhere(session, event));
      held.takeBack(tx, toRequeue);
    }
  }

  /** Makes the hub's record of a session's pushes agree with the session's own. */
  #reconcile(tx: Tx, session: Session, pushed: readonly string[]): string[] {
    const { lifecycle } = this.uses;
    const had = new Set(pushed);
    // The hub went down between recording these pushes and sending them.
    const neverSent = lifecycle.events.heldBy(session.id).filter(({ id, state }) => state === "pushed" && !had.has(id));
    lifecycle.apply(tx, neverSent, { type: "refund" });
    const open = lifecycle.events.findAll(pushed).filter(isOpen);
    // These were requeued while the session was away. No other has taken them, so it gets them back.
    const isAvoided = ({ address }: EventRow): boolean => Boolean(unpackAddress(address).avoid?.includes(session.id));
    const untaken = open.filter((event) => event.state === "queued" && !isAvoided(event));
    lifecycle.apply(tx, untaken, { type: "resume", session: session.id, readdress: { digest: undefined } });
    for (const { id } of open) had.delete(id);
    return [...had];
  }

  #canGoElsewhere(session: Session, event: EventRow): boolean {
    const address = unpackAddress(event.address);
    const avoid = [...(address.avoid ?? []), session.id];
    const decision = this.uses.routing.decide({ ...address, avoid }, event.source);
    return "session" in decision
      ? !avoid.includes(decision.session.id) && !decision.session.isUnresponsive
      : "project" in decision;
  }
}
