import type { JSX } from "preact";
import { useLive } from "../../data/live.ts";
import { linkTo } from "../../data/route.ts";
import { Section } from "../../parts/basics.tsx";
import { PAGE_SIZE } from "../../parts/records.tsx";
import { Entry } from "../audit/entry.tsx";

const SHOWN = 3;

/** A delivery that was refused is no event, but this is where people look for it. */
export function RefusedDeliveries({ search }: { search: string }): JSX.Element | null {
  const { data = [] } = useLive("audit", { search, limit: PAGE_SIZE }, ["records"]);
  const refused = data.filter(({ kind, who }) => kind === "refusal" && who.startsWith("webhook"));
  return refused.length > 0 ? (
    <Section title="Refused deliveries">
      <div class="list">
        {refused.slice(0, SHOWN).map((entry) => (
          <Entry key={entry.id} {...entry} />
        ))}
      </div>
      {refused.length > SHOWN && <a href={linkTo("audit", { search })}>More in Audit</a>}
    </Section>
  ) : null;
}
