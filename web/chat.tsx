import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { MessageView } from "../src/server/console/views.ts";
import { Composer, type Intent } from "./composer.tsx";
import { type Result, useLive } from "./hub.ts";
import { Markdown } from "./markdown.tsx";
import { Empty, Problem, Time } from "./parts.tsx";
import { Prompts } from "./prompts.tsx";

const PAGE = 100;

const STATES: Record<NonNullable<MessageView["state"]>, string> = {
  queued: "Waiting for a session",
  pushed: "Sent, not confirmed",
  seen: "Seen",
  done: "Answered",
  parked: "Parked",
  filtered: "Dropped",
  forwarded: "Forwarded",
  superseded: "Replaced",
};

export function Chat({ overview }: { overview: Result<"overview"> }): JSX.Element {
  const [session, setSession] = useState(localStorage.getItem("session") || undefined);
  const [limit, setLimit] = useState(PAGE);
  const [intent, setIntent] = useState<Intent>();
  const { data: messages, error } = useLive("chat", { session, limit });
  const listening = overview.status.sessions.filter((each) => each.listening).map(({ name }) => name);
  const names = [...new Set([...listening, ...overview.threads, ...(session ? [session] : [])])];
  const pick = (name: string): void => {
    localStorage.setItem("session", name);
    setSession(name || undefined);
    setIntent(undefined);
  };

  return (
    <div class="chat">
      <header>
        <h1>Chat</h1>
        <select aria-label="Session" value={session ?? ""} onChange={(event) => pick(event.currentTarget.value)}>
          <option value="">Any session</option>
          {names.map((name) => (
            <option key={name} value={name}>
              {listening.includes(name) ? name : `${name} (not running)`}
            </option>
          ))}
        </select>
      </header>
      <div class="scroller">
        <div class="log" role="log" aria-label="Messages">
          <Problem text={error} />
          {messages?.length === limit && (
            <button type="button" onClick={() => setLimit(limit + PAGE)}>
              Show earlier messages
            </button>
          )}
          {messages?.length === 0 && (
            <Empty title="No messages yet">
              {listening.length > 0 ? (
                "Write below, and Claude answers here."
              ) : (
                <>
                  Start a session with <code>switchboard run</code>. What you write now waits for it.
                </>
              )}
            </Empty>
          )}
          {messages
            ?.filter(({ openPrompt }) => !openPrompt)
            .map((message) => (
              <Message key={message.id} message={message} act={(kind) => setIntent({ kind, message })} />
            ))}
          <Prompts prompts={overview.prompts} />
        </div>
      </div>
      <Composer
        session={session}
        uploadBytes={overview.uploadBytes}
        intent={intent}
        clearIntent={() => setIntent(undefined)}
      />
    </div>
  );
}

function Message({ message, act }: { message: MessageView; act(kind: Intent["kind"]): void }): JSX.Element {
  const { author, session, at, tree, quote, files, state, edited, reaction } = message;
  return (
    <article class={`message ${author}`}>
      <div class="bubble">
        {quote && <blockquote>{quote}</blockquote>}
        <Markdown node={tree} />
        {files.map(({ name, url }) => (
          <a key={url} class="file" href={url} target="_blank" rel="noreferrer">
            {url && /\.(?:png|jpe?g|gif|webp)$/i.test(name) ? <img src={url} alt={name} /> : name}
          </a>
        ))}
      </div>
      <footer>
        <span>{author === "claude" ? `Claude in ${session}` : author === "hub" ? "Switchboard" : "You"}</span>
        <Time at={at} />
        {edited && <span>edited</span>}
        {state && <span class={`state ${state}`}>{STATES[state]}</span>}
        {reaction && <span class="reaction">{reaction}</span>}
        {author !== "hub" && (
          <button type="button" class="quiet" onClick={() => act("quote")}>
            Quote
          </button>
        )}
        {author === "you" && state && (
          <button type="button" class="quiet" onClick={() => act("edit")}>
            Edit
          </button>
        )}
      </footer>
    </article>
  );
}
