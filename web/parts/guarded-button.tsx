import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than a double click, and than it takes to stop a finger that is already on its way. */
const INERT_MS = 700;
const LOOK_MS = 100;

let uncoveredAt = Number.NEGATIVE_INFINITY;

/** For when something that lay over the page has gone: every button under it has then just appeared. */
export function noteUncovered(): void {
  uncoveredAt = performance.now();
}

interface Props {
  onPress(): void;
  children: ComponentChildren;
  class?: string;
  /** For a screen reader, where several buttons have the same text. */
  label?: string;
  disabled?: boolean;
  /** Enter in a field of its form presses it. */
  submits?: boolean;
}

/** A button that ignores presses for a moment after it appears, moves or has done its work, since those were meant for something else. */
export function GuardedButton({ onPress, children, class: style, label, disabled, submits }: Props): JSX.Element {
  const button = useRef<HTMLButtonElement>(null);
  const [isInert, setInert] = useState(true);
  const isSettled = useRef((): boolean => false);
  const press = useRef({ isAtWork: false, endedAt: Number.NEGATIVE_INFINITY }).current;
  if (press.isAtWork) Object.assign(press, { isAtWork: Boolean(disabled), endedAt: performance.now() });

  useLayoutEffect(() => {
    const element = button.current;
    if (!element) return;
    let [place, since] = [placeOf(element), performance.now()];
    isSettled.current = () => {
      const now = placeOf(element);
      if (wasMoved(place, now)) since = performance.now();
      place = now;
      return performance.now() - Math.max(since, uncoveredAt, press.endedAt) >= INERT_MS;
    };
    const timer = setInterval(() => document.hidden || setInert(!isSettled.current()), LOOK_MS);
    return () => clearInterval(timer);
  }, []);

  return (
    <button
      ref={button}
      type={submits ? "submit" : "button"}
      class={style}
      aria-label={label}
      aria-disabled={isInert || disabled}
      onClick={(event) => {
        // Enter in a field is aimed at its form, wherever the button has moved to.
        const isFromField = submits && event.detail === 0;
        if (disabled || !(isFromField || isSettled.current())) return event.preventDefault();
        Object.assign(press, { isAtWork: true, endedAt: performance.now() });
        setInert(true);
        onPress();
      }}
    >
      {children}
    </button>
  );
}

interface Place {
  x: number;
  y: number;
  /** Of the region that it scrolls in. */
  scrollTop: number;
  scrollHeight: number;
}

function placeOf(element: Element): Place {
  const { x, y } = element.getBoundingClientRect();
  const { scrollTop = 0, scrollHeight = 0 } = element.closest(".scrolls") ?? {};
  return { x, y, scrollTop, scrollHeight };
}

/** Scrolling is the owner's own doing, and does not count, unless the content changed meanwhile. */
function wasMoved(before: Place, now: Place): boolean {
  const scrolled = before.scrollHeight === now.scrollHeight ? now.scrollTop - before.scrollTop : 0;
  return Math.abs(now.x - before.x) > 2 || Math.abs(now.y - before.y + scrolled) > 2;
}
