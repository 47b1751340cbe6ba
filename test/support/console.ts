import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { createHandler } from "../../src/server/app.ts";
import { startBench } from "./in-process.ts";

/** What each fault does to a request for data. The page's own files are always served. */
const FAULTS = {
  down: (request) => request.destroy(),
  frozen: () => {},
  "proxy error": (_request, response) => response.writeHead(504).end("<html>Gateway Time-out</html>"),
  "proxy sign-in": (_request, response) => response.end("<html>Sign in to the proxy</html>"),
  "lost receipts": (request, response, handle) => {
    if (request.url.endsWith("/say")) response.end = () => response.destroy();
    handle(request, response);
  },
};

/** Opens a sign-in link, and resolves with the headers that the page would then send. */
export async function redeem(link) {
  const { headers } = await fetch(link, { redirect: "manual" });
  return { cookie: headers.get("set-cookie").split(";")[0], "x-console-key": headers.get("location").split("=")[1] };
}

/** A hub in this process with its web chat on, behind a port that the test can make fail. */
export async function startConsole(config = {}) {
  const bench = await startBench({ ...config, sources: { web: { type: "web" }, ...config.sources } });
  const { hub } = bench;
  await hub.applySettings();
  hub.start();
  return serveConsole(bench);
}

/** The same for a bench that is running, and has the source "web". */
export async function serveConsole(bench) {
  const { hub } = bench;
  await bench.control("allow", { source: "web", id: "owner", role: "approver" });

  const handle = createHandler(hub);
  const streams = new Set();
  let fault;
  const server = createServer((request, response) => {
    const isForData = /^\/console\/(?:api|say|live)/.test(request.url);
    if (isForData) site.requests.push(request.url.split("?")[0]);
    if (request.url.startsWith("/console/live")) streams.add(response.on("close", () => streams.delete(response)));
    if (isForData && fault) FAULTS[fault](request, response, handle);
    else handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const url = `http://127.0.0.1:${port}`;
  hub.http.address = { port, url };

  let made = 0;
  const site = {
    bench,
    hub,
    url,
    streams,
    requests: [],
    /** With no name, the port works again. */
    fail(name) {
      fault = name;
      if (name === "frozen") for (const stream of streams) stream.write = () => true;
      else server.closeAllConnections();
    },
    link: (person) => `${url}/console/login?code=${hub.signIns.newLinkCode(person)}`,
    admit: (id, role = "member") => bench.control("allow", { source: "web", id, role }),

    /** A browser with no page. Its calls resolve with the status and the body. */
    async signIn(person) {
      const headers = await redeem(site.link(person));
      const post = async (path, body) => {
        const response = await fetch(`${url}/console/${path}`, { method: "POST", body, headers });
        return { status: response.status, body: await response.json() };
      };
      return {
        headers,
        call: (name, params = {}) => post(`api/${name}`, JSON.stringify(params)),
        say(message) {
          const form = new FormData();
          form.set("message", JSON.stringify(message));
          return post("say", form);
        },
      };
    },

    /** Opens a prompt in a session that `bench.join` made, and resolves with its five letters. */
    async ask({ session }, input, { toolName = "Bash", details, isReal, grounds } = {}) {
      const requestId = `ask${"abcdefghijk"[made % 11]}${"abcdefghijk"[Math.floor(made++ / 11)]}`;
      const preview = typeof input === "string" ? input : JSON.stringify(input);
      const request = { requestId, toolName, description: "", preview };
      await hub.db.write((tx) =>
        hub.approvals.prompts.open(tx, session, {
          key: requestId,
          request,
          details,
          grounds,
          input: isReal && preview,
        }),
      );
      return requestId;
    },
    /** Posts to the owner's conversation with a session, or with "" to the one with any session. */
    post: (session, markdown, { kind = "reply", to = "owner", ...body } = {}) =>
      hub.db.write((tx) =>
        hub.outbox.post(tx, {
          chat: `web:${to}${session && `/${session}`}`,
          kind,
          body: { passages: [{ markdown }], from: { id: "", name: session || "app", project: "/" }, ...body },
        }),
      ),
  };
  return site;
}
