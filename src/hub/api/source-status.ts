import { describeDuration } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import { progressSchema } from "../../sources/schedule/progress.ts";
import type { Hub } from "../hub.ts";

export interface SourceStatus {
  name: string;
  type: string;
  detail?: string;
  fault?: string;
  /** Why a source with no fault is not getting its work done. */
  trouble?: "muted" | "failing" | "needs a person";
  /** A schedule's latest firing that has a result. */
  last?: { event: string; run?: number; result: string; text: string };
}

export type SourceStatusUses = Pick<Hub, "sources" | "sourceState" | "lifecycle" | "runs" | "mutes" | "now">;

const TROUBLES: Record<string, SourceStatus["trouble"]> = {
  failed: "failing",
  parked: "failing",
  "needs-human": "needs a person",
};

export function readSources(hub: SourceStatusUses): SourceStatus[] {
  return hub.sources.all.map(({ name, entry: { type }, detail, fault }) => {
    const last = type === "schedule" ? lastResult(hub, name) : undefined;
    return { name, type, detail, fault, last, trouble: hub.mutes.has(name) ? "muted" : last && TROUBLES[last.result] };
  });
}

function lastResult({ sourceState, lifecycle, runs, now }: SourceStatusUses, name: string): SourceStatus["last"] {
  const { eventId = "", earlierId = "" } = progressSchema.safeParse(sourceState.load(name, "progress")).data ?? {};
  const ended = lifecycle.events
    .findAll([earlierId, eventId])
    .findLast(({ state }) => !["queued", "pushed", "seen"].includes(state));
  if (!ended) return undefined;
  const { run, outcome = "done", summary } = runs.table.lastOn(ended.id) ?? {};
  const [result, why] = ended.state === "done" ? [outcome, summary] : [ended.state, ended.reason];
  const where = `${describeDuration(Math.max(0, now() - ended.since))} ago, ${run ? `run ${run}` : `event ${ended.id}`}`;
  return {
    event: ended.id,
    run,
    result,
    text: `last result: ${result} (${where})${why ? `: ${excerpt(why, 200)}` : ""}`,
  };
}
