import * as z from "zod";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import type { Hub } from "../hub.ts";
import { accessMethods } from "./access.ts";
import { approvalMethods } from "./approvals.ts";
import { changeMethods } from "./changes.ts";
import { eventMethods, searchParams } from "./events.ts";
import { runMethods } from "./runs.ts";
import { readStatus } from "./status.ts";

/** What the hub's owner may ask of it, from the command line. */
export function controlMethods(hub: Hub, stop: () => void) {
  return {
    ...eventMethods(hub),
    ...accessMethods(hub),
    ...approvalMethods(hub),
    ...runMethods(hub),
    ...changeMethods(hub),
    reload: method(noParams, async () => {
      await hub.settings.reload();
      await hub.sources.loaded();
    }),
    stop: method(noParams, () => {
      setImmediate(stop);
      return { pid: process.pid };
    }),
    status: method(noParams, async () => {
      await hub.sources.loaded();
      return readStatus(hub);
    }),
    setAway: method(z.object({ away: z.boolean() }), ({ away }) => hub.db.write((tx) => hub.away.set(tx, away))),
    audit: method(searchParams, (query) => hub.audit.latest(query)),
  };
}

export type ControlApi = ReturnType<typeof controlMethods>;
