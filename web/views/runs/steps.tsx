import type { JSX } from "preact";
import { count, describeDuration, SECOND } from "../../../src/base/units.ts";
import type { RunDetail, RunStep } from "../../../src/hub/api/runs.ts";
import { Badge } from "../../parts/basics.tsx";

const numbersOf = (steps: RunStep[]): number[] => steps.flatMap(({ n, steps }) => [n, ...numbersOf(steps)]);

export function Steps({ run: { steps, outcome } }: { run: RunDetail }): JSX.Element {
  const isRunning = outcome === "running";
  if (steps.length === 0) return <p class="soft">{isRunning ? "None yet." : "No tool call was recorded."}</p>;
  const numbers = numbersOf(steps);
  const missing = Math.max(...numbers) - numbers.length;
  return (
    <>
      {missing > 0 && <p class="soft">This run is long, so {count(missing, "step")} in its middle went unrecorded.</p>}
      <StepList steps={steps} isRunning={isRunning} />
    </>
  );
}

function StepList({ steps, isRunning }: { steps: RunStep[]; isRunning: boolean }): JSX.Element {
  return (
    <ol class="list steps">
      {steps.map(({ n, tool, input, result, isError, approvedBy, seconds, steps: inner }) => (
        <li key={n} class="item">
          <div class="actions">
            <strong>
              {n}. {tool.replace(/^mcp__switchboard__/, "")}
            </strong>
            {isError && <Badge tone="bad">failed</Badge>}
            <span class="soft">
              {seconds === undefined ? (isRunning ? "under way" : "unfinished") : describeDuration(seconds * SECOND)}
              {approvedBy && ` · approved by ${approvedBy}`}
            </span>
          </div>
          {input && <pre>{input}</pre>}
          {result && <p class="soft lines">{result}</p>}
          {inner.length > 0 && <StepList steps={inner} isRunning={isRunning} />}
        </li>
      ))}
    </ol>
  );
}
