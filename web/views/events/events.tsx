import type { JSX } from "preact";
import { EVENT_STATES, type EventState } from "../../../src/hub/events/event.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { useLive } from "../../data/live.ts";
import { numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Badge, Empty, ErrorText, Time, type Tone } from "../../parts/basics.tsx";
import { Filter, PAGE_SIZE, Pager, Rows, Search, SourceFilter } from "../../parts/records.tsx";
import { EventDetail } from "./event-detail.tsx";
import { RefusedDeliveries } from "./refused.tsx";

const TONES: Partial<Record<EventState, Tone>> = {
  queued: "wait",
  pushed: "wait",
  seen: "wait",
  parked: "bad",
  done: "good",
};

function State({ state }: { state?: EventState }): JSX.Element {
  return <Badge tone={(state && TONES[state]) ?? "plain"}>{state ?? "…"}</Badge>;
}

function CurrentState({ seq }: { seq: number }): JSX.Element {
  const { data } = useLive("listEvents", { before: seq + 1, limit: 1 });
  return <State state={data?.find((event) => event.seq === seq)?.state} />;
}

export function Events({ overview }: { overview: Overview }): JSX.Element {
  const { query } = useStore(route);
  const [source, search] = [query.source || undefined, query.search || undefined];
  const state = EVENT_STATES.find((each) => each === query.state);
  const before = numberIn(query.before);
  const { data: events, error } = useLive("listEvents", { state, source, search, before, limit: PAGE_SIZE });
  const { data: counted } = useLive("countEvents", { source, search });
  const countOf = (name: EventState): string =>
    counted ? ` (${counted.counts.find((each) => each.state === name)?.n}${counted.isPartial ? "+" : ""})` : "";

  return (
    <>
      <header>
        <h1>Events</h1>
        <div class="filters">
          <Search />
          <Filter name="state" label="State">
            {EVENT_STATES.map((name) => (
              <option key={name} value={name}>
                {name + countOf(name)}
              </option>
            ))}
          </Filter>
          <SourceFilter sources={overview.managed?.status.sources ?? []} />
        </div>
      </header>
      <ErrorText text={error} />
      {search && <RefusedDeliveries search={search} />}
      {events?.length === 0 && (
        <Empty title="No events here">
          Change the filters, or send one with <code>switchboard send "hello"</code>. If a webhook did not arrive,
          search for the id that its sender gave the delivery.
        </Empty>
      )}
      {events && (
        <Rows
          items={events}
          keyOf={({ id }) => id}
          summary={(event, isStale) => (
            <>
              {isStale ? <CurrentState seq={event.seq} /> : <State state={event.state} />}
              <span class="grow">{event.summary}</span>
              <span class="soft">
                {[event.user, event.source].filter(Boolean).join(" · ")} · <Time at={event.at} />
              </span>
            </>
          )}
          detail={(event) => <EventDetail event={event} />}
        />
      )}
      <Pager numbers={events?.map(({ seq }) => seq)} />
    </>
  );
}
