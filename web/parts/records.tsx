import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { linkTo, route, setFilter } from "../data/route.ts";
import { useStore } from "../data/store.ts";

/** The parts that the lists of events, runs and audit entries share. */

export const PAGE_SIZE = 50;
const TYPING_MS = 250;

export function Search(): JSX.Element {
  const { search = "" } = useStore(route).query;
  const [typed, setTyped] = useState(search);
  useEffect(() => setTyped((now) => (now.trim() === search ? now : search)), [search]);
  useEffect(() => {
    const timer = setTimeout(() => typed.trim() !== search && setFilter({ search: typed.trim() }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder="Search"
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

/** A list that sets one filter in the address. */
export function Filter({
  name,
  label,
  children,
}: {
  name: string;
  label: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <select
      aria-label={label}
      value={useStore(route).query[name] ?? ""}
      onChange={(event) => setFilter({ [name]: event.currentTarget.value })}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {children}
    </select>
  );
}

export function SourceFilter({ sources }: { sources: { name: string }[] }): JSX.Element {
  const { source } = useStore(route).query;
  const names = new Set(["http", "cli", ...sources.map(({ name }) => name), ...(source ? [source] : [])]);
  return (
    <Filter name="source" label="Source">
      {[...names].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </Filter>
  );
}

/** `numbers` are those of the rows on this page, newest first. */
export function Pager({ numbers = [] }: { numbers?: number[] }): JSX.Element {
  const { view, query } = useStore(route);
  return (
    <div class="actions">
      {query.before && <a href={linkTo(view, { ...query, before: undefined })}>Newest</a>}
      {numbers.length >= PAGE_SIZE && <a href={linkTo(view, { ...query, before: `${numbers.at(-1)}` })}>Older</a>}
    </div>
  );
}

interface RowsProps<Item> {
  items: Item[];
  keyOf(item: Item): string | number;
  /** An open row that has left the list is `isStale`: the item is as it was last listed. */
  summary(item: Item, isStale: boolean): ComponentChildren;
  detail(item: Item): ComponentChildren;
}

/** Rows that open. One that is open stays, even when newer rows push it off the page. */
export function Rows<Item>({ items, keyOf, summary, detail }: RowsProps<Item>): JSX.Element {
  const [open, setOpen] = useState<(string | number)[]>([]);
  const shown = useRef<Item[]>([]);
  const listed = new Set(items.map(keyOf));
  shown.current = [...items, ...shown.current.filter((item) => open.includes(keyOf(item)) && !listed.has(keyOf(item)))];
  return (
    <div class="list">
      {shown.current.map((item) => {
        const key = keyOf(item);
        return (
          <details
            key={key}
            onToggle={({ currentTarget: { open: isOpen } }) =>
              setOpen((keys) => [...keys.filter((each) => each !== key), ...(isOpen ? [key] : [])])
            }
          >
            <summary>{summary(item, !listed.has(key))}</summary>
            {open.includes(key) && <div class="detail stack">{detail(item)}</div>}
          </details>
        );
      })}
    </div>
  );
}
