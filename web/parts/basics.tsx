import type { ComponentChildren, JSX } from "preact";

export type Tone = "good" | "wait" | "bad" | "plain";

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** A sentence from the hub, which puts commands between backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;
}

export function ErrorText({ text }: { text?: string | null }): JSX.Element | null {
  return text ? (
    <p class="error-text" role="alert">
      <Sentence text={text} />
    </p>
  ) : null;
}

export function Warning({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="warning">
      <Sentence text={text} />
    </p>
  ) : null;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Time({ at }: { at: number | string }): JSX.Element {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return <time dateTime={date.toJSON()}>{(isToday ? TIME : DATE_AND_TIME).format(date)}</time>;
}

/** A titled list of rows. */
export function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="stack" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Scrolls what is too wide, so that no word or number is broken. */
export function Sideways({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: A keyboard can scroll only what takes the focus.
    <div class="sideways" tabIndex={0}>
      {children}
    </div>
  );
}
