import type { JSX } from "preact";
import { useLive } from "../../data/live.ts";
import { numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Empty, ErrorText } from "../../parts/basics.tsx";
import { PAGE_SIZE, Pager, Search } from "../../parts/records.tsx";
import { Entry } from "./entry.tsx";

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
        <Empty title="No entries here">
          Prompts, verdicts, refusals and changes of access are recorded. To find a webhook that was refused, search for
          the id that its sender gave the delivery.
        </Empty>
      )}
      <div class="list">
        {entries?.map((entry) => (
          <Entry key={entry.id} {...entry} />
        ))}
      </div>
      <Pager numbers={entries?.map(({ id }) => id)} />
    </>
  );
}
