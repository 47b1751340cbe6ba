import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Access, Audit } from "./access.tsx";
import { Chat } from "./chat.tsx";
import { Events } from "./events.tsx";
import { listen, useConnection, useLive } from "./hub.ts";
import { Empty } from "./parts.tsx";
import { Prompts } from "./prompts.tsx";
import { Status } from "./status.tsx";

const VIEWS = { Chat, Events, Status, Access, Audit };
type View = keyof typeof VIEWS;

const viewInAddress = (): View =>
  (Object.keys(VIEWS) as View[]).find((name) => location.hash === `#${name.toLowerCase()}`) ?? "Chat";

function App(): JSX.Element {
  const [view, setView] = useState(viewInAddress);
  const connection = useConnection();
  const { data: overview } = useLive("overview", {});
  useEffect(() => addEventListener("hashchange", () => setView(viewInAddress())), []);

  if (connection === "signed-out") {
    return (
      <main class="page">
        <h1>Switchboard</h1>
        <Empty title="You are signed out">
          Run <code>switchboard console</code> for a link that signs this browser in.
        </Empty>
      </main>
    );
  }
  const counts: Partial<Record<View, number>> = {
    Chat: overview?.prompts.length,
    Status: overview?.status.faults.length,
    Access: overview?.pairings,
  };
  const Page = VIEWS[view];
  return (
    <>
      <nav aria-label="Views">
        <div class="brand">
          <img src="/console/icon.svg" alt="" /> Switchboard
        </div>
        {(Object.keys(VIEWS) as View[]).map((name) => (
          <a key={name} href={`#${name.toLowerCase()}`} aria-current={name === view ? "page" : undefined}>
            {name} {counts[name] ? <span class="count">{counts[name]}</span> : null}
          </a>
        ))}
      </nav>
      <main>
        {connection === "offline" && (
          <p class="offline" role="status">
            The hub is not answering. Trying again…
          </p>
        )}
        {overview &&
          (view === "Chat" ? (
            <Chat overview={overview} />
          ) : (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard
            <div class="page" tabIndex={0}>
              <Prompts prompts={overview.prompts} />
              <Page overview={overview} />
            </div>
          ))}
      </main>
    </>
  );
}

render(<App />, document.body);
listen();
