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
}

/** The first route that matches, with its place in the config counted from 1. Both are missing if none does. */
export interface Match {
  route?: Route;
  number?: number;
}

export function findRoute(routes: readonly Route[], event: Routed): Match {
  if (routes.length === 0) return {};
  const { source, kind, address, text } = event;
  let parsed = event.payload;
  const routable = { source, kind, isChat: Boolean(address.chat), body: (): unknown => (parsed ??= bodyOfText(text)) };
  const index = routes.findIndex((route) => !mismatch(route, routable));
  return index < 0 ? {} : { route: routes[index], number: index + 1 };
}

export function applyRoute(route: Route | undefined, address: Address, source: string): Address {
  if (!route) return address;
  const { to, forward, batchSeconds, urgent, report } = route;
  return {
    ...address,
    to: address.to ?? to,
    forward: forward === source.toLowerCase() ? undefined : forward,
    batchSeconds: (!address.chat && batchSeconds) || undefined,
    urgent: urgent || undefined,
    report,
  };
}
