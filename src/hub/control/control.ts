import * as z from "zod";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { HTTP } from "../chat/chat-id.ts";
import type { Hub } from "../hub.ts";
import { eventMethods } from "./events.ts";
import { readStatus } from "./status.ts";

const role = z.enum(["member", "approver"]);

/** What the hub's owner may ask of it. */
export function controlMethods(hub: Hub, stop: () => void) {
  const { core, senders, access } = hub;
  return {
    ...eventMethods(hub),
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
    audit: method(z.object({ limit: z.int().min(1) }), ({ limit }) => core.audit.latest(limit)),
    addSender: method(z.object({ name: z.string(), role, token: z.string().optional() }), async (sender) => ({
      token: await senders.add(sender.name, sender.role, sender.token),
    })),
    listSenders: method(noParams, () => senders.list()),
    removeSender: method(z.object({ name: z.string() }), ({ name }) => access.remove(HTTP, name, "cli")),
  };
}

export type ControlApi = ReturnType<typeof controlMethods>;
