/** The value at `key`, which is made and added if there is none. */
export function obtain<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) obtain(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** How many things some tallies count together. */
export function total(tallies: Iterable<{ n: number }>): number {
  let sum = 0;
  for (const { n } of tallies) sum += n;
  return sum;
}

/** A set of values for each key. A key with no values takes no memory. */
export class SetMap<Key, Value> {
  readonly #sets = new Map<Key, Set<Value>>();

  get(key: Key): ReadonlySet<Value> {
    return this.#sets.get(key) ?? new Set();
  }

  entries(): IterableIterator<[Key, ReadonlySet<Value>]> {
    return this.#sets.entries();
  }

  add(key: Key, value: Value): void {
    obtain(this.#sets, key, () => new Set()).add(value);
  }

  delete(key: Key, value: Value): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}

/** Something that a condition may have left out, as in `isLate && "It is late."`. */
export type Optional<Item> = Item | false | null | undefined | "" | 0;

export function compact<Item>(items: readonly Optional<Item>[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}

export const joinLines = (lines: readonly Optional<string>[]): string => compact(lines).join("\n");
