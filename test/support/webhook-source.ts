import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { interpret } from "../../src/sources/webhook/interpret.ts";
import definition from "../../src/sources/webhook/source.ts";
import { hmac, SECRET } from "./github.ts";

export const eventFor = (options, payload, header = "") => interpret(options, payload, header)?.event;

/** A webhook source with no hub. It records what the hub would get, and what `status` would show. */
export function webhookSource(options, { saved = new Map(), secrets = { S: SECRET, T: "a-token" } } = {}) {
  const seen = { events: [], messages: [], status: {}, saved };
  const context = {
    name: "ci",
    places: () => [],
    secret(variable) {
      if (!secrets[variable]) throw new Error(`${variable} is not set.`);
      return secrets[variable];
    },
    load: (key) => saved.get(key),
    save: async (key, value) => void saved.set(key, structuredClone(value)),
    acceptEvent: async (event) => ({ id: `e${seen.events.push(event)}`, state: "queued" }),
    accept: async (message) => ({ id: `m${seen.messages.push(message)}`, state: "queued" }),
    connected: (detail) => (seen.status = { detail }),
    fault: (fault) => (seen.status = { fault }),
  };
  const source = definition.create({ secretEnv: ["S"], ...options }, context);

  /** As the hub's server calls it. */
  async function post(body, headers) {
    const request = { method: "POST", url: "http://localhost/hooks/ci", headers: new Headers(headers) };
    return source.screen(request) ?? source.receive({ ...request, body: Buffer.from(body) });
  }
  /** With the proof of every forge. */
  function deliver(event, payload, secret = SECRET) {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    return post(body, {
      "x-github-event": event,
      "x-gitea-event": event,
      "x-hub-signature-256": `sha256=${hmac(body, secret)}`,
      "x-gitea-signature": hmac(body, secret),
      "x-gitlab-token": secret,
    });
  }
  return Object.assign(seen, { source, context, post, deliver });
}

/** Serves on loopback until the test ends, and resolves with the address. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
