import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { DAY, SECOND } from "../../base/units.ts";
import { describeBlocked } from "../../confinement/blocked.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { OUTCOMES, type Outcome } from "../../link/tool-inputs.ts";
import { firstLine } from "../events/presentation.ts";
import type { Hub } from "../hub.ts";
import type { Run, RunOutcome } from "../runs/run-table.ts";

export interface RunSummary {
  id: number;
  session: string;
  folder: string;
  hosted: boolean;
  subject: string;
  link?: string;
  outcome: RunOutcome | "running";
  summary?: string;
  startedAt: string;
  seconds: number;
  costUsd?: number;
}

export interface RunDetail extends RunSummary {
  events: { id: string; text?: string; outcome?: Outcome; summary?: string }[];
  /** What the sandbox stopped, each with the setting that would allow it. */
  blocked: string[];
  /** The command with which the owner can take its conversation over. */
  resume?: string;
}

const CHART_DAYS = 14;

/** What Claude has done, turn by turn. */
export function runMethods({ runs, lifecycle, hosting, now }: Pick<Hub, "runs" | "lifecycle" | "hosting" | "now">) {
  const summarise = ({ id, by, subject, link, outcome, summary, startedAt, endedAt, costUsd }: Run): RunSummary => ({
    id,
    session: by.name,
    folder: by.project,
    hosted: by.hosted ?? false,
    subject,
    link,
    outcome: outcome ?? "running",
    summary,
    startedAt: new Date(startedAt).toJSON(),
    seconds: Math.max(0, (endedAt ?? now()) - startedAt) / SECOND,
    costUsd: costUsd ?? undefined,
  });

  return {
    listRuns: method(
      z.object({
        limit: z.int().min(1).max(100_000),
        outcome: z.enum([...OUTCOMES, "stopped"]).optional(),
        before: z.int().optional(),
      }),
      (filter) => runs.table.latest(filter).map(summarise),
    ),
    showRun: method(z.object({ id: z.int() }), ({ id }): RunDetail => {
      const run = runs.table.get(id);
      if (!run) throw new Refusal("not-found", `There is no run ${id}. List them with: switchboard runs`);
      const events = runs.table.eventsOf(id).map(({ eventId, outcome, summary }) => {
        const event = lifecycle.events.find(eventId);
        return {
          id: eventId,
          text: event && firstLine(lifecycle.events, event),
          outcome: outcome ?? undefined,
          summary,
        };
      });
      const conversation = hosting.conversations.get(run.by.id);
      return {
        ...summarise(run),
        events,
        blocked: (run.blocked ?? []).map((each) => describeBlocked(run.by.name, each)),
        resume: conversation && hosting.resumeLine(conversation),
      };
    }),
    runsByDay: method(noParams, () => runs.table.byDay(now() - CHART_DAYS * DAY)),
  };
}
