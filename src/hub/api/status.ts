import { groupBy, total } from "../../base/collections.ts";
import { DAY } from "../../base/units.ts";
import { VERSION } from "../../base/version.ts";
import { unknownRouteTargets } from "../../config/routes.ts";
import { EVENT_STATES, type EventState } from "../events/event.ts";
import type { ProjectStatus } from "../hosting/status.ts";
import type { Hub } from "../hub.ts";
import type { HttpAddress } from "../parts.ts";
import { can } from "../sessions/kinds.ts";
import { readSources, type SourceStatus, type SourceStatusUses } from "./source-status.ts";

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

type Uses = SourceStatusUses &
  Pick<
    Hub,
    | "home"
    | "now"
    | "startedAt"
    | "db"
    | "http"
    | "faults"
    | "access"
    | "settings"
    | "lifecycle"
    | "outbox"
    | "registry"
    | "away"
    | "mutes"
    | "dispatcher"
    | "approvals"
    | "hosting"
  >;

/** Past this many reasons, the rest are counted together. */
const MAX_REASONS = 20;

export function readStatus(hub: Uses): Status {
  const {
    lifecycle: { tallies },
    outbox,
    now,
  } = hub;
  const events = Object.fromEntries(EVENT_STATES.map((state) => [state, total(tallies.in(state))])) as Status["events"];
  const parked = [
    ...groupBy(hub.lifecycle.events.longestIn("parked", Number.MAX_SAFE_INTEGER, 1000), ({ reason }) => reason ?? ""),
  ];

  const { config } = hub.settings;
  const sessionNames = hub.registry.listeners.map(({ name }) => name);
  const pending = outbox.pendingChats();
  const failures = [...pending.flatMap(({ chat }) => outbox.pending(chat, 1)), ...outbox.latestIn("failed", 5)]
    .filter(({ error, state, createdAt }) => error && (state === "pending" || now() - createdAt < DAY))
    .map(
      ({ kind, chat, state, error }) =>
        `A ${kind} to ${chat} ${state === "failed" ? "failed" : "is being retried"}: ${error}`,
    );

  return {
    hub: {
      running: true,
      pid: process.pid,
      version: VERSION,
      home: hub.home.root,
      startedAt: new Date(hub.startedAt).toJSON(),
    },
    http: hub.http.address,
    sources: readSources(hub),
    // With no projects, it is usual for a route to name a terminal session that is not open now.
    strayRoutes: Object.keys(config.projects).length > 0 ? unknownRouteTargets(config, sessionNames) : [],
    sessions: hub.registry.all.flatMap((session) => {
      const { id, name, pid, project, listening, confirmed, repositories, driver } = session;
      const { reason = "it has not reconnected since the hub restarted" } = driver?.describe() ?? {};
      const state = { stalled: session.isUnresponsive, standing: session.statusText };
      const held = { pushed: total(tallies.heldBy(id, "pushed")), seen: total(tallies.heldBy(id, "seen")) };
      return can(session).hasTerminal
        ? { name, pid, project, listening, confirmed, ...state, reason, repositories, ...held }
        : [];
    }),
    projects: hub.hosting.status(),
    events,
    waiting: hub.dispatcher.whyEventsWait(MAX_REASONS),
    parked: parked.slice(0, MAX_REASONS).map(([why, each]) => ({ n: each.length, why })),
    mutes: hub.mutes.list(),
    outbox: { pending: total(pending), problems: failures },
    approvers: hub.access.approvers().length,
    openPrompts: hub.approvals.prompts.table.open().length,
    away: hub.away.isOn,
    storageFault: hub.db.fault,
    faults: hub.faults(),
    otherFaults: hub.faults({ withSources: false }),
  };
}
