import type { JSX } from "preact";
import { count } from "../../../src/base/units.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import type { Result } from "../../data/hub.ts";
import { useLive } from "../../data/live.ts";
import { linkTo, route, setFilter } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { Badge, ErrorText, Time, type Tone } from "../../parts/basics.tsx";
import { Link } from "../../parts/markdown.tsx";
import { Card } from "../prompts/card.tsx";
import { Actions } from "./actions.tsx";
import { AskForMore, reviewedOf } from "./ask-for-more.tsx";
import { FileDiff } from "./file-diff.tsx";
import { Size } from "./size.tsx";
import { STATES } from "./states.ts";

type Change = Result<"showChange">;

/** A change with no more files than this is loaded at once, so that the browser's Find sees it. */
const FEW_FILES = 10;
const CHECKS: Record<NonNullable<Change["check"]>["result"], { name: string; tone: Tone }> = {
  passed: { name: "Check passed", tone: "good" },
  failed: { name: "Check failed", tone: "bad" },
  unseen: { name: "Check not run on these files", tone: "wait" },
};

export function ChangePage({ id, overview }: { id: number; overview: Overview }): JSX.Element {
  const { data: change, error } = useLive("showChange", { id });
  // The card's own text and short diff would only repeat the page.
  const prompt = overview.prompts.find((each) => each.id === change?.prompt);
  return (
    <>
      <header>
        <h1>Change {id}</h1>
        {change && <Badge tone={STATES[change.state].tone}>{STATES[change.state].name}</Badge>}
      </header>
      <ErrorText text={error} />
      {change && (
        <>
          <Facts change={change} />
          {prompt && <Card key={prompt.id} prompt={{ ...prompt, blocks: [] }} isClosed={false} />}
          <Actions change={change} mayApply={overview.me.role !== "member"} />
          <AskForMore change={change} />
          <Files change={change} />
        </>
      )}
    </>
  );
}

function Facts({ change }: { change: Change }): JSX.Element {
  const { title, body, project, about, updatedAt, lastRun, check, destination, url, state, ci, pointedOut } = change;
  return (
    <>
      {title && (
        <blockquote class="lines">
          <strong>{title}</strong>
          {body && `\n${body}`}
        </blockquote>
      )}
      <p class="soft">
        {project} · {about && `for ${about} · `}
        <Time at={updatedAt} /> · {count(change.files.length, "file")} <Size {...change} />
        {lastRun && (
          <>
            {" · "}
            <a href={linkTo("runs", { id: `${lastRun}` })}>Run {lastRun}</a>
          </>
        )}
      </p>
      {check ? (
        <p>
          <Badge tone={CHECKS[check.result].tone}>{CHECKS[check.result].name}</Badge> <code>{check.command}</code>
        </p>
      ) : (
        <p class="soft">The project has no check command, so nothing was seen to pass.</p>
      )}
      {destination && <p>To {destination}.</p>}
      {url && (
        <p class="actions">
          <Link url={url}>Open the pull request</Link>
          {ci === "passed" && <Badge tone="good">CI passed</Badge>}
          {ci === "failed" && <Badge tone="bad">CI failed</Badge>}
          {ci !== "passed" && ci !== "failed" && state === "published" && (
            <Badge tone="wait">CI has not passed yet</Badge>
          )}
        </p>
      )}
      <ErrorText text={change.trouble} />
      {pointedOut.length > 0 && (
        <p class="warning">
          Look closely, as CI or an agent will run these, or no diff shows them: {pointedOut.slice(0, 20).join(", ")}
          {pointedOut.length > 20 && ", and more that are marked below"}
        </p>
      )}
      {change.next && (
        <p>
          Later edits are in <a href={linkTo("changes", { id: `${change.next}` })}>change {change.next}</a>.
        </p>
      )}
    </>
  );
}

function Files({ change }: { change: Change }): JSX.Element {
  const reviewed = useStore(reviewedOf(change.id));
  const { show } = useStore(route).query;
  // Once the edits have moved onto another commit, the difference would hold other people's work.
  const hasNews = reviewed?.base === change.base && reviewed.tree !== change.tree && change.files.length > 0;
  const isNewOnly = hasNews && show !== "all";
  return (
    <section class="stack" aria-label="Files">
      <div class="row">
        <h2 class="grow">{isNewOnly ? "New since you asked for more" : "Files"}</h2>
        {hasNews && (
          <button type="button" class="quiet" onClick={() => setFilter({ show: isNewOnly ? "all" : undefined })}>
            {isNewOnly ? "Show the whole change" : "Show only what is new"}
          </button>
        )}
      </div>
      {isNewOnly ? <NewFiles id={change.id} since={reviewed.tree} /> : <FileList change={change} />}
    </section>
  );
}

function NewFiles({ id, since }: { id: number; since: string }): JSX.Element {
  const { data, error } = useLive("showChange", { id, since });
  return (
    <>
      <ErrorText text={error} />
      {data && !data.since && <p class="warning">What you saw before is no longer kept, so this is all of it.</p>}
      {data && <FileList change={data} />}
    </>
  );
}

function FileList({ change: { id, tree, since, files, pointedOut } }: { change: Change }): JSX.Element {
  return (
    <>
      {files.length === 0 && <p class="soft">Nothing is changed now.</p>}
      {files.map((file) => (
        <FileDiff
          key={file.path}
          {...{ id, tree, since, file }}
          isPointedOut={pointedOut.includes(file.name)}
          isEager={files.length <= FEW_FILES}
        />
      ))}
    </>
  );
}
