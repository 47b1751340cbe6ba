import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { codeOf, MINUTE, messageOf, SECOND, serially } from "../base/index.ts";
import type { Hub } from "../hub/hub.ts";
import { createHandler } from "./app.ts";
import { trackConnection } from "./connections.ts";

const RETRY_MS = SECOND;

/** Keeps the HTTP port in step with the config. A port that is busy is a fault to show, and to try again. */
export class Listener {
  readonly #handle: RequestListener;
  #open?: { server: Server; at: string };
  #retry?: NodeJS.Timeout;
  readonly #inTurn = serially();

  constructor(private readonly hub: Hub) {
    this.#handle = createHandler(hub);
  }

  sync(): Promise<void> {
    return this.#inTurn(() => this.#bind());
  }

  close(): void {
    clearTimeout(this.#retry);
    this.#open?.server.close().closeAllConnections();
    this.#open = undefined;
  }

  async #bind(): Promise<void> {
    const { config, usable } = this.hub.settings;
    const { host, port } = config.http;
    const at = `${host} ${port}`;
    if (this.#open?.at === at) return;
    this.close();
    this.hub.http.address = {};
    if (!usable) return;

    const server = createServer(
      { headersTimeout: 20 * SECOND, requestTimeout: 2 * MINUTE, connectionsCheckingInterval: 10 * SECOND },
      this.#handle,
    ).on("connection", trackConnection);
    try {
      await once(server.listen(port, host), "listening");
      const bound = (server.address() as AddressInfo).port;
      this.#open = { server, at };
      this.hub.http.address = { port: bound, url: `http://${nameInUrl(host)}:${bound}` };
    } catch (error) {
      const cause =
        codeOf(error) === "EADDRINUSE"
          ? `Port ${port} is in use by another program.`
          : `Cannot listen on ${host}:${port} (${messageOf(error)}).`;
      this.hub.http.address = {
        fault: `${cause} The hub keeps trying. Free it, or set http.port in ${this.hub.home.config}.`,
      };
      this.#retry = setTimeout(() => void this.sync(), RETRY_MS);
    }
  }
}

function nameInUrl(host: string): string {
  if (["127.0.0.1", "0.0.0.0", "::"].includes(host)) return "localhost";
  return host.includes(":") ? `[${host}]` : host;
}
