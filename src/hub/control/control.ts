import * as z from "zod";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { setAway } from "../away.ts";
import type { Hub } from "../hub.ts";
import { accessMethods } from "./access.ts";
import { eventMethods } from "./events.ts";
import { readStatus } from "./status.ts";

/** What the hub's owner may ask of it. */
export function controlMethods(hub: Hub, stop: () => void) {
  const { core } = hub;
  return {
    ...eventMethods(hub),
    ...accessMethods(hub, "cli"),
    status: method(noParams, async () => {
      await hub.sources.loaded();
      return readStatus(hub);
    }),
    reload: method(noParams, async () => {
      await core.settings.reload();
      await hub.sources.loaded();
    }),
    stop: method(noParams, () => {
      setImmediate(stop);
      return { pid: process.pid };
    }),
    setAway: method(z.object({ away: z.boolean() }), ({ away }) =>
      core.db.write(() => setAway(core, hub.roster, away)),
    ),
    audit: method(z.object({ limit: z.int().min(1) }), ({ limit }) => core.audit.latest(limit)),
  };
}

export type ControlApi = ReturnType<typeof controlMethods>;
