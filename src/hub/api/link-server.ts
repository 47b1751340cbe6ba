import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { createHome } from "../../config/home.ts";
import { type Methods, Peer } from "../../link/peer.ts";
import type { SessionApi } from "../../link/session-messages.ts";
import { OWNER_AT_CLI, type Principal } from "../access/index.ts";
import { inodeOf } from "../db/identity.ts";
import type { Hub } from "../hub.ts";
import { sessionMethods } from "./session-methods.ts";

const FAREWELL_MS = 500;

export interface LinkServer {
  /** Makes the socket's file again if it has been deleted, as cleaners of /tmp do. Connections that are open stay. */
  mend(): Promise<void>;
  close(): Promise<void>;
}

/** Serves sessions and commands on the local socket. Use it only while holding the lock. */
export async function serveLink(hub: Hub, control: Methods<Principal>): Promise<LinkServer> {
  const { socket: path } = hub.home;
  const isFile = process.platform !== "win32";
  const sockets = new Set<Socket>();
  let inode: number | undefined;

  const listen = async (): Promise<Server> => {
    const fresh = createServer((socket) => {
      sockets.add(socket);
      // Only the owner can open the socket. A session's own methods act as the session that joined on it.
      const peer = new Peer<SessionApi>(socket, {}, OWNER_AT_CLI);
      peer.methods = { ...control, ...sessionMethods(hub, peer) };
      void peer.closed.then(() => sockets.delete(socket));
    });
    if (isFile) rmSync(path, { force: true });
    await once(fresh.listen(path), "listening");
    if (isFile) chmodSync(path, 0o600);
    inode = isFile ? inodeOf(path) : undefined;
    return fresh;
  };
  let server = await listen();

  return {
    async mend() {
      if (!isFile || inodeOf(path) === inode) return;
      // Closing a server deletes whatever is at its path, so it must come first.
      server.close();
      createHome(hub.home);
      server = await listen();
      hub.log.warn(`${path} was deleted. The hub has made it again.`);
    },
    async close() {
      server.close();
      const farewells = hub.terminals.drivers.map(({ link }) => link.call("stopping", {}));
      await Promise.race([Promise.allSettled(farewells), delay(FAREWELL_MS)]);
      for (const socket of sockets) socket.destroySoon();
    },
  };
}
