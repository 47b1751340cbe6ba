import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** How far each entry of the browser's history was scrolled. Browsers keep that only for the window itself. */
const places = new Map<number, number>();

function currentEntry(): number {
  if (!history.state) history.replaceState(Math.random(), "");
  return history.state;
}

/** The part of a view that scrolls. Back and Forward return to the place, once enough has loaded to reach it. */
export function Scroller({ children }: { children: ComponentChildren }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [page, place] = [box.current, places.get(currentEntry())];
    if (!page || !place) return;
    const observer = new MutationObserver(() => {
      if (page.scrollHeight - page.clientHeight < place - 1) return;
      page.scrollTop = place;
      observer.disconnect();
    });
    observer.observe(page, { childList: true, subtree: true });
    // A list that has become shorter must not jump later, under the reader.
    page.addEventListener("scroll", () => observer.disconnect(), { once: true });
    return () => observer.disconnect();
  }, []);
  return (
    <div
      ref={box}
      class="page stack scrolls"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: A keyboard can scroll only what takes the focus.
      tabIndex={0}
      onScroll={({ currentTarget }) => places.set(currentEntry(), currentTarget.scrollTop)}
    >
      {children}
    </div>
  );
}
