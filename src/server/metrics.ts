import { groupBy, SECOND, total } from "../base/index.ts";
import { mayReach } from "../hub/access/index.ts";
import { type EventRow, holderOf, type Tally } from "../hub/events/index.ts";
import type { Hub } from "../hub/hub.ts";

const LATENCY_BUCKETS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600, 3600];

/** Prometheus text. Source names hold nothing that needs escaping. */
export class Metrics {
  readonly #latency = { buckets: LATENCY_BUCKETS.map((le) => ({ le, n: 0 })), sum: 0, n: 0 };

  constructor(private readonly hub: Hub) {
    hub.lifecycle.onMove.add((tx, moves) =>
      tx.afterCommit(() => {
        for (const { event, before } of moves)
          if (holderOf(event) && before.attempts === 0)
            this.#observe(Math.max(0, event.since - event.acceptedAt) / SECOND);
      }),
    );
  }

  #observe(seconds: number): void {
    for (const bucket of this.#latency.buckets) if (seconds <= bucket.le) bucket.n++;
    this.#latency.sum += seconds;
    this.#latency.n++;
  }

  /** For a sender with a limit: its own open events, and the sessions that it may reach. */
  renderOwn(chat: string, limit: string[]): string {
    const { lifecycle, registry } = this.hub;
    const tallies = [...lifecycle.tallies.inChat(chat)];
    const queues = tallies.filter(({ state }) => state === "queued");
    const listening = registry.listeners.filter(({ name }) => mayReach(limit, name));
    return this.#renderQueues(tallies, lifecycle.events.oldestIn(queues, 1)[0], listening.length);
  }

  #renderQueues(tallies: Tally[], oldest: EventRow | undefined, listening: number): string {
    const events = totalsBy(tallies, ({ state, source }) => `{state="${state}",source="${source}"}`);
    const age = oldest ? (this.hub.now() - oldest.since) / SECOND : 0;
    return [
      family("events", "gauge", "Stored events.", events),
      gauge("queue_age_seconds", "How long the oldest queued event has waited.", age),
      gauge("listening_sessions", "Sessions that take pushes.", listening),
    ].join("");
  }

  /** The whole hub's figures. */
  render(): string {
    const { hub } = this;
    const [oldest] = hub.lifecycle.events.longestIn("queued", Number.MAX_SAFE_INTEGER, 1);
    const days = hub.runs.table.byDay(0);
    const outcomes = totalsBy(days, ({ outcome }) => `{outcome="${outcome}"}`);
    const usd = days.reduce((spent, day) => spent + day.costUsd, 0);
    const { buckets, sum, n } = this.#latency;
    return [
      this.#renderQueues(hub.lifecycle.tallies.all(), oldest, hub.registry.listeners.length),
      family("delivery_seconds", "histogram", "From storing an event to first handing it to a session.", [
        ...buckets.map((bucket): Sample => [`_bucket{le="${bucket.le}"}`, bucket.n]),
        ['_bucket{le="+Inf"}', n],
        ["_sum", sum],
        ["_count", n],
      ]),
      family("runs", "gauge", "Stored runs that have ended.", outcomes),
      gauge("runs_cost_usd", "What the stored runs have cost, where that is known.", usd),
      gauge("faults", "Faults that status shows.", hub.faults().length),
    ].join("");
  }
}

type Sample = [suffix: string, value: number];

function totalsBy<Item extends { n: number }>(items: Item[], labelsOf: (item: Item) => string): Sample[] {
  return [...groupBy(items, labelsOf)].map(([labels, alike]) => [labels, total(alike)]);
}

const gauge = (name: string, help: string, value: number): string => family(name, "gauge", help, [["", value]]);

function family(name: string, type: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([suffix, value]) => `switchboard_${name}${suffix} ${value}\n`);
  return `# HELP switchboard_${name} ${help}\n# TYPE switchboard_${name} ${type}\n${lines.join("")}`;
}
