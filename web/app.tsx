import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Overview } from "../src/server/console/views/overview.ts";
import { connection } from "./data/hub.ts";
import { useLive, useLoaded } from "./data/live.ts";
import { linkTo, route } from "./data/route.ts";
import { cannotSave } from "./data/saved.ts";
import { useStore } from "./data/store.ts";
import { useUnread } from "./data/unread.ts";
import { ErrorText } from "./parts/basics.tsx";
import { Confirmation } from "./parts/confirm.tsx";
import { Scroller } from "./parts/scroller.tsx";
import { Changes } from "./views/changes/changes.tsx";
import { Chat } from "./views/chat/chat.tsx";
import { Prompts } from "./views/prompts/prompts.tsx";
import { Runs } from "./views/runs/runs.tsx";
import { Settings } from "./views/settings/settings.tsx";
import { SignedOut } from "./views/signed-out/signed-out.tsx";

const VIEWS = { Chat, Changes, Runs, Settings };
type View = keyof typeof VIEWS | keyof typeof import("./views/for-owner.ts");
const FOR_OWNER: View[] = ["Chat", "Changes", "Runs", "Events", "Status", "Access", "Audit"];
const FOR_OTHERS: View[] = ["Chat", "Changes", "Runs", "Settings"];

export function App(): JSX.Element {
  const state = useStore(connection);
  const { view: wanted, query } = useStore(route);
  const isUnsaved = useStore(cannotSave);
  const { data: overview, error } = useLive("overview", {}, ["overview"]);
  const isOwner = overview?.me.role === "owner";
  const ownerViews = useLoaded(`${isOwner}`, [], async () => (isOwner ? import("./views/for-owner.ts") : undefined));
  if (state === "signed-out") return <SignedOut />;

  const views = !overview ? [] : isOwner ? FOR_OWNER : FOR_OTHERS;
  const view = views.find((name) => name.toLowerCase() === wanted) ?? "Chat";
  const Page = { ...VIEWS, ...ownerViews.data }[view];
  return (
    <>
      <Navigation views={views} current={view} overview={overview} />
      <main>
        {state === "offline" && (
          <p class="banner" role="status">
            The hub is not answering. Trying again…
          </p>
        )}
        {isUnsaved && (
          <p class="banner">This browser's storage is full or blocked, so a reload would lose your drafts.</p>
        )}
        <ErrorText text={error} />
        {overview && <Prompts all={overview.prompts} view={view} query={query} />}
        {overview &&
          (view === "Chat" ? (
            <Chat overview={overview} />
          ) : (
            <Scroller key={`${view} ${query.before} ${query.id}`}>
              {Page && <Page overview={overview} />}
              {!Page && ownerViews.error && <ErrorText text="This view did not load. Reload the page." />}
            </Scroller>
          ))}
      </main>
      <Confirmation />
    </>
  );
}

function Navigation({ views, current, overview }: { views: View[]; current: View; overview?: Overview }): JSX.Element {
  const waiting = useUnread(overview?.conversations ?? []).length + (overview?.prompts.length ?? 0);
  const { status, pairings } = overview?.managed ?? {};
  const counts: Partial<Record<View, number>> = {
    Chat: waiting,
    Changes: overview?.prompts.filter(({ card }) => card).length,
    Status:
      status && status.faults.length + status.parked.length + status.sessions.filter((each) => each.stalled).length,
    Access: pairings,
  };
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Switchboard` : "Switchboard";
  }, [waiting]);
  return (
    <nav aria-label="Views">
      <div class="brand">
        <img src="/console/icon.svg" alt="" /> Switchboard
      </div>
      {views.map((name) => (
        <a key={name} href={linkTo(name.toLowerCase())} aria-current={name === current ? "page" : undefined}>
          {name} {counts[name] ? <span class="count">{counts[name]}</span> : null}
        </a>
      ))}
    </nav>
  );
}
