import { obtain } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import type { Lane, Queue, Tally } from "../events/index.ts";
import type { Session } from "../sessions/session.ts";
import type { RoutingParts } from "./layer.ts";
import type { Project } from "./router.ts";
import type { Routing } from "./routing.ts";

type Taker = Session | Project;

/** The queues of one taker that are paced together. */
export interface Group {
  taker: Taker;
  lane: Lane;
  /** As `paceKeyOf` gives it. */
  paceKey: string;
  /** Its taker has had these events once, and may only pull them. */
  isAvoided: boolean;
  /** In the order in which they began to wait. */
  queues: Set<Queue>;
  /** Those that have joined since whoever serves the group last emptied this. */
  arrivals: Set<Queue>;
  /** Differs after each change to its queues. */
  version: number;
}

/**
 * People's messages are paced together. Each source's webhooks are paced apart, so that a storm holds back only itself.
 * So are those with different destinations, as a digest has only one.
 */
export function paceKeyOf({ source, address }: Tally): string {
  const { lane, urgent, batchSeconds, report, to, repository, project } = address;
  return lane === "direct" ? "" : JSON.stringify([source, urgent, batchSeconds, report, to, repository, project]);
}

/** Remembers where each waiting queue goes, so that a commit routes only the queues that have changed. */
export class QueueIndex {
  readonly #groups = new Map<string, Group>();
  /** By the queue's key. A queue that waits for a taker has no entry. */
  readonly #placed = new Map<string, { queue: Queue; group: Group }>();
  readonly #changedQueues = new Set<string>();
  readonly #changedChats = new Set<string>();
  #changes = 0;
  #fingerprint?: ReturnType<Routing["fingerprint"]>;

  constructor(private readonly uses: Pick<RoutingParts, "lifecycle" | "ties" | "routing">) {
    uses.ties.onChange = (chat) => this.#changedChats.add(chat);
    uses.lifecycle.tallies.onChange = ({ key, state, holder, address }) => {
      if (state === "queued") this.#changedQueues.add(key);
      if (address.chat && !address.to && (holder || address.fetching)) this.#changedChats.add(address.chat);
    };
  }

  get groups(): Group[] {
    return [...this.#groups.values()];
  }

  /** Routes what has changed, asking `takerOf` about each such queue. */
  refresh(tx: Tx, takerOf: (queue: Queue) => Taker | undefined): void {
    const { lifecycle, routing } = this.uses;
    const { tallies, events } = lifecycle;
    const before = this.#fingerprint;
    const fingerprint = routing.fingerprint();
    const keys = this.#changedQueues;
    if (before?.possible !== fingerprint.possible) for (const { key } of tallies.in("queued")) keys.add(key);
    // A new order among the same sessions changes nothing for a queue that none of them may have.
    if (before?.possible !== fingerprint.possible || before.preferred !== fingerprint.preferred)
      for (const key of this.#placed.keys()) keys.add(key);
    for (const chat of this.#changedChats)
      for (const { key, state } of tallies.followingChat(chat)) if (state === "queued") keys.add(key);
    this.#fingerprint = fingerprint;
    tx.onRollback(() => {
      this.#fingerprint = undefined;
    });

    const routed: [Queue, Taker][] = [];
    for (const key of keys) {
      const queue = tallies.get(key);
      const taker = queue && takerOf(queue);
      if (taker) routed.push([queue, taker]);
      else this.#remove(key);
    }
    const place = ([queue]: [Queue, Taker]): number => (this.#placed.has(queue.key) ? 0 : events.headOf(queue).seq);
    for (const [queue, taker] of routed.sort((a, b) => place(a) - place(b))) this.#place(queue, taker);
    keys.clear();
    this.#changedChats.clear();
    for (const [key, { queues }] of this.#groups) if (queues.size === 0) this.#groups.delete(key);
  }

  #place(queue: Queue, taker: Taker): void {
    const paceKey = paceKeyOf(queue);
    const { lane, avoid = [] } = queue.address;
    const isAvoided = "id" in taker && avoid.includes(taker.id);
    const groupKey = `${"id" in taker ? taker.id : `project ${taker.name}`} ${isAvoided} ${paceKey}`;
    const group = obtain(this.#groups, groupKey, (): Group => {
      return { taker, lane, paceKey, isAvoided, queues: new Set(), arrivals: new Set(), version: 0 };
    });
    // A session that left and came back at once is another object under the same id.
    group.taker = taker;
    const before = this.#placed.get(queue.key);
    if (before?.group !== group || before.queue !== queue) {
      this.#remove(queue.key);
      group.queues.add(queue);
      group.arrivals.add(queue);
    }
    group.version = ++this.#changes;
    this.#placed.set(queue.key, { queue, group });
  }

  #remove(key: string): void {
    const placed = this.#placed.get(key);
    if (!placed) return;
    placed.group.queues.delete(placed.queue);
    placed.group.arrivals.delete(placed.queue);
    placed.group.version = ++this.#changes;
    this.#placed.delete(key);
  }
}
