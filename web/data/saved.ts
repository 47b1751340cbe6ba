import { obtain } from "../../src/base/collections.ts";
import { person } from "./key.ts";
import { Store } from "./store.ts";

/** True after the browser has refused to store something, which then lasts only as long as the page. */
export const cannotSave = new Store(false);

/** A store that survives a reload, and is the same in every tab. */
class Saved<Value> extends Store<Value> {
  constructor(
    private readonly key: string,
    private readonly empty: Value,
  ) {
    super(empty);
    this.#load();
    addEventListener("storage", (event) => event.key === key && this.#load());
  }

  override set(value: Value): void {
    const json = JSON.stringify(value);
    try {
      if (json === JSON.stringify(this.empty)) localStorage.removeItem(this.key);
      else localStorage.setItem(this.key, json);
    } catch {
      cannotSave.set(true);
    }
    super.set(value);
  }

  #load(): void {
    try {
      super.set(JSON.parse(localStorage.getItem(this.key) ?? "null") ?? this.empty);
    } catch {
      // Storage is blocked, or holds something that is not ours.
    }
  }
}

const stores = new Map<string, unknown>();

/** Each person who uses this browser has their own. */
export function saved<Value>(name: string, empty: Value): Store<Value> {
  return obtain(stores, name, () => new Saved(`switchboard${person && `.${person}`} ${name}`, empty)) as Store<Value>;
}

/** Not `crypto.randomUUID`, which a page without TLS lacks. */
export function newId(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join("");
}
