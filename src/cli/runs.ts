import { oneOf, wholeNumber } from "../base/fields.ts";
import { describeDuration, describeUsd, notFound, SECOND, validate } from "../base/index.ts";
import type { RunStep, RunSummary } from "../hub/api/runs.ts";
import { RUN_OUTCOMES } from "../hub/runs/run-table.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub } from "./client.ts";
import { describeAge, type JsonOption, type ListOptions, listing, report, table } from "./output.ts";

type Filters = Partial<Record<"outcome" | "source" | "person" | "change", string>>;

const NO_RUNS = "No runs yet. Each turn that Claude takes on an event is one.";

const NOT_KEPT = "(no longer kept)";

const describeCost = (usd: number | undefined): string => (usd === undefined ? "" : describeUsd(usd));

const idOf = (given: string): number =>
  validate(wholeNumber(1), given, "A run's id is the number that `switchboard runs` shows");

function describeOutcome({ outcome, waitsForPerson }: RunSummary): string {
  if (outcome === "needs-human" && !waitsForPerson) return "dismissed";
  return outcome === "running" && waitsForPerson ? "waits for a person" : outcome;
}

export async function list(options: ListOptions & Filters): Promise<void> {
  const { source, person, limit = 50 } = options;
  const outcome = validate(oneOf(...RUN_OUTCOMES, "dismissed").optional(), options.outcome, "--outcome");
  const change = validate(wholeNumber(1).optional(), options.change, "--change");
  const runs = await callHub("listRuns", { outcome, source, person, change, limit });
  report(options, runs, () => {
    const rows = runs.map((run) => [
      String(run.id),
      describeOutcome(run),
      run.session,
      run.person ?? run.source ?? "",
      describeAge(run.startedAt),
      describeDuration(run.seconds * SECOND),
      describeCost(run.costUsd),
      excerpt(run.subject, 60) + (run.summary ? ` → ${excerpt(run.summary, 80)}` : ""),
    ]);
    const none = (source ?? person ?? change) ? "No run matches." : NO_RUNS;
    const heading = ["ID", "OUTCOME", "SESSION", "FROM", "AGE", "TOOK", "COST", "FOR"];
    return listing(rows, outcome ? `No run has ended as ${outcome}.` : none, heading);
  });
}

export async function show(given: string | undefined, options: JsonOption): Promise<void> {
  const id = given === undefined ? (await callHub("listRuns", { limit: 1 }))[0]?.id : idOf(given);
  if (id === undefined) throw notFound(NO_RUNS);
  const run = await callHub("showRun", { id });
  const facts = [
    ["outcome", describeOutcome(run)],
    ["from", [run.source, run.person].filter(Boolean).join(", ")],
    ["change", run.change ? `switchboard changes diff ${run.change}` : ""],
    ["pull request", run.pullRequest ?? ""],
    ["session", `${run.session}, ${run.hosted ? "hosted" : "at a terminal"}, in ${run.folder}`],
    ["started", run.startedAt],
    ["took", describeDuration(run.seconds * SECOND)],
    ["cost", describeCost(run.costUsd)],
    ["link", run.link ?? ""],
    ...run.events.map(({ id, text = NOT_KEPT, outcome }) => [
      "event",
      `${id}${outcome ? ` (${outcome})` : ""} ${text}`,
    ]),
    ...run.blocked.map((text) => ["blocked", text]),
    ["take over", run.resume ?? ""],
  ];
  report(options, run, () => [
    ...table(facts.filter(([, value]) => value)),
    run.steps.length > 0 && "\nSteps",
    ...describeSteps(run.steps, ""),
    run.summary && `\n${run.summary}`,
  ]);
}

export async function dismiss(given: string, options: JsonOption): Promise<void> {
  const run = await callHub("dismissRun", { id: idOf(given) });
  report(options, run, ({ id }) => [`Run ${id} no longer asks for a person.`]);
}

function describeSteps(steps: readonly RunStep[], indent: string): string[] {
  return steps.flatMap(({ n, tool, input, result = "", isError, approvedBy, seconds, steps: inner }) => {
    const took = seconds === undefined ? "not ended" : `${seconds.toFixed(1)}s`;
    const facts = [took, isError && "failed", approvedBy && `approved by ${approvedBy}`];
    const line = `${indent}${n}. ${tool}: ${input} (${facts.filter(Boolean).join(", ")})`;
    return [line, ...describeSteps(inner, `${indent}    `), ...(result ? [`${indent}   → ${result}`] : [])];
  });
}
