import type { JSX } from "preact";
import { useLive } from "../../data/live.ts";
import { numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Badge, Empty, ErrorText, Sentence, Time } from "../../parts/basics.tsx";
import { PAGE_SIZE, Pager, Search } from "../../parts/records.tsx";

export function Audit(): JSX.Element {
  const { search, before } = useStore(route).query;
  const { data: entries, error } = useLive("audit", { search, before: numberIn(before), limit: PAGE_SIZE }, [
    "records",
  ]);
  return (
    <>
      <header>
        <h1>Audit</h1>
        <div class="filters">
          <Search />
        </div>
      </header>
      <ErrorText text={error} />
      {entries?.length === 0 && (
        <Empty title="No entries here">Prompts, verdicts, refusals and changes of access are recorded.</Empty>
      )}
      <div class="list">
        {entries?.map(({ id, at, kind, who, detail }) => (
          <div key={id} class="item">
            <div class="row">
              <Badge tone={kind === "refusal" ? "bad" : "plain"}>{kind}</Badge>
              <strong class="grow">{who}</strong>
              <span class="soft">
                <Time at={at} />
              </span>
            </div>
            {/* Backticks in a tool's input are part of it. */}
            <p class="lines">{kind === "refusal" ? <Sentence text={detail} /> : detail}</p>
          </div>
        ))}
      </div>
      <Pager numbers={entries?.map(({ id }) => id)} />
    </>
  );
}
