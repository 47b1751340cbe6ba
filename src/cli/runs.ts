import { oneOf, wholeNumber } from "../base/fields.ts";
import { describeDuration, describeUsd, SECOND } from "../base/units.ts";
import { validate } from "../base/validate.ts";
import { OUTCOMES } from "../link/tool-inputs.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub } from "./client.ts";
import { type JsonOption, report, table } from "./output.ts";

const describeCost = (usd: number | undefined): string => (usd === undefined ? "" : describeUsd(usd));

export async function list(options: JsonOption & { outcome?: string; limit?: number }): Promise<void> {
  const outcome = validate(oneOf(...OUTCOMES, "stopped").optional(), options.outcome, "--outcome");
  const runs = await callHub("listRuns", { outcome, limit: options.limit ?? 50 });
  report(options, runs, () => {
    if (runs.length === 0)
      return [
        outcome ? `No run has ended as ${outcome}.` : "No runs yet. Each turn that Claude takes on an event is one.",
      ];
    const rows = runs.map((run) => [
      String(run.id),
      run.outcome,
      run.session,
      describeDuration(Date.now() - Date.parse(run.startedAt)),
      describeDuration(run.seconds * SECOND),
      describeCost(run.costUsd),
      excerpt(run.subject, 60) + (run.summary ? ` → ${excerpt(run.summary, 80)}` : ""),
    ]);
    return table([["ID", "OUTCOME", "SESSION", "AGE", "TOOK", "COST", "FOR"], ...rows]);
  });
}

export async function show(given: string, options: JsonOption): Promise<void> {
  const id = validate(wholeNumber(1), given, "A run's id is the number that `switchboard runs` shows");
  report(options, await callHub("showRun", { id }), (run) => [
    ...table(
      [
        ["outcome", run.outcome],
        ["session", `${run.session}, ${run.hosted ? "hosted" : "at a terminal"}, in ${run.folder}`],
        ["started", run.startedAt],
        ["took", describeDuration(run.seconds * SECOND)],
        ["cost", describeCost(run.costUsd)],
        ["link", run.link ?? ""],
        ...run.events.map(({ id, text = "(no longer kept)", outcome }) => [
          "event",
          `${id}${outcome ? ` (${outcome})` : ""} ${text}`,
        ]),
        ...run.blocked.map((text) => ["blocked", text]),
        ["take over", run.resume ?? ""],
      ].filter(([, value]) => value),
    ),
    run.summary && `\n${run.summary}`,
  ]);
}
