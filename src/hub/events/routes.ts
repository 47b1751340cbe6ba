import { bodyOfText, mismatch } from "../../config/routes.ts";
import type { Route } from "../../config/sources.ts";
import type { Address } from "./event.ts";

/** Finds the config's route for an event, and applies it to the event's address. */

interface Routed {
  source: string;
  kind?: string;
  address: Address;
  text: string;
  payload?: unknown;
  /** For a payload that is stored. Called only if a route looks at the body. */
  readPayload?(): unknown;
}

export interface Match {
  /** The first that matches, if any does. */
  route?: Route;
  /** The reason to give, if that route drops the event. */
  dropped?: string;
}

export function findRoute(routes: readonly Route[], event: Routed, mayDrop = true): Match {
  if (routes.length === 0) return {};
  const { source, kind, address, text } = event;
  let parsed = event.payload;
  const body = (): unknown => (parsed ??= event.readPayload?.() ?? bodyOfText(text));
  const routable = { source, kind, isChat: Boolean(address.chat), body };
  const route = routes.find((each) => (mayDrop || !each.drop) && !mismatch(each, routable));
  return { route, dropped: route?.drop ? `Dropped by route ${routes.indexOf(route) + 1}.` : undefined };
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
