import type { MessageParts } from "../outbox/layer.ts";
import type { Away } from "../sessions/away.ts";
import type { ChatTies } from "../sessions/chat-ties.ts";
import type { HeldEvents } from "../sessions/held-events.ts";
import type { Registry } from "../sessions/registry.ts";
import type { Digests } from "./digests.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Mutes } from "./mutes.ts";
import type { Project } from "./router.ts";
import type { Routing } from "./routing.ts";

/** The parts up to this layer, with sessions and routing. A later part picks those that it needs. */
export interface RoutingParts extends MessageParts {
  registry: Registry;
  ties: ChatTies;
  held: HeldEvents;
  away: Away;
  projects: { readonly all: readonly Project[] };
  mutes: Mutes;
  routing: Routing;
  dispatcher: Dispatcher;
  digests: Digests;
}
