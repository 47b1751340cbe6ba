import type { Hono } from "hono";
import type { Hub, UsesOf } from "../../hub/hub.ts";
import type { Env, Exchange } from "../exchange.ts";
import type { createConsole } from "./app.ts";
import { Notifier } from "./push/notifier.ts";

type Uses = Pick<Hub, "isStopping"> & UsesOf<typeof createConsole>;

/** Starts what must work while no page is open, and returns the handler for everything under /console. */
export function mountConsole(hub: Uses): (exchange: Exchange) => Promise<Response> {
  new Notifier(hub);
  let app: Promise<Hono<Env>> | undefined;
  return async ({ req, env }) => {
    // Loaded on first use, as it brings the Markdown parser.
    app ??= import("./app.ts").then((loaded) => loaded.createConsole(hub));
    return (await app).fetch(req.raw, env);
  };
}
