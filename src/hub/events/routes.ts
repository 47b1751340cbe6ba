import { bodyOfText, mismatch } from "../../config/routes.ts";
import type { Route } from "../../config/sources.ts";
import type { Address } from "./address.ts";

/** Finds the config's route for an event, and applies it to the event's address. */

export interface Routed {
  source: string;
  kind?: string;
  address: Address;
  text: string;
  payload?: unknown;
  /** For a payload that is stored. Called only if a route looks at the body. */
  readPayload?(): unknown;
}

/** The first route that matches, with its place in the config counted from 1. Both are missing if none does. */
export interface Match {
  route?: Route;
  number?: number;
}

export function findRoute(routes: readonly Route[], event: Routed, mayDrop = true): Match {
  if (routes.length === 0) return {};
  const { source, kind, address, text } = event;
  let parsed = event.payload;
  const routable = {
    source,
    kind,
    isChat: Boolean(address.chat),
    body: (): unknown => (parsed ??= event.readPayload?.() ?? bodyOfText(text)),
  };
  const index = routes.findIndex((route) => (mayDrop || !route.drop) && !mismatch(route, routable));
  return index < 0 ? {} : { route: routes[index], number: index + 1 };
}

export function applyRoute(route: Route | undefined, address: Address, source: string): Address {
  const { to, forward, batchSeconds, urgent, report } = route ?? {};
  return {
    ...address,
    to: address.to ?? to,
    forward: forward === source.toLowerCase() ? undefined : forward,
    batchSeconds: (address.lane === "webhook" && batchSeconds) || undefined,
    urgent: address.urgent || urgent || undefined,
    report,
    isToRouted: (!address.to && Boolean(to)) || undefined,
    isUrgentRouted: (!address.urgent && urgent) || undefined,
  };
}
