import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { DAY } from "../../../src/base/units.ts";
import type { RunSummary } from "../../../src/hub/api/runs.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { call, type Params } from "../../data/hub.ts";
import { useLoaded } from "../../data/live.ts";
import { linkTo, numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Empty, ErrorText, Section } from "../../parts/basics.tsx";
import { Filter, PAGE_SIZE, Pager, Search, SourceFilter } from "../../parts/records.tsx";
import { Chart } from "./chart.tsx";
import { ENDINGS, OUTCOMES } from "./outcomes.ts";
import { Figures, Outcome, starterOf } from "./run-facts.tsx";
import { RunPage } from "./run-page.tsx";

/** A run that needs a person stays at the top for this long. */
const URGENT_MS = 7 * DAY;
const FILTERS = [...ENDINGS, "dismissed"] as const;

export function Runs({ overview: { me, managed } }: { overview: Overview }): JSX.Element {
  const { query } = useStore(route);
  const id = numberIn(query.id);
  if (id !== undefined) return <RunPage id={id} isOwner={me.role === "owner"} />;
  const { source, search } = query;
  const outcome = FILTERS.find((each) => each === query.outcome);
  const filter = { outcome, source, search, before: numberIn(query.before) };
  return (
    <>
      <header>
        <h1>Runs</h1>
        <div class="filters">
          <Search />
          <Filter name="outcome" label="Outcome">
            {FILTERS.map((each) => (
              <option key={each} value={each}>
                {each === "dismissed" ? each : OUTCOMES[each].name}
              </option>
            ))}
          </Filter>
          {managed && <SourceFilter sources={managed.status.sources} />}
        </div>
      </header>
      <RunList key={JSON.stringify(filter)} filter={filter} hasChart={me.role === "owner"} />
    </>
  );
}

function RunList({ filter, hasChart }: { filter: Omit<Params<"listRuns">, "limit">; hasChart: boolean }): JSX.Element {
  const isFront = !Object.values(filter).some(Boolean);
  const { data, error } = useLoaded("runs", ["records", "overview"], () =>
    Promise.all([
      call("listRuns", { ...filter, limit: PAGE_SIZE }),
      isFront ? call("listRuns", { outcome: "needs-human", limit: PAGE_SIZE }) : [],
    ]),
  );
  const [runs, needy = []] = data ?? [];
  // A run that was first seen among the latest stays there when it ends, so that no row moves under a finger.
  const placed = useRef(new Set<number>());
  const urgent = needy.filter(
    ({ id, startedAt }) => !placed.current.has(id) && Date.now() - Date.parse(startedAt) < URGENT_MS,
  );
  const others = runs?.filter(({ id }) => !urgent.some((run) => run.id === id)) ?? [];
  placed.current = new Set(others.map(({ id }) => id));
  return (
    <>
      <ErrorText text={error} />
      {runs?.length === 0 && (
        <Empty title="No runs here">
          {isFront ? "Each turn that Claude takes on an event is listed." : "Try other words, or another filter."}
        </Empty>
      )}
      {urgent.length > 0 && <RunRows title="Needs a person" runs={urgent} />}
      {isFront && hasChart && !!runs?.length && <Chart />}
      {others.length > 0 && <RunRows title={filter.before ? "Earlier" : "Latest"} runs={others} />}
      {filter.search && runs && <p class="soft">A search looks through the latest 2,000 runs that fit the filters.</p>}
      <Pager numbers={runs?.map(({ id }) => id)} />
    </>
  );
}

function RunRows({ title, runs }: { title: string; runs: RunSummary[] }): JSX.Element {
  return (
    <Section title={title}>
      <div class="list">
        {runs.map((run) => (
          <a key={run.id} class="item link-row" href={linkTo("runs", { id: `${run.id}` })}>
            <span class="row">
              <span class="grow">{run.subject}</span>
              <Outcome run={run} />
            </span>
            {run.summary && <span class="soft">{run.summary}</span>}
            <span class="soft">
              Run {run.id} · from {starterOf(run)} · <Figures run={run} />
            </span>
          </a>
        ))}
      </div>
    </Section>
  );
}
