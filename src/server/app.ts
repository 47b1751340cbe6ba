import type { RequestListener } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { directChatId, HTTP } from "../hub/access/index.ts";
import type { Hub } from "../hub/hub.ts";
import { discardRest } from "./body.ts";
import { afterWaitingConnections } from "./connections.ts";
import { Notifier } from "./console/push/notifier.ts";
import { type Answer, describeError, type Env, json, writeJson } from "./exchange.ts";
import { serveFile } from "./files.ts";
import { authenticate, refuseOtherSites } from "./guard.ts";
import { receiveWebhook } from "./hooks.ts";
import { getEventState, postMessage } from "./messages.ts";
import { Metrics } from "./metrics.ts";
import { withoutControls } from "./query.ts";
import { streamEvents } from "./stream.ts";

/** Answers every request. The commonest, a message posted to `/`, needs no routing and is spared Hono's cost. */
export function createHandler(hub: Hub): RequestListener {
  // It must work while no page of the console is open.
  new Notifier(hub);
  const app = createApp(hub);
  const route = getRequestListener(
    async (request, env) => {
      const response = await app.fetch(request, env);
      discardRest((env as HttpBindings).incoming);
      return response;
    },
    { hostname: "localhost", autoCleanupIncoming: false },
  );
  return async (incoming, outgoing) => {
    const { method, url = "" } = incoming;
    if (method === "GET" && url.startsWith("/events")) {
      await afterWaitingConnections();
      if (incoming.socket.destroyed) return;
    }
    if (method !== "POST" || !(url === "/" || url.startsWith("/?"))) return route(incoming, outgoing);
    let answer: Answer;
    try {
      refuseOtherSites(hub, incoming);
      answer = [await postMessage(hub, { incoming, outgoing }, "/")];
    } catch (error) {
      answer = describeError(hub.log, error);
      discardRest(incoming);
    }
    writeJson(outgoing, answer);
  };
}

function createApp(hub: Hub): Hono<Env> {
  const metrics = new Metrics(hub);
  const app = new Hono<Env>();
  let consoleApp: Promise<Hono<Env>> | undefined;

  // Before the Host check: a tunnel brings its own name, and each webhook has its own secret.
  app.on("ALL", ["/hooks/:source", "/hooks/:source/", "/hooks/*"], (exchange) => receiveWebhook(hub, exchange));

  app.use((exchange, next) => {
    refuseOtherSites(hub, exchange.env.incoming);
    return next();
  });
  app.get("/healthz", () => json({ ok: true }));
  app.get("/metrics", (exchange) => {
    const sender = authenticate(hub, exchange.env.incoming);
    const limit = hub.access.find(HTTP, sender)?.sessions;
    return exchange.text(limit ? metrics.renderOwn(directChatId(HTTP, sender), limit) : metrics.render());
  });
  app.get("/files/:name", (exchange) => {
    const chat = directChatId(HTTP, authenticate(hub, exchange.env.incoming));
    const name = exchange.req.param("name");
    return serveFile(hub.home, name, () => hub.mailboxes.hasFile(chat, name));
  });
  // Hono answers HEAD through GET, and a stream that nobody reads must not count replies as read.
  app.get("/events", (exchange) =>
    exchange.env.incoming.method === "HEAD" ? exchange.body(null, 405) : streamEvents(hub, exchange),
  );
  app.get("/events/:id", (exchange) => getEventState(hub, exchange));
  app.get("/console/", (exchange) => exchange.redirect("/console"));
  app.all("/console/*", async ({ req, env }) => {
    // Loaded on first use, as it brings the Markdown parser.
    consoleApp ??= import("./console/app.ts").then(({ createConsole }) => createConsole(hub));
    return (await consoleApp).fetch(req.raw, env);
  });
  app.post("*", async ({ env, req }) => json(await postMessage(hub, env, withoutControls(req.path))));

  app.notFound(() => json({ error: "Nothing is here. POST a message to /, or read replies from GET /events." }, 404));
  app.onError((error) => json(...describeError(hub.log, error)));
  return app;
}
