import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { MessageView } from "../../../src/server/console/views/messages.ts";
import { draftOf, startEditing } from "../../data/drafts.ts";
import { connection } from "../../data/hub.ts";
import { withKey } from "../../data/key.ts";
import { type Pending, takeBack } from "../../data/pending.ts";
import { useStore } from "../../data/store.ts";
import { ErrorText, Time } from "../../parts/basics.tsx";
import { Markdown } from "../../parts/markdown.tsx";
import { ClosedPrompt } from "../prompts/closed-prompt.tsx";

const STATES: Record<NonNullable<MessageView["state"]>, string> = {
  queued: "Waiting for a session",
  pushed: "Sent, not confirmed",
  seen: "Seen",
  done: "Answered",
  stopped: "Stopped",
  parked: "Parked",
  filtered: "Dropped",
  forwarded: "Forwarded",
  superseded: "Replaced",
};

export function Message({ session, message }: { session: string; message: MessageView }): JSX.Element {
  const { id, text, author, at, tree, quote, files, state, edited, reaction, prompt } = message;
  const content = useMemo(() => (prompt ? <ClosedPrompt prompt={prompt} /> : <Markdown node={tree} />), [message]);
  const startQuoting = (): void =>
    draftOf(session).update((draft) => ({ ...draft, quote: { id, text: text.slice(0, 200) }, editing: undefined }));
  return (
    <article class={`message ${author}`}>
      <div class="bubble stack">
        {quote && <blockquote>{quote}</blockquote>}
        {content}
        {files.map(({ name, url }, i) => (
          <a key={i} class="file" href={url && withKey(url)} target="_blank" rel="noreferrer">
            {url && /\.(?:png|jpe?g|gif|webp)$/i.test(name) ? <img src={withKey(url)} alt={name} /> : name}
          </a>
        ))}
      </div>
      <footer>
        <span>{author === "claude" ? `Claude in ${message.session}` : author === "hub" ? "Switchboard" : "You"}</span>
        <Time at={at} />
        {edited && <span>edited</span>}
        {state && <span class={`state ${state}`}>{STATES[state]}</span>}
        {reaction && <span class="reaction">{reaction}</span>}
        {(author !== "hub" || message.isReport) && (
          <button type="button" class="quiet" onClick={startQuoting}>
            Quote
          </button>
        )}
        {author === "you" && state && (
          <button type="button" class="quiet" onClick={() => startEditing(session, { id, text })}>
            Edit
          </button>
        )}
      </footer>
    </article>
  );
}

export function PendingMessage({ message }: { message: Pending }): JSX.Element {
  const { text, files, refusal, delay } = message;
  const isOnline = useStore(connection) === "online";
  return (
    <article class="message you pending">
      <div class="bubble stack">
        {text}
        {files.map(({ id, name }) => (
          <span key={id} class="soft">
            {name}
          </span>
        ))}
      </div>
      <ErrorText text={refusal ?? (isOnline ? delay : undefined)} />
      <footer>
        <span class="state queued">
          {refusal ? "Not sent" : isOnline ? "Sending…" : "Pending until the hub is back"}
        </span>
        {refusal && (
          <button type="button" class="quiet" onClick={() => takeBack(message)}>
            Back to the draft
          </button>
        )}
      </footer>
    </article>
  );
}
