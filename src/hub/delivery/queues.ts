import { isFromFleet } from "../chat-id.ts";
import type { Core } from "../core.ts";
import type { ChatRow } from "../store/chats.ts";
import type { Tally } from "../store/events.ts";
import { type Address, type Lane, unpackAddress } from "./address.ts";
import type { Roster } from "./roster.ts";
import { describeWait, route, type Ties } from "./router.ts";
import type { Session } from "./session.ts";

export interface Queue {
  packed: string;
  address: Address;
  n: number;
  ties: Ties & ChatRow;
}

/** A snapshot of where the open events are. Its cost follows the number of addresses, not of events. */
export class Queues {
  readonly #tallies: (Tally & { parsed: Address })[];

  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
  ) {
    this.#tallies = core.events.openTallies().map((tally) => ({ ...tally, parsed: unpackAddress(tally.address) }));
  }

  in(state: "queued" | "parked"): Queue[] {
    const queues = new Map<string, Queue>();
    for (const { address: packed, parsed: address, n } of this.#tallies.filter((tally) => tally.state === state)) {
      const queue = queues.get(packed) ?? { packed, address, n: 0, ties: this.tiesOf(address.chat) };
      queue.n += n;
      queues.set(packed, queue);
    }
    return [...queues.values()];
  }

  tiesOf(chat: string | undefined): Ties & ChatRow {
    if (chat === undefined) return {};
    // Its sender cannot be asked to pick another session.
    const isFree = isFromFleet(this.core.settings.config, chat);
    const held = this.#tallies.find(({ parsed, session }) => session && parsed.chat === chat && !parsed.to);
    return { ...(isFree ? {} : this.core.chats.get(chat)), holder: held && this.roster.get(held.session)?.ref };
  }

  held(session: Session, state: "pushed" | "seen", lane?: Lane): number {
    return this.#tallies
      .filter((tally) => tally.session === session.id && tally.state === state && (!lane || tally.parsed.lane === lane))
      .reduce((sum, { n }) => sum + n, 0);
  }

  inChat(chat: string, state: Tally["state"]): number {
    return this.#tallies
      .filter((tally) => tally.parsed.chat === chat && tally.state === state)
      .reduce((sum, { n }) => sum + n, 0);
  }

  /** The ids of the sessions that hold anything. */
  get holders(): Set<string> {
    return new Set(this.#tallies.flatMap(({ session }) => session || []));
  }
}

/** Why a queued event has not been pushed, for its sender. */
export function explainQueued(core: Core, roster: Roster, id: string): string {
  const address = unpackAddress(core.events.addressOf(id));
  const ties = address.chat && roster.listeners.length > 0 ? new Queues(core, roster).tiesOf(address.chat) : {};
  const decision = route(address, ties, roster.all);
  return "wait" in decision
    ? describeWait(decision)
    : `This is kept until session ${decision.session.name} has room for it.`;
}
