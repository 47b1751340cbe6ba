import * as z from "zod";
import { conflict, DAY, notFound, raise, SECOND } from "../../base/index.ts";
import { describeBlocked } from "../../confinement/blocked.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import type { Outcome } from "../../link/tool-inputs.ts";
import type { Principal } from "../access/index.ts";
import { firstLine } from "../events/index.ts";
import type { Hub } from "../hub.ts";
import { RUN_OUTCOMES, type Run, type RunOutcome } from "../runs/run-table.ts";
import type { Step } from "../runs/steps.ts";
import { listingOf } from "./changes.ts";

export interface RunSummary extends Pick<Run, "id" | "subject" | "link" | "source" | "person" | "summary" | "costUsd"> {
  session: string;
  folder: string;
  hosted: boolean;
  outcome: RunOutcome | "running";
  /** It runs, and a prompt of its own is open; or it has ended as "needs-human", and is not dismissed. */
  waitsForPerson: boolean;
  /** The id of the change that it added to. */
  change?: number;
  startedAt: string;
  seconds: number;
}

export interface RunStep extends Pick<Step, "n" | "tool" | "input" | "result" | "isError" | "approvedBy"> {
  startedAt: string;
  /** Left out until it ends. */
  seconds?: number;
  /** Those of the subagent that it started. */
  steps: RunStep[];
}

export interface RunDetail extends RunSummary {
  steps: RunStep[];
  events: { id: string; text?: string; outcome?: Outcome; summary?: string }[];
  /** The link to the pull request that its change was published to. */
  pullRequest?: string;
  /** What the sandbox stopped, each with the setting that would allow it. */
  blocked: string[];
  /** The command with which the owner can take its conversation over. */
  resume?: string;
}

const CHART_DAYS = 14;

/** What Claude has done, turn by turn. */
export function runMethods(hub: Hub) {
  const { db, audit, runs, lifecycle, prompts, hosting, changes, now } = hub;
  const find = (id: number): Run =>
    runs.table.get(id) ?? raise(notFound(`There is no run ${id}. List them with: switchboard runs`));
  const summarise = (run: Run): RunSummary => {
    const { id, by, subject, link, source, person, outcome, summary, startedAt, endedAt = now(), costUsd } = run;
    return {
      id,
      session: by.name,
      folder: by.project,
      hosted: by.hosted ?? false,
      subject,
      link,
      source,
      person,
      summary,
      costUsd,
      outcome: outcome ?? "running",
      waitsForPerson: outcome ? outcome === "needs-human" && !run.dismissedAt : prompts.table.holdsUp(by.id),
      change: run.change?.id,
      startedAt: new Date(startedAt).toJSON(),
      seconds: Math.max(0, endedAt - startedAt) / SECOND,
    };
  };
  const filter = z.object({
    before: z.int(),
    outcome: z.enum([...RUN_OUTCOMES, "dismissed"]),
    source: z.string(),
    person: z.string(),
    change: z.int(),
  });

  return {
    listRuns: method(filter.partial().extend({ limit: z.int().min(1).max(100_000) }), (given) =>
      runs.table.latest(given).map(summarise),
    ),
    dismissRun: method(z.object({ id: z.int() }), ({ id }, by: Principal) =>
      db.write((tx) => {
        const { outcome = "still running", dismissedAt = now() } = find(id);
        if (outcome !== "needs-human") throw conflict(`Run ${id} does not ask for a person: it is ${outcome}.`);
        runs.table.change(tx, id, { dismissedAt });
        audit.add(tx, "event", by, `Dismissed run ${id}.`);
        return summarise(find(id));
      }),
    ),
    showRun: method(z.object({ id: z.int() }), ({ id }): RunDetail => {
      const run = find(id);
      const events = runs.table.eventsOf(id).map(({ eventId, outcome, summary }) => {
        const event = lifecycle.events.find(eventId);
        return { id: eventId, text: event && firstLine(lifecycle.events, event), outcome, summary };
      });
      const conversation = hosting.conversations.get(run.by.id);
      const change = run.change && changes.table.get(run.change.id);
      return {
        ...summarise(run),
        pullRequest: change && listingOf(hub, change).url,
        events,
        steps: nest(runs.steps.of(id)),
        blocked: (run.blocked ?? []).map((each) => describeBlocked(run.by.name, each)),
        resume: conversation && hosting.resumeLine(conversation),
      };
    }),
    runsByDay: method(noParams, () => runs.table.byDay(now() - CHART_DAYS * DAY)),
  };
}

/** A step whose subagent's own step has been left out stands at the top. */
function nest(steps: readonly Step[]): RunStep[] {
  const top: RunStep[] = [];
  const byCall = new Map<string | undefined, RunStep>();
  for (const { call, parent, n, tool, input, result, isError, approvedBy, startedAt, endedAt } of steps) {
    const times = { startedAt: new Date(startedAt).toJSON(), seconds: endedAt && (endedAt - startedAt) / SECOND };
    const step = { n, tool, input, result, isError, approvedBy, ...times, steps: [] };
    (byCall.get(parent)?.steps ?? top).push(step);
    byCall.set(call, step);
  }
  return top;
}
