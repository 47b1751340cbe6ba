import { groupBy, total } from "../../base/index.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import { isMailbox } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { type Address, DAMAGED, type EventRow, present, type Queue } from "../events/index.ts";
import { Session } from "../sessions/session.ts";
import type { RoutingParts } from "./layer.ts";
import { paceBurst } from "./pacing.ts";
import { type Group, paceKeyOf, QueueIndex } from "./queue-index.ts";
import { Rerouting, type ReroutingUses } from "./rerouting.ts";
import { takerIn, type Wait } from "./router.ts";
import { describeWait } from "./wait-text.ts";

type Uses = ReroutingUses & Pick<RoutingParts, "outbox" | "access" | "ties" | "routing" | "now">;

/** Moves queued events to sessions. It runs at the end of every transaction, so a push costs no second sync. */
export class Dispatcher {
  /** What is ready for projects, where the hub has to start a session. */
  forProjects: readonly Group[] = [];
  /** Set by whatever starts those sessions. */
  explainProject: (project: string, address: Address, id?: string) => string | undefined = () => undefined;
  readonly #index: QueueIndex;
  readonly #rerouting: Rerouting;
  /** The groups whose taker has been told that more is waiting. A group that has emptied is made anew. */
  #announced = new WeakSet<Group>();

  constructor(private readonly uses: Uses) {
    this.#index = new QueueIndex(uses);
    this.#rerouting = new Rerouting(uses);
  }

  /** Pushes what running sessions have room for. */
  dispatch(tx: Tx): void {
    const ready = this.#rerouting.catchUp(tx) ? this.#readyGroups(tx) : [];
    for (const [taker, groups] of groupBy(ready, (group) => group.taker))
      if (taker instanceof Session) this.#feed(tx, taker, groups);
    this.forProjects = ready.filter(({ taker }) => !(taker instanceof Session));
  }

  /** Moves events to a session, and returns them as Claude reads them. One that is damaged is parked instead. */
  push(tx: Tx, session: Session, waiting: readonly EventRow[]): ChannelEvent[] {
    const { lifecycle, ties, now } = this.uses;
    const pushes = waiting.map((event) => present(lifecycle.events, event, now(), event.attempts + 1));
    const whole = waiting.filter((_, index) => pushes[index]);
    const damaged = waiting.filter((_, index) => !pushes[index]);
    for (const { chat } of waiting) if (chat) ties.set(tx, chat, "noted", undefined);
    lifecycle.apply(tx, damaged, { type: "park", reason: DAMAGED });
    lifecycle.apply(tx, whole, { type: "push", session: session.id });
    return pushes.filter((push) => push !== undefined);
  }

  /** For when Claude has forgotten the notices that it was given. */
  announceAgain(): void {
    this.#announced = new WeakSet();
  }

  /** Why a queued event has not been pushed, for its sender or the owner. */
  explain(address: Address, source: string, event?: string): string {
    const decision = this.uses.routing.decide(address, source);
    if ("wait" in decision) return describeWait(decision);
    if (address.batchSeconds) return `This is kept for up to ${address.batchSeconds} s, to be pushed in a batch.`;
    if ("project" in decision) {
      const { name } = decision.project;
      return this.explainProject(name, address, event) ?? `This is kept until its turn in the project ${name}.`;
    }
    const { name, id, driver } = decision.session;
    if (address.avoid?.includes(id))
      return `Session ${name} has had this once. It is kept for another session, or until that one calls inbox.`;
    return `This is kept until session ${name} ${driver?.room ? "has room for it" : "is ready for it"}.`;
  }

  /** The reasons why events are queued, commonest first. Past `limit` of them, the rest are counted together. */
  whyEventsWait(limit: number): { n: number; why: string }[] {
    const queued = this.uses.lifecycle.tallies.in("queued");
    const byReason = groupBy(queued, ({ address, source }) => this.explain(address, source));
    const reasons = [...byReason].map(([why, queues]) => ({ n: total(queues), why })).sort((a, b) => b.n - a.n);
    const rest = reasons.splice(limit);
    const why = "For other reasons. See: switchboard events --state queued";
    return rest.length > 0 ? [...reasons, { n: total(rest), why }] : reasons;
  }

  /** Routes what has changed and makes the digests that are due. Returns the groups whose events go one by one. */
  #readyGroups(tx: Tx): Group[] {
    const refresh = (): void => this.#index.refresh(tx, (queue) => this.#takerOf(tx, queue));
    refresh();
    const due = this.#index.groups.flatMap((group) => {
      const pace = this.#paceOf(group);
      return pace === "batch" || pace === "storm" ? { group, pace } : [];
    });
    for (const { group, pace } of due) this.uses.digests.make(tx, group.queues, pace);
    if (due.length > 0) refresh();
    return this.#index.groups.filter((group) => this.#paceOf(group) === "each");
  }

  #takerOf(tx: Tx, queue: Queue): Group["taker"] | undefined {
    const decision = this.uses.routing.decide(queue.address, queue.source);
    if ("wait" in decision) this.#tellWhyItWaits(tx, queue, decision);
    return takerIn(decision);
  }

  #paceOf({ taker, queues, isAvoided }: Group): ReturnType<typeof paceBurst> {
    const [first] = queues;
    if (!first || isAvoided || first.address.lane === "direct" || first.address.urgent) return "each";
    const { settings, lifecycle, now } = this.uses;
    const burst = {
      waiting: total(queues),
      window: settings.config.delivery.window,
      batchSeconds: first.address.batchSeconds,
      isForProject: !(taker instanceof Session),
      oldestMs: -Infinity,
      newestMs: Infinity,
    };
    for (const queue of queues) {
      burst.oldestMs = Math.max(burst.oldestMs, now() - lifecycle.events.headOf(queue).since);
      burst.newestMs = Math.min(burst.newestMs, now() - queue.grewAt);
    }
    return paceBurst(burst);
  }

  #feed(tx: Tx, session: Session, groups: Group[]): void {
    const { driver } = session;
    if (!driver?.room) return;
    const { lifecycle, settings } = this.uses;
    const { window } = settings.config.delivery;
    const pushes: ChannelEvent[] = [];
    for (const group of groups.sort((a, b) => +(a.lane === "webhook") - +(b.lane === "webhook"))) {
      const pushed = window > 0 ? [...lifecycle.tallies.heldBy(session.id, "pushed")] : [];
      const unconfirmed = total(pushed.filter((tally) => paceKeyOf(tally) === group.paceKey));
      const room = Math.min(driver.room - pushes.length, window > 0 ? window - unconfirmed : Infinity);
      const waiting = group.isAvoided ? [] : lifecycle.events.oldestIn(group.queues, room);
      pushes.push(...this.push(tx, session, waiting));

      const isWindowFull = window > 0 && group.lane === "direct" && unconfirmed + waiting.length >= window;
      if ((!group.isAvoided && !isWindowFull) || this.#announced.has(group) || total(group.queues) === 0) continue;
      pushes.push({
        content: "More events are waiting. Settle those that you have, or read on with the inbox tool.",
        meta: { notice: "waiting" },
      });
      tx.afterCommit(() => this.#announced.add(group));
    }
    if (pushes.length > 0) tx.afterCommit(() => driver.deliver(pushes));
  }

  #tellWhyItWaits(tx: Tx, { address: { chat } }: Queue, wait: Wait): void {
    const { access, ties, outbox } = this.uses;
    if (!chat || wait.wait === "forward" || wait.wait === "files" || access.hasOwnGate(chat)) return;
    const needsChoice = wait.wait === "project" || wait.wait === "choice";
    // The owner of a mailbox reads the plainer reasons in the answer to their request.
    if (isMailbox(chat) && !needsChoice) return;
    const { noted } = ties.get(chat);
    if (noted === wait.wait || (noted && !needsChoice)) return;
    ties.set(tx, chat, "noted", wait.wait);
    outbox.notify(tx, chat, describeWait(wait));
  }
}
