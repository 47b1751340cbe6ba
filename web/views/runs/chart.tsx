import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { total } from "../../../src/base/collections.ts";
import { count, DAY, describeUsd } from "../../../src/base/units.ts";
import type { DayOfRuns } from "../../../src/hub/runs/run-table.ts";
import { useLive } from "../../data/live.ts";
import { ENDINGS, OUTCOMES } from "./outcomes.ts";

const DAYS = 14;
/** On a phone it starts folded, as it would fill the screen. */
const isWide = matchMedia("(min-width: 721px)").matches;
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });

interface Day {
  name: string;
  rows: DayOfRuns[];
}

const costOf = (rows: DayOfRuns[]): number => rows.reduce((sum, { costUsd }) => sum + costUsd, 0);

/** Outcomes and spending for each of the hub's last days. */
export function Chart(): JSX.Element {
  // It takes its room before it has figures, so that the rows below do not move.
  const { data = { today: new Date().toJSON(), rows: [] } } = useLive("runsByDay", {});
  const days = Array.from({ length: DAYS }, (_, i): Day => {
    const date = new Date(Date.parse(data.today) - (DAYS - 1 - i) * DAY);
    return { name: DATE.format(date), rows: data.rows.filter(({ day }) => date.toJSON().startsWith(day)) };
  });
  const all = days.flatMap(({ rows }) => rows);
  return (
    <details class="chart" open={isWide}>
      <summary>The last {DAYS} days</summary>
      <div class="charts">
        <Bars
          title={count(total(all), "run")}
          days={days}
          describe={String}
          partsOf={(rows) =>
            ENDINGS.map((ending) => ({ kind: ending, size: total(rows.filter(({ outcome }) => outcome === ending)) }))
          }
        />
        <Bars
          title={`${describeUsd(costOf(all))} spent`}
          days={days}
          describe={describeUsd}
          partsOf={(rows) => [{ kind: "spent", size: costOf(rows) }]}
        />
      </div>
      <p class="actions soft">
        {ENDINGS.map((ending) => (
          <span key={ending}>
            <span class={`key fill-${ending}`} /> {OUTCOMES[ending].name}
          </span>
        ))}
      </p>
    </details>
  );
}

interface BarsProps {
  title: string;
  days: Day[];
  partsOf(rows: DayOfRuns[]): { kind: (typeof ENDINGS)[number] | "spent"; size: number }[];
  describe(size: number): string;
}

function Bars({ title, days, partsOf, describe }: BarsProps): JSX.Element {
  const bars = days.map(({ name, rows }) => ({ name, parts: partsOf(rows).filter(({ size }) => size > 0) }));
  const group = useId();
  const [chosen, choose] = useState(DAYS - 1);
  const labels = bars.map(
    ({ name, parts }) =>
      `${name}: ${parts.map(({ kind, size }) => `${describe(size)} ${kind === "spent" ? kind : OUTCOMES[kind].name}`).join(", ") || "none"}`,
  );
  const most = Math.max(...bars.map(({ parts }) => parts.reduce((sum, { size }) => sum + size, 0)));
  return (
    <figure>
      <figcaption class="row">
        <strong class="grow">{title}</strong>
        <span class="soft">highest day: {describe(most)}</span>
      </figcaption>
      <div class="bars" role="radiogroup" aria-label={title}>
        {bars.map(({ parts }, i) => (
          <div key={i}>
            {parts.map(({ kind, size }) => (
              <div key={kind} class={`fill-${kind}`} style={{ height: `${(100 * size) / most}%` }} />
            ))}
            <input
              type="radio"
              name={group}
              aria-label={labels[i]}
              title={labels[i]}
              checked={i === chosen}
              onChange={() => choose(i)}
            />
          </div>
        ))}
      </div>
      <div class="row soft">
        <span class="grow">{days[0]?.name}</span>
        {days.at(-1)?.name}
      </div>
      <p class="chosen-day">{labels[chosen]}</p>
    </figure>
  );
}
