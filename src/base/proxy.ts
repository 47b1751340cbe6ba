import http from "node:http";
import https from "node:https";
import type { LookupFunction, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { callbackify, promisify } from "node:util";
import { SocksClient } from "socks";
import { buildConnector, Client } from "undici";
import { SECOND } from "./units.ts";

const TIMEOUT_MS = 30 * SECOND;
const connectDirectly = buildConnector({});

const variable = (name: string): string => (process.env[name.toLowerCase()] || process.env[name] || "").trim();
const withScheme = (proxy: string): string => (proxy.includes("://") ? proxy : `http://${proxy}`);
const bare = (host: string): string => host.replace(/^\[|\]$/g, "").toLowerCase();

export const hasProxy = (): boolean => Boolean(variable("HTTPS_PROXY") || variable("HTTP_PROXY"));

/** The variable that names the proxy for a host, if one applies. As in curl, an entry of NO_PROXY covers its subdomains. */
export function variableFor(protocol: string, host: string, port: number): string | undefined {
  const name = protocol === "https:" && variable("HTTPS_PROXY") ? "HTTPS_PROXY" : "HTTP_PROXY";
  const isExempt = variable("NO_PROXY")
    .split(/[,\s]+/)
    .map((entry) => bare(entry.replace(new RegExp(`:${port}$`), "")).replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || (entry && `.${host}`.endsWith(`.${entry}`)));
  return variable(name) && !isExempt ? name : undefined;
}

function proxyIn(name: string): URL {
  const address = withScheme(variable(name));
  if (URL.canParse(address) && /^(?:https?|socks5h?):/i.test(address)) return new URL(address);
  // The value is left out, since it may hold a password.
  throw new Error(`${name} must be an address such as http://proxy.example:3128 or socks5://proxy.example:1080`);
}

async function tunnel(proxy: URL, host: string, port: number): Promise<Socket> {
  const [user, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  if (proxy.protocol.startsWith("socks")) {
    const server = { host: bare(proxy.hostname), port: Number(proxy.port) || 1080, userId: user, password };
    const options = { proxy: { ...server, type: 5 }, command: "connect", destination: { host, port } } as const;
    return (await SocksClient.createConnection(options)).socket;
  }
  const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const login = user && { "proxy-authorization": `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` };
  const client = new Client(proxy.origin, { headersTimeout: TIMEOUT_MS });
  const request = { origin: proxy.origin, path, headers: { host: path, ...login } };
  const { statusCode, socket } = await client.connect(request).finally(() => client.close());
  if (statusCode === 200) return socket as Socket;
  socket.on("error", () => {}).destroy();
  throw new Error(`the proxy answered ${statusCode} for ${path}`);
}

/** Opens a connection, through the proxy if one applies. `lookup` may refuse the host, as for a private address. */
export async function connect(options: buildConnector.Options, lookup?: LookupFunction): Promise<Socket> {
  const { protocol, hostname } = options;
  const port = Number(options.port) || (protocol === "https:" ? 443 : 80);
  const name = variableFor(protocol, bare(hostname), port);
  const proxy = name ? proxyIn(name) : undefined;
  if (proxy && lookup)
    // Behind a proxy, outside names often do not resolve here.
    await promisify(lookup)(hostname, { all: true }).catch((error: NodeJS.ErrnoException) => {
      if (error.syscall !== "getaddrinfo") throw error;
    });
  const httpSocket = proxy && (await tunnel(proxy, bare(hostname), port));
  if (httpSocket && protocol !== "https:") return httpSocket;
  return new Promise((resolve, reject) =>
    connectDirectly({ ...options, httpSocket }, (error, socket) => (error ? reject(error) : resolve(socket))),
  );
}

/** For libraries that take no setting: sends what uses Node's own HTTP client through the proxy. */
export function proxyNodeRequests(): void {
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"])
    if (process.env[name]?.trim()) process.env[name] = withScheme(process.env[name].trim());
  for (const [protocol, client] of Object.entries({ "http:": http, "https:": https as unknown as typeof http })) {
    // A class, since `agent: false` makes a new agent of the global one's class.
    client.globalAgent = new (class extends client.Agent {
      override createConnection(
        options: http.ClientRequestArgs,
        done: (error: Error | null, socket: Duplex) => void,
      ): Duplex | null | undefined {
        const [hostname, port] = [options.host ?? "localhost", String(options.port)];
        // A library that reads these variables itself connects to the proxy.
        const proxies = ["HTTPS_PROXY", "HTTP_PROXY"].flatMap((name) => variable(name).split(/[/@]/));
        const isProxy = proxies.includes(`${hostname}:${port}`);
        if (options.socketPath || isProxy || !variableFor(protocol, bare(hostname), Number(port)))
          return super.createConnection(options);
        return void callbackify(() => connect({ protocol, hostname, host: hostname, port }, options.lookup))(done);
      }
    })();
    // The WebSocket library of Slack and Discord brings its own way to connect, and Node then uses no agent.
    const { request } = client;
    client.request = ((options: http.RequestOptions, ...rest: []) => {
      const withAgent = options.createConnection ? { ...options, agent: options.agent ?? false } : options;
      return request(withAgent, ...rest);
    }) as typeof request;
  }
}
