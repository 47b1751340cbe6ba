import { count, SECOND } from "../../base/units.ts";
import type { ChannelEvent } from "../../protocol/event.ts";
import { HTTP, isFromFleet, parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import { notify } from "../post.ts";
import type { Lane } from "./address.ts";
import { pace } from "./pacing.ts";
import { present } from "./presentation.ts";
import { type Queue, Queues } from "./queues.ts";
import type { Roster } from "./roster.ts";
import { describeWait, route, type Wait } from "./router.ts";
import type { Session } from "./session.ts";

const LANES: readonly Lane[] = ["direct", "webhook"];

/** Bounds what waits in memory for a client that has stopped reading. */
const MAX_UNWRITTEN = 256;

/** Older webhooks were not caused by anything that the session is doing now. */
const FRESH_MS = 5 * SECOND;

/** Moves queued events to sessions. It runs at the end of every transaction, so a push costs no second sync. */
export class Dispatcher {
  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
  ) {}

  /** For a change in memory, such as a session becoming ready. */
  wake(): void {
    this.core.db.writeLater(() => {});
  }

  dispatch(): void {
    const queues = new Queues(this.core, this.roster);
    const sessions = this.roster.all;
    const routed = new Map<Session, Queue[]>();
    for (const queue of queues.in("queued")) {
      const decision = route(queue.address, queue.ties, sessions);
      if ("wait" in decision) this.#explainWait(queue, decision);
      else routed.set(decision.session, [...(routed.get(decision.session) ?? []), queue]);
    }
    for (const session of this.roster.listeners.filter(({ connected, ready }) => connected && ready)) {
      const events: ChannelEvent[] = [];
      for (const lane of LANES) {
        const inLane = routed.get(session)?.filter(({ address }) => address.lane === lane) ?? [];
        const linkRoom = MAX_UNWRITTEN - session.unwritten - events.length;
        events.push(...this.#fillLane(session, lane, inLane, queues.held(session, "pushed", lane), linkRoom));
      }
      if (events.length > 0) this.core.db.afterCommit(() => this.#push(session, events));
    }
  }

  #fillLane(session: Session, lane: Lane, queues: Queue[], unconfirmed: number, linkRoom: number): ChannelEvent[] {
    const { db, events, chats, settings } = this.core;
    const { window } = settings.config.delivery;
    const isWebhook = lane === "webhook";
    const pushable = queues.filter(({ address }) => !address.avoid?.includes(session.id));
    const room = Math.max(0, window === 0 ? linkRoom : window - unconfirmed);
    const lookAhead = isWebhook && window > 0 ? window + 1 : 0;
    const after = isWebhook && window > 0 ? session.backlogThrough : 0;
    const rows = events.waiting(
      "queued",
      pushable.map(({ packed }) => packed),
      room + lookAhead,
      after,
    );
    const inherited = session.backlogThrough === undefined || this.core.now() - (rows[0]?.acceptedAt ?? 0) > FRESH_MS;
    const { push, backlog } = pace({ window, unconfirmed, linkRoom, waiting: rows.length, isWebhook, inherited });

    const pushed = events.push(rows.slice(0, push), session.id).map((row) => present(this.core, row));
    for (const { address, ties } of push > 0 ? pushable : []) {
      if (address.chat && ties.noted) chats.set(address.chat, "noted", undefined);
    }

    const left = queues.reduce((sum, { n }) => sum + n, 0) - push;
    const heldBack = left > 0 && (backlog || push < linkRoom) && (window > 0 || pushable.length < queues.length);
    if (heldBack && !session.announced.has(lane)) pushed.push(waitingNotice(lane, left));
    const backlogThrough = backlog ? events.lastSeq() : (session.backlogThrough ?? 0);
    db.afterCommit(() => {
      if (isWebhook) session.backlogThrough = backlogThrough;
      if (heldBack) session.announced.add(lane);
      if (left === 0) session.announced.delete(lane);
    });
    return pushed;
  }

  #push(session: Session, events: ChannelEvent[]): void {
    session.unwritten += events.length;
    session.link?.call("push", { events }).then(
      () => {
        const wasFull = session.unwritten >= MAX_UNWRITTEN;
        session.unwritten -= events.length;
        if (wasFull) this.wake();
      },
      // The link has closed, which returns the session's events to the queue.
      () => {},
    );
  }

  #explainWait({ address: { chat }, ties }: Queue, wait: Wait): void {
    if (wait.wait === "forward" || isFromFleet(this.core.settings.config, chat)) return;
    // An HTTP sender reads the plainer reasons in the answer to the POST.
    if (!chat || ties.noted === "project" || (parseChatId(chat).source === HTTP && wait.wait !== "project")) return;
    if (ties.noted && wait.wait !== "project") return;
    this.core.chats.set(chat, "noted", wait.wait);
    notify(this.core, chat, describeWait(wait));
  }
}

function waitingNotice(lane: Lane, waiting: number): ChannelEvent {
  const content =
    lane === "webhook"
      ? `${count(waiting, "webhook event")} waiting. Tell the user, and read them with the inbox tool if they are wanted.`
      : `${count(waiting, "more message")} waiting. Settle those you have with reply or ack, or read on with the inbox tool.`;
  return { content, meta: { notice: lane === "webhook" ? "backlog" : "waiting" } };
}
