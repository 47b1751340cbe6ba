import type { JSX } from "preact";
import { DAY, describeDuration, describeUsd, SECOND } from "../../../src/base/units.ts";
import type { RunSummary } from "../../../src/hub/api/runs.ts";
import { useLive } from "../../data/live.ts";
import { numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Badge, Empty, ErrorText, Section, Time } from "../../parts/basics.tsx";
import { Filter, PAGE_SIZE, Pager, Rows } from "../../parts/records.tsx";
import { Chart } from "./chart.tsx";
import { ENDINGS, OUTCOMES } from "./outcomes.ts";
import { RunDetail } from "./run-detail.tsx";

/** A run that needs a person stays at the top for this long. */
const URGENT_MS = 7 * DAY;

export function Runs(): JSX.Element {
  const { query } = useStore(route);
  const [outcome, before] = [ENDINGS.find((each) => each === query.outcome), numberIn(query.before)];
  const { data: runs, error } = useLive("listRuns", { outcome, before, limit: PAGE_SIZE });
  const { data: needy = [] } = useLive("listRuns", { outcome: "needs-human", limit: PAGE_SIZE });
  const isFront = !outcome && !before;
  const urgent = isFront ? needy.filter(({ startedAt }) => Date.now() - Date.parse(startedAt) < URGENT_MS) : [];
  const others = runs?.filter(({ id }) => !urgent.some((run) => run.id === id)) ?? [];
  return (
    <>
      <header>
        <h1>Runs</h1>
        <Filter name="outcome" label="Outcome">
          {ENDINGS.map((each) => (
            <option key={each} value={each}>
              {OUTCOMES[each].name}
            </option>
          ))}
        </Filter>
      </header>
      <ErrorText text={error} />
      {runs?.length === 0 && <Empty title="No runs here">Each turn that Claude takes on an event is listed.</Empty>}
      {urgent.length > 0 && (
        <Section title="Needs a person">
          <RunRows runs={urgent} />
        </Section>
      )}
      {isFront && <Chart />}
      {others.length > 0 && (
        <Section key={outcome} title={before ? "Earlier" : "Latest"}>
          <RunRows runs={others} />
        </Section>
      )}
      <Pager numbers={runs?.map(({ id }) => id)} />
    </>
  );
}

function RunRows({ runs }: { runs: RunSummary[] }): JSX.Element {
  return (
    <Rows
      items={runs}
      keyOf={({ id }) => id}
      summary={({ outcome, subject, summary, session, startedAt, seconds, costUsd }) => (
        <>
          <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].name}</Badge>
          <span class="grow">
            {subject}
            {summary && <span class="soft gist">{summary}</span>}
          </span>
          <span class="soft">
            {session} · <Time at={startedAt} />
            {outcome !== "running" && ` · ${describeDuration(seconds * SECOND)}`}
            {costUsd !== undefined && ` · ${describeUsd(costUsd)}`}
          </span>
        </>
      )}
      detail={({ id }) => <RunDetail id={id} />}
    />
  );
}
