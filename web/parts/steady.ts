import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const LINGER_MS = 2500;

export interface Row<Item> {
  key: string | number;
  item: Item;
  /** When it left the data. */
  goneAt?: number;
}

/**
 * Keeps rows in their places: new ones go last, and one that has gone stays for a moment, and for as long as the mouse
 * is over `list`.
 */
export function useSteady<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => string | number,
  list: RefObject<HTMLElement | null>,
  isHeld: (item: Item) => boolean = () => false,
  leavesAtOnce: (item: Item) => boolean = () => false,
): Row<Item>[] {
  const rows = useRef<Row<Item>[]>([]);
  const [, redraw] = useState({});
  const current = new Map(items.map((item) => [keyOf(item), item]));
  const known = new Set(rows.current.map(({ key }) => key));
  // A touch screen leaves :hover on after the finger has lifted.
  const isPointedAt = matchMedia("(hover: hover)").matches && list.current?.matches(":hover");

  rows.current = [
    ...rows.current.flatMap((row): Row<Item>[] => {
      const item = current.get(row.key);
      if (item) return [{ key: row.key, item }];
      if (leavesAtOnce(row.item)) return [];
      const { goneAt = performance.now() } = row;
      return isPointedAt || isHeld(row.item) || performance.now() - goneAt < LINGER_MS ? [{ ...row, goneAt }] : [];
    }),
    ...[...current].flatMap(([key, item]) => (known.has(key) ? [] : { key, item })),
  ];

  const hasGone = rows.current.some(({ goneAt }) => goneAt);
  useEffect(() => {
    const timer = hasGone ? setInterval(() => redraw({}), 500) : undefined;
    return () => clearInterval(timer);
  }, [hasGone]);
  return rows.current;
}
