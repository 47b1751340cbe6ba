import { DAY, describeDuration, groupBy, total, VERSION } from "../../base/index.ts";
import { unknownRouteTargets } from "../../config/routes.ts";
import { excerpt } from "../../protocol/event.ts";
import { progressSchema } from "../../sources/schedule/progress.ts";
import { EVENT_STATES, type EventState } from "../events/index.ts";
import type { ProjectStatus } from "../hosting/status.ts";
import type { Hub } from "../hub.ts";
import type { HttpAddress } from "../parts.ts";
import { can, type Session } from "../sessions/session.ts";

interface SourceStatus {
  name: string;
  type: string;
  detail?: string;
  fault?: string;
  /** Why a source with no fault is not getting its work done. */
  trouble?: "muted" | "failing" | "needs a person";
  /** A schedule's latest firing that has a result. */
  last?: { event: string; run?: number; result: string; text: string };
}

export interface SessionStatus
  extends Pick<Session, "name" | "pid" | "project" | "listening" | "confirmed" | "repositories"> {
  stalled: boolean;
  standing: string;
  reason: string;
  pushed: number;
  seen: number;
}

export interface Status {
  hub: { running: true; pid: number; version: string; home: string; startedAt: string };
  http: HttpAddress;
  sources: SourceStatus[];
  /** Routes that send to no project and no session. */
  strayRoutes: string[];
  /** Those that people started. */
  sessions: SessionStatus[];
  projects: ProjectStatus[];
  events: Record<EventState, number>;
  /** Why queued events are not moving. */
  waiting: { n: number; why: string }[];
  /** Why events were parked, for the oldest thousand. */
  parked: { n: number; why: string }[];
  mutes: { source: string; until: number }[];
  outbox: { pending: number; problems: string[] };
  approvers: number;
  openPrompts: number;
  away: boolean;
  storageFault?: string;
  faults: string[];
  /** `faults` without those in `sources`, for a view that shows each beside its source. */
  otherFaults: string[];
}

/** Past this many reasons, the rest are counted together. */
const MAX_REASONS = 20;

const TROUBLES: Record<string, SourceStatus["trouble"]> = {
  failed: "failing",
  parked: "failing",
  "needs-human": "needs a person",
};

export function readStatus(hub: Hub): Status {
  const { lifecycle, settings, registry } = hub;
  const counts = EVENT_STATES.map((state) => [state, total(lifecycle.tallies.in(state))]);
  const oldestParked = lifecycle.events.longestIn("parked", Number.MAX_SAFE_INTEGER, 1000);
  const parked = groupBy(oldestParked, ({ reason }) => reason ?? "");
  const { config } = settings;
  const sessionNames = registry.listeners.map(({ name }) => name);
  const startedAt = new Date(hub.startedAt).toJSON();
  return {
    hub: { running: true, pid: process.pid, version: VERSION, home: hub.home.root, startedAt },
    http: hub.http.address,
    sources: readSources(hub),
    // With no projects, it is usual for a route to name a terminal session that is not open now.
    strayRoutes: Object.keys(config.projects).length > 0 ? unknownRouteTargets(config, sessionNames) : [],
    sessions: registry.all.filter((session) => can(session).hasTerminal).map((session) => readSession(hub, session)),
    projects: hub.hosting.status(),
    events: Object.fromEntries(counts),
    waiting: hub.dispatcher.whyEventsWait(MAX_REASONS),
    parked: [...parked].slice(0, MAX_REASONS).map(([why, each]) => ({ n: each.length, why })),
    mutes: hub.mutes.list(),
    outbox: readOutbox(hub),
    approvers: hub.access.approvers().length,
    openPrompts: hub.approvals.prompts.table.open().length,
    away: hub.away.isOn,
    storageFault: hub.db.fault,
    faults: hub.faults(),
    otherFaults: hub.faults({ withSources: false }),
  };
}

function readSession({ lifecycle: { tallies } }: Hub, session: Session): SessionStatus {
  const { id, name, pid, project, listening, confirmed, repositories, driver } = session;
  const { reason = "it has not reconnected since the hub restarted" } = driver?.describe() ?? {};
  const state = { stalled: session.isUnresponsive, standing: session.statusText };
  const held = { pushed: total(tallies.heldBy(id, "pushed")), seen: total(tallies.heldBy(id, "seen")) };
  return { name, pid, project, listening, confirmed, ...state, reason, repositories, ...held };
}

function readOutbox({ outbox, now }: Hub): Status["outbox"] {
  const pending = outbox.pendingChats();
  const rows = [...pending.flatMap(({ chat }) => outbox.pending(chat, 1)), ...outbox.latestIn("failed", 5)];
  const problems = rows.flatMap(({ kind, chat, state, error, createdAt }) => {
    if (!error || (state === "failed" && now() - createdAt >= DAY)) return [];
    return `A ${kind} to ${chat} ${state === "failed" ? "failed" : "is being retried"}: ${error}`;
  });
  return { pending: total(pending), problems };
}

function readSources(hub: Hub): SourceStatus[] {
  return hub.sources.all.map(({ name, entry: { type }, detail, fault }) => {
    const last = type === "schedule" ? lastResult(hub, name) : undefined;
    return { name, type, detail, fault, last, trouble: hub.mutes.has(name) ? "muted" : last && TROUBLES[last.result] };
  });
}

function lastResult({ sourceState, lifecycle, runs, now }: Hub, name: string): SourceStatus["last"] {
  const { eventId = "", earlierId = "" } = progressSchema.safeParse(sourceState.load(name, "progress")).data ?? {};
  const ended = lifecycle.events
    .findAll([earlierId, eventId])
    .findLast(({ state }) => !["queued", "pushed", "seen"].includes(state));
  if (!ended) return undefined;
  const { run, outcome = "done", summary } = runs.table.lastOn(ended.id) ?? {};
  const [result, why] = ended.state === "done" ? [outcome, summary] : [ended.state, ended.reason];
  const where = `${describeDuration(Math.max(0, now() - ended.since))} ago, ${run ? `run ${run}` : `event ${ended.id}`}`;
  const text = `last result: ${result} (${where})${why ? `: ${excerpt(why, 200)}` : ""}`;
  return { event: ended.id, run, result, text };
}
