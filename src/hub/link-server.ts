import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "../base/errors.ts";
import { type Methods, method, Peer } from "../link/peer.ts";
import {
  closePromptParams,
  greetParams,
  type HubApi,
  joinParams,
  noParams,
  promptParams,
  receiptParams,
  type SessionApi,
  sessionState,
  toolParams,
  turnReport,
} from "../link/session-messages.ts";
import { describeSkew, OUR_VERSIONS } from "../link/versions.ts";
import type { Session } from "./delivery/session.ts";
import type { Hub } from "./hub.ts";
import { runTool } from "./tools/run-tool.ts";

const FAREWELL_MS = 500;

/** Serves sessions and commands on the local socket. Call it only while holding the lock. Resolves with its closer. */
export async function serveLink(hub: Hub, control: Methods): Promise<() => Promise<void>> {
  const { socket: path } = hub.core.home;
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    const peer = new Peer<SessionApi>(socket);
    peer.methods = { ...control, ...sessionMethods(hub, peer) };
    void peer.closed.then(() => sockets.delete(socket));
  });
  const isFile = process.platform !== "win32";
  if (isFile) rmSync(path, { force: true });
  await once(server.listen(path), "listening");
  if (isFile) chmodSync(path, 0o600);

  return async () => {
    server.close();
    const farewells = hub.roster.all.map((session) => session.link?.call("stopping", {}));
    await Promise.race([Promise.allSettled(farewells), delay(FAREWELL_MS)]);
    for (const socket of sockets) socket.destroySoon();
  };
}

function sessionMethods(hub: Hub, peer: Peer<SessionApi>): HubApi {
  const { db, prompts, settings } = hub.core;
  let session: Session | undefined;
  let skew: string | undefined;
  let understood = false;
  const joined = (): Session => {
    if (!session) throw new Refusal("unavailable", "This session has not joined the hub.");
    return session;
  };

  return {
    greet: method(greetParams, ({ versions }) => {
      skew = describeSkew(OUR_VERSIONS, versions);
      understood = versions.link === OUR_VERSIONS.link;
      return OUR_VERSIONS;
    }),
    join: method(joinParams, async ({ session: info, pushed }) => {
      if (!understood) throw new Refusal("conflict", skew ?? "A session must greet the hub first.");
      void peer.closed.then(() => {
        const current = hub.roster.get(info.id);
        if (current?.link === peer) hub.leave(current);
      });
      const result = await hub.join(info, peer, pushed);
      session = Object.assign(result.session, { skew });
      return { name: session.name, settled: result.settled };
    }),
    update: method(sessionState, (state) => {
      joined().apply(state, hub.core.now());
      hub.dispatcher.wake();
    }),
    tool: method(toolParams, ({ key, name, input }) => runTool(name, input, { hub, session: joined(), key })),
    prompt: method(promptParams, ({ key, request, details }) =>
      db.write(() => hub.prompts.open(joined(), key, request, details)),
    ),
    closePrompt: method(closePromptParams, ({ key, outcome }) =>
      db.write(() => {
        const prompt = prompts.find(key);
        if (prompt && !prompt.outcome) hub.prompts.close(prompt, outcome);
      }),
    ),
    canAsk: method(noParams, () => settings.config.permissions.relay && hub.prompts.approverChats(joined()).length > 0),
    receipt: method(receiptParams, ({ ids }) => db.write(() => hub.turns.receipt(joined(), ids))),
    turnEnded: method(turnReport, (report) => db.write(() => hub.turns.ended(joined(), report))),
  };
}
