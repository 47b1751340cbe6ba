import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { pending } from "../../data/pending.ts";
import { useStore } from "../../data/store.ts";
import { markRead } from "../../data/unread.ts";
import { Empty, ErrorText } from "../../parts/basics.tsx";
import { Message, PendingMessage } from "./message.tsx";
import { useMessages } from "./messages.ts";

const PAGE = 100;
const MAX_MESSAGES = 5000;
/** Within this many pixels of the end, the reader is at the latest message. */
const NEAR_END = 80;

export function Log({ session, overview }: { session: string; overview: Overview }): JSX.Element {
  const [limit, setLimit] = useState(PAGE);
  const [isAtEnd, setAtEnd] = useState(true);
  const scroller = useRef<HTMLDivElement>(null);
  const { data: messages, error } = useMessages(session, limit);
  const unsent = useStore(pending).filter((each) => each.session === session);
  const jumpToEnd = (): void => scroller.current?.scrollTo({ top: 0 });

  const latest = messages?.at(-1)?.seq;
  useEffect(() => {
    const note = (): unknown => latest && isAtEnd && !document.hidden && markRead({ session, latest });
    note();
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, [latest, isAtEnd]);
  const justWritten = unsent.at(-1)?.id;
  useEffect(() => void (justWritten && jumpToEnd()), [justWritten]);

  const bubbles = useMemo(() => {
    // An open prompt is a card above the view. A closed one is shown once, without the notices of its votes.
    const prompts = new Set<number>();
    return messages
      ?.filter(({ prompt }) => !prompt || (prompt.outcome && !prompts.has(prompt.id) && prompts.add(prompt.id)))
      .map((message) => <Message key={message.id} session={session} message={message} />);
  }, [messages]);

  return (
    <div class="log-frame">
      <div
        ref={scroller}
        class="scroller scrolls"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: A keyboard can scroll only what takes the focus.
        tabIndex={0}
        onScroll={({ currentTarget }) => setAtEnd(currentTarget.scrollTop > -NEAR_END)}
      >
        <div class="log stack" role="log" aria-label="Messages">
          {messages && messages.length >= limit && limit < MAX_MESSAGES && (
            <button type="button" onClick={() => setLimit(Math.min(MAX_MESSAGES, messages.length + PAGE))}>
              Show earlier messages
            </button>
          )}
          {bubbles?.length === 0 && unsent.length === 0 && <NoMessages hasTarget={overview.targets.length > 0} />}
          {bubbles}
          {unsent
            .filter(({ id }) => !messages?.some((message) => message.id === id))
            .map((message) => (
              <PendingMessage key={`pending ${message.id}`} message={message} />
            ))}
          <ErrorText text={error} />
        </div>
      </div>
      {!isAtEnd && (
        <button type="button" class="jump" onClick={jumpToEnd}>
          Jump to latest
        </button>
      )}
    </div>
  );
}

function NoMessages({ hasTarget }: { hasTarget: boolean }): JSX.Element {
  return (
    <Empty title="No messages yet">
      {hasTarget ? (
        "Write below, and Claude answers here."
      ) : (
        <>
          In a project's folder, run <code>switchboard project add</code> or <code>switchboard run</code>. What you
          write now waits for it.
        </>
      )}
    </Empty>
  );
}
