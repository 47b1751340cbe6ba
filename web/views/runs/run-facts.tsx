import type { JSX } from "preact";
import { describeDuration, describeUsd, SECOND } from "../../../src/base/units.ts";
import type { RunSummary } from "../../../src/hub/api/runs.ts";
import { Badge, Time } from "../../parts/basics.tsx";
import { OUTCOMES } from "./outcomes.ts";

export function Outcome({ run: { outcome, waitsForPerson } }: { run: RunSummary }): JSX.Element {
  if (outcome === "running" && waitsForPerson) return <Badge tone="wait">waits for a person</Badge>;
  if (outcome === "needs-human" && !waitsForPerson) return <Badge tone="plain">dismissed</Badge>;
  return <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].name}</Badge>;
}

/** Someone who has no name of their own is known as `source:id`. */
export function starterOf({ person, source }: RunSummary): string {
  const name = person?.startsWith(`${source}:`) ? person.slice(person.indexOf(":") + 1) : person;
  return [name, source].filter(Boolean).join(" on ") || "Claude";
}

/** Where and when it ran, and what it took. */
export function Figures({ run: { session, startedAt, outcome, seconds, costUsd } }: { run: RunSummary }): JSX.Element {
  return (
    <>
      {session} · <Time at={startedAt} />
      {outcome !== "running" && ` · ${describeDuration(seconds * SECOND)}`}
      {costUsd !== undefined && ` · ${describeUsd(costUsd)}`}
    </>
  );
}
