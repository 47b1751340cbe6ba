import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { linkTo, route } from "../../data/route.ts";
import { saved } from "../../data/saved.ts";
import { useStore } from "../../data/store.ts";
import { useUnread } from "../../data/unread.ts";
import { Composer } from "./composer.tsx";
import { Log } from "./log.tsx";
import { Joined, NewConversation, Progress } from "./work.tsx";

const ANY = "Any session";
/** Not followed live, so that a choice in another tab never changes where this one sends. */
let lastSession = saved("session", "").value;

export function Chat({ overview }: { overview: Overview }): JSX.Element {
  const { targets, conversations } = overview;
  const { session = lastSession } = useStore(route).query;
  useEffect(() => {
    lastSession = session;
    saved("session", "").set(session);
  }, [session]);

  const unread = useUnread(conversations).filter((name) => name !== session);
  const target = targets.find(({ name }) => name === session);
  const work = overview.work.filter(({ conversation }) => conversation === session);
  const joined = overview.joined.find((each) => each.session === session);
  const others = new Set([...conversations.map((each) => each.session), session]);
  for (const name of ["", ...targets.map((each) => each.name)]) others.delete(name);

  return (
    <div class="chat">
      <header>
        <h1>Chat</h1>
        <select
          aria-label="Session"
          value={session}
          onChange={(event) => location.assign(linkTo("chat", { session: event.currentTarget.value }))}
        >
          <option value="">{ANY}</option>
          {targets.map(({ name, folder }) => (
            <option key={name} value={name}>
              {name} · {folder.split(/[/\\]/).slice(-2).join("/")}
            </option>
          ))}
          {[...others].map((name) => (
            <option key={name} value={name}>
              {name} (not running)
            </option>
          ))}
        </select>
        {target && (
          <div class="actions wide soft">
            <span class="grow one-line" title={target.folder}>
              {target.statusText} · {target.folder}
            </span>
            {target.isProject && <NewConversation project={session} />}
          </div>
        )}
        {unread.length > 0 && (
          <div class="row wide unread">
            {unread.map((name) => (
              <a key={name} class="badge good" href={linkTo("chat", { session: name })}>
                New in {name || ANY}
              </a>
            ))}
          </div>
        )}
      </header>
      <Log key={session} session={session} overview={overview} />
      {work.map((each) => (
        <Progress key={`${each.by} ${each.startedAt}`} work={each} />
      ))}
      {joined && <Joined {...joined} />}
      <Composer key={`composer ${session}`} session={session} overview={overview} />
    </div>
  );
}
