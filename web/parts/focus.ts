/**
 * When the focused control goes, as most do once they have been used, the focus moves to the nearest thing around it
 * that is left. Never to another button, which a second Enter would press.
 */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  const isShown = (element: HTMLElement): boolean =>
    element.offsetHeight > 0 && getComputedStyle(element).visibility === "visible";

  addEventListener("focusin", (event) => {
    path = event.composedPath().filter((each) => each instanceof HTMLElement);
  });
  addEventListener("pointerdown", () => {
    path = [];
  });
  new MutationObserver(() => {
    const [control] = path;
    if (!control || isShown(control) || ![control, document.body].includes(document.activeElement as HTMLElement))
      return;
    const around = path.find((each) => each.matches("main *") && isShown(each));
    const next = around ?? document.querySelector<HTMLElement>(".page, .scroller");
    if (next && next.tabIndex < 0) next.tabIndex = -1;
    next?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["class", "disabled"] });
}
