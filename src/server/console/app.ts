import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { getMimeType } from "hono/utils/mime";
import { builtFile, decodeText, forbidden, jsonOrText, MIB, notFound, Refusal, SECOND } from "../../base/index.ts";
import { SIGN_IN_MS, type SignIn } from "../../hub/access/sign-ins.ts";
import type { Hub } from "../../hub/hub.ts";
import { readBody } from "../body.ts";
import { describeError, type Env, type Exchange, json } from "../exchange.ts";
import { serveFile } from "../files.ts";
import { consoleApi } from "./api.ts";
import { type Browser, browserOf } from "./browser.ts";
import { Feed } from "./feed.ts";
import { say } from "./say.ts";
import { mayFetchFile } from "./views/messages.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

/** The route of a file that scripts/build-web.mjs made. Its name can hold no path. */
export const ASSET_ROUTE = "/:name{[\\w-]+\\.[a-z]+}";

/** Everything under /console. The page itself holds no data, and all else needs the cookie and the key. */
export function createConsole(hub: Hub): Hono<Env> {
  const { signIns } = hub;
  const feed = new Feed(hub);
  const answerCall = consoleApi(hub);
  const app = new Hono<Env>().basePath("/console");
  // Browsers share cookies between ports, so two hubs would otherwise sign each other out.
  const cookieName = (): string => `switchboard_${hub.http.address.port}`;
  const signInOf = (exchange: Exchange): SignIn | undefined => {
    // A server on another port is sent the cookie too, but cannot read the key. Images and streams can set no header.
    const key = exchange.req.header("x-console-key") ?? exchange.req.query("key") ?? "";
    return signIns.identify((getCookie(exchange, cookieName()) ?? "") + key);
  };
  const requireSignIn = (exchange: Exchange): Browser => {
    const signIn = signInOf(exchange);
    const browser = browserOf(hub, signIn);
    if (browser) return browser;
    const remedy = signIn ? "The web chat is turned off. To turn it on" : "You are signed out. For a link";
    throw new Refusal("unauthenticated", `${remedy}, run: switchboard console`);
  };

  app.use(async (exchange, next) => {
    await next();
    for (const [name, value] of Object.entries(HEADERS))
      if (!exchange.res.headers.has(name)) exchange.header(name, value);
  });
  app.get("/", () => serveAsset("index.html"));
  app.get(ASSET_ROUTE, (exchange) => serveAsset(exchange.req.param("name")));
  app.get("/login", async (exchange) => {
    const { req } = exchange;
    const secrets =
      exchange.env.incoming.method === "GET" &&
      (await signIns.redeem(req.query("code") ?? "", req.header("user-agent") ?? "unknown"));
    if (secrets) {
      const scope = { path: "/console", maxAge: SIGN_IN_MS / SECOND };
      const secure = req.header("x-forwarded-proto") === "https";
      setCookie(exchange, cookieName(), secrets.cookie, { ...scope, httpOnly: true, sameSite: "Strict", secure });
      return exchange.redirect(`/console?key=${secrets.key}`, 303);
    }
    return req.header("accept")?.includes("text/html")
      ? serveAsset("index.html", 401)
      : exchange.text("This link has been used, or has expired. For a new one, run: switchboard console\n", 401);
  });

  app.use(async (exchange, next) => {
    requireSignIn(exchange);
    await next();
  });
  app.get("/files/:name", (exchange) => {
    const name = exchange.req.param("name");
    return serveFile(hub.home, name, () => {
      if (mayFetchFile(hub, requireSignIn(exchange).account, name)) return true;
      throw forbidden("That file is in no conversation that you may open.");
    });
  });
  app.get("/live", (exchange) => feed.stream(exchange, () => browserOf(hub, signInOf(exchange))));
  app.post("/say", async (exchange) => json(await say(hub, exchange, () => requireSignIn(exchange))));
  app.post("/api/:method", async (exchange) => {
    const params = jsonOrText(decodeText(await readBody(exchange.env.incoming, MIB, "messageBytes"), "The body"));
    // Looked up again, since the browser may have been signed out while its body arrived.
    return json((await answerCall(requireSignIn(exchange), exchange.req.param("method"), params)) ?? null);
  });
  app.onError((error) => json(...describeError(hub.log, error)));
  return app;
}

async function serveAsset(name: string, status = 200): Promise<Response> {
  const type = getMimeType(name);
  const bytes = type && (await readFile(builtFile(`web/${name}`)).catch(() => undefined));
  if (!type || !bytes) throw notFound(`The console has no file ${name}. Reload the page.`);
  // The page is at /console, just outside the folder that its service worker would cover by default.
  return new Response(bytes, { status, headers: { "content-type": type, "service-worker-allowed": "/console" } });
}
