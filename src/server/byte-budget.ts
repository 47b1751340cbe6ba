/** One request's part of a budget. */
export interface Share {
  add(bytes: number): void;
  release(): void;
}

interface Holder {
  bytes: number;
  since: number;
  evict(): void;
}

/**
 * Caps the bytes that many requests hold together. Past the cap it evicts whoever has held the most for the longest.
 * Refusing the newcomer instead would let a few unfinished requests shut out everyone else.
 */
export class ByteBudget {
  readonly #holders = new Set<Holder>();
  #total = 0;

  constructor(private readonly maxBytes: number) {}

  /** A request that is allowed `ownBytes` gets them even if that is more than the cap, at the cost of all others. */
  open(ownBytes: number, evict: () => void): Share {
    const holder = { bytes: 0, since: performance.now(), evict };
    this.#holders.add(holder);
    return {
      add: (bytes) => {
        if (!this.#holders.has(holder)) return;
        holder.bytes += bytes;
        this.#total += bytes;
        while (this.#holders.has(holder) && this.#isOver(holder, ownBytes)) this.#evictCostliest();
      },
      release: () => this.#release(holder),
    };
  }

  #isOver(holder: Holder, ownBytes: number): boolean {
    return this.#total > (this.#total === holder.bytes ? Math.max(this.maxBytes, ownBytes) : this.maxBytes);
  }

  #release(holder: Holder): void {
    if (this.#holders.delete(holder)) this.#total -= holder.bytes;
  }

  #evictCostliest(): void {
    const now = performance.now();
    const cost = ({ bytes, since }: Holder): number => bytes * (now - since + 1);
    const costliest = [...this.#holders].reduce((a, b) => (cost(b) > cost(a) ? b : a));
    this.#release(costliest);
    costliest.evict();
  }
}
