import { DAY } from "../../base/units.ts";
import { VERSION } from "../../base/version.ts";
import { isAway } from "../away.ts";
import { Queues } from "../delivery/queues.ts";
import { describeWait, route } from "../delivery/router.ts";
import type { Hub } from "../hub.ts";
import { EVENT_STATES, type EventState } from "../store/events.ts";

export interface SessionStatus {
  name: string;
  pid: number;
  project: string;
  listening: boolean;
  confirmed: boolean;
  stalled: boolean;
  standing: string;
  reason: string;
  pushed: number;
  seen: number;
  repositories: readonly string[];
  skew?: string;
}

export interface Status {
  hub: { running: true; pid: number; version: string; home: string; startedAt: string };
  http: Hub["http"];
  sources: { name: string; type: string; detail?: string; fault?: string }[];
  sessions: SessionStatus[];
  events: Record<EventState, number>;
  /** Why queued events are not moving. */
  waiting: { n: number; why: string }[];
  outbox: { pending: number; problems: string[] };
  approvers: number;
  openPrompts: number;
  away: boolean;
  storageFault?: string;
  faults: string[];
}

export function readStatus(hub: Hub): Status {
  const { core, roster } = hub;
  const queues = new Queues(core, roster);
  const events = Object.fromEntries(EVENT_STATES.map((state) => [state, 0])) as Status["events"];
  for (const { state, n } of core.events.tallies()) events[state] += n;

  const waiting = new Map<string, number>();
  for (const { address, ties, n } of queues.in("queued")) {
    const decision = route(address, ties, roster.all);
    const why =
      "wait" in decision
        ? describeWait(decision)
        : `Waiting for ${decision.session.name} to settle earlier events, or to call inbox.`;
    waiting.set(why, (waiting.get(why) ?? 0) + n);
  }

  const pending = core.outbox.pendingChats();
  const problems = [
    ...pending.flatMap(({ chat }) => core.outbox.pending(chat, 1)),
    ...core.outbox.latestIn("failed", 5),
  ]
    .filter(({ error, state, createdAt }) => error && (state === "pending" || core.now() - createdAt < DAY))
    .map(
      ({ kind, chat, state, error }) =>
        `A ${kind} to ${chat} ${state === "failed" ? "failed" : "is being retried"}: ${error}`,
    );

  return {
    hub: {
      running: true,
      pid: process.pid,
      version: VERSION,
      home: core.home.root,
      startedAt: new Date(hub.startedAt).toJSON(),
    },
    http: hub.http,
    sources: hub.sources.all.map(({ name, entry, detail, fault }) => ({ name, type: entry.type, detail, fault })),
    sessions: roster.all.map((session) => {
      const { name, pid, project, listening, confirmed, stalled, standing, reason, repositories, skew } = session;
      const held = { pushed: queues.held(session, "pushed"), seen: queues.held(session, "seen") };
      return { name, pid, project, listening, confirmed, stalled, standing, reason, repositories, skew, ...held };
    }),
    events,
    waiting: [...waiting].map(([why, n]) => ({ n, why })),
    outbox: { pending: pending.reduce((sum, { n }) => sum + n, 0), problems },
    approvers: core.people.all().filter(({ role }) => role === "approver").length,
    openPrompts: core.prompts.open().length,
    away: isAway(core),
    storageFault: core.db.fault,
    faults: hub.faults(),
  };
}
