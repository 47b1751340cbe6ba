import type { JSX } from "preact";
import { call, useAction, useLive } from "./hub.ts";
import { Badge, Empty, Problem, Time } from "./parts.tsx";

export function Access(): JSX.Element {
  const { data } = useLive("listAccess", {});
  const { run, busy, error } = useAction();
  return (
    <>
      <header>
        <h1>Access</h1>
      </header>
      <Problem text={error} />
      <h2>Waiting to be let in</h2>
      {data?.pairings.length === 0 && (
        <Empty title="Nobody is waiting">Someone who writes to your bot gets a code, and appears here.</Empty>
      )}
      <div class="list">
        {data?.pairings.map(({ code, source, person, name }) => (
          <div key={code} class="item">
            <strong>{name ?? person}</strong>
            <p class="soft">
              {source} id {person}. Anyone can pick a name: check that they were given the code <code>{code}</code>.
            </p>
            <div class="actions">
              <button type="button" disabled={busy} onClick={() => run(() => call("pair", { code, role: "member" }))}>
                Let them talk
              </button>
              <button type="button" disabled={busy} onClick={() => run(() => call("pair", { code, role: "approver" }))}>
                Let them talk and approve
              </button>
            </div>
          </div>
        ))}
      </div>
      <h2>People</h2>
      <div class="list">
        {data?.people.map(({ source, id, name, role }) => (
          <div key={`${source} ${id}`} class="item row">
            <span class="grow">
              <strong>{name ?? id}</strong>{" "}
              <span class="soft">
                {source}
                {name && ` id ${id}`}
              </span>
            </span>
            <Badge tone={role === "approver" ? "good" : "plain"}>{role}</Badge>
          </div>
        ))}
      </div>
      <p class="soft">
        Change these with <code>switchboard access</code>.
      </p>
    </>
  );
}

export function Audit(): JSX.Element {
  const { data: entries } = useLive("audit", {});
  return (
    <>
      <header>
        <h1>Audit</h1>
      </header>
      <p class="soft">
        The latest prompts, verdicts, refusals and access changes. <code>switchboard audit</code> has more.
      </p>
      <div class="list">
        {entries?.map(({ at, kind, who, detail }, i) => (
          <div key={i} class="item">
            <div class="row">
              <Badge tone={kind === "refusal" ? "bad" : "plain"}>{kind}</Badge>
              <strong class="grow">{who}</strong>
              <span class="soft">
                <Time at={at} />
              </span>
            </div>
            <p>{detail}</p>
          </div>
        ))}
      </div>
    </>
  );
}
