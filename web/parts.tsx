import type { ComponentChildren, JSX } from "preact";

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function Badge({
  tone,
  children,
}: {
  tone: "good" | "wait" | "bad" | "plain";
  children: ComponentChildren;
}): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ at }: { at: number | string }): JSX.Element {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={date.toJSON()}>
      {date.toLocaleString(undefined, { dateStyle: isToday ? undefined : "medium", timeStyle: "short" })}
    </time>
  );
}
