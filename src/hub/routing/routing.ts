import type { Address, Queue } from "../events/index.ts";
import type { Session } from "../sessions/session.ts";
import type { RoutingParts } from "./layer.ts";
import { compare, type Decision, mayClaim, route, type Ties } from "./router.ts";

type Uses = Pick<RoutingParts, "lifecycle" | "access" | "registry" | "ties" | "projects" | "mutes">;

/** Gives the router the hub's present state. */
export class Routing {
  constructor(private readonly uses: Uses) {}

  decide(address: Address, source = ""): Decision {
    const { registry, mutes, projects } = this.uses;
    if (!address.urgent && !address.digest && mutes.has(source)) return { wait: "mute" };
    return route(address, this.tiesOf(address), registry.all, projects.all);
  }

  mayClaim({ address }: Queue, asker: Session): boolean {
    return mayClaim(address, this.tiesOf(address), asker, this.uses.registry.all);
  }

  tiesOf({ chat, to }: Pick<Address, "chat" | "to">): Ties {
    if (chat === undefined || to) return {};
    const { registry, lifecycle, ties, access } = this.uses;
    // Where the source keeps its own gate, the sender could not be asked to pick another session.
    const { picked, last }: Ties = access.hasOwnGate(chat) ? {} : ties.get(chat);
    const found: Ties = { picked, last };
    // A new thread begins where /use has sent its channel.
    const [room = chat] = chat.split("/");
    if (!picked && !last && room !== chat && room.includes(":#")) found.picked = ties.get(room).picked;
    for (const { holder, address, state } of lifecycle.tallies.followingChat(chat)) {
      if (holder) found.holder ??= registry.get(holder)?.ref;
      if (address.fetching && state === "queued") found.isFetching = true;
    }
    return found;
  }

  /** Changes when a decision could, other than by a change to the queue itself or to its chat. */
  fingerprint(): { possible: string; preferred: string } {
    const { registry, mutes, projects } = this.uses;
    const { listeners } = registry;
    const describe = ({ id, repositories }: Session): string => `${id} ${repositories}`;
    const rank = ({ id, branch, isUnresponsive }: Session): string => `${id} ${branch} ${isUnresponsive}`;
    return {
      possible: `${listeners.map(describe)} ${JSON.stringify(projects.all)} ${mutes.list().map(({ source }) => source)}`,
      preferred: listeners.sort(compare({})).map(rank).join(),
    };
  }
}
