import type { JSX } from "preact";
import { count } from "../../../src/base/units.ts";
import type { ChangeState } from "../../../src/hub/changes/change-table.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import type { Result } from "../../data/hub.ts";
import { useLive } from "../../data/live.ts";
import { linkTo, numberIn, route } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Empty, ErrorText, Section, Time } from "../../parts/basics.tsx";
import { Filter } from "../../parts/records.tsx";
import { ChangePage } from "./change-page.tsx";
import { Size } from "./size.tsx";
import { STATES } from "./states.ts";

const ORDER = Object.keys(STATES) as ChangeState[];

export function Changes({ overview }: { overview: Overview }): JSX.Element {
  const { query } = useStore(route);
  const id = numberIn(query.id);
  return id === undefined ? (
    <ChangeList state={ORDER.find((each) => each === query.state)} />
  ) : (
    <ChangePage id={id} overview={overview} />
  );
}

function ChangeList({ state }: { state?: ChangeState }): JSX.Element {
  const { data: changes, error } = useLive("listChanges", { state }, ["records"]);
  return (
    <>
      <header>
        <h1>Changes</h1>
        <Filter name="state" label="State">
          {ORDER.map((each) => (
            <option key={each} value={each}>
              {STATES[each].name}
            </option>
          ))}
        </Filter>
      </header>
      <ErrorText text={error} />
      {changes?.length === 0 && (
        <Empty title="No changes here">When Claude edits a project's files, you review the edits here.</Empty>
      )}
      {ORDER.map((each) => {
        const rows = changes?.filter((change) => change.state === each) ?? [];
        return (
          rows.length > 0 && (
            <Section key={each} title={STATES[each].name}>
              <div class="list">
                {rows.map((change) => (
                  <ChangeRow key={change.id} change={change} />
                ))}
              </div>
            </Section>
          )
        );
      })}
    </>
  );
}

function ChangeRow({ change }: { change: Result<"listChanges">[number] }): JSX.Element {
  const { id, title, files, fileCount, project, about, updatedAt } = change;
  const names = files.join(", ") + (fileCount > files.length ? ", …" : "");
  return (
    <a class="item link-row" href={linkTo("changes", { id: `${id}` })}>
      <span>{title ?? (names || "No edits")}</span>
      <span class="soft">
        Change {id} · {project} · {about && `for ${about} · `}
        {count(fileCount, "file")} <Size {...change} /> · <Time at={updatedAt} />
      </span>
    </a>
  );
}
