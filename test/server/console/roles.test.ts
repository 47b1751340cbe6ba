import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { methodsByRole } from "../../../src/server/console/api.ts";
import { ASSET_ROUTE, createConsole } from "../../../src/server/console/app.ts";
import { serveConsole, startConsole } from "../../support/console.ts";
import { bash } from "../../support/hosted-world.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";

/** Ann is the member whose run, change, chat and file are asked for. The limited approver may reach only "docs-*". */
const SIGNED_IN = ["ann", "member", "limited", "approver", "owner"];
const ANYONE = [...SIGNED_IN, "signed out"];
const OWNER = ["owner"];
const OF_RUN = ["ann", "owner"];
const OF_CHANGE = ["ann", "approver", "owner"];

const FILE = `${"a".repeat(24)}-notes.txt`;
const nobody = { source: "web", id: "nobody" };

/** The route, who may use it, the status that they get, and what is sent. All others must be refused. */
const rows = ({ run, change, tree }) => [
  ["GET /console", ANYONE, 200],
  [`GET /console${ASSET_ROUTE}`, ANYONE, 200, "/console/icon.svg"],
  ["GET /console/login", ANYONE, 401, "/console/login?code=made-up"],
  ["GET /console/live", SIGNED_IN, 200],
  ["GET /console/files/:name", ["ann"], 200, `/console/files/${FILE}`],
  ["POST /console/say", ["ann", "member", "approver", "owner"], 200, { text: "/status", session: "app" }],
  ["POST /console/api/:method", SIGNED_IN, 404, "/console/api/toString"],

  ["overview", SIGNED_IN, 200],
  ["chat", ["ann", "member", "approver", "owner"], 200, { session: "app", limit: 10 }],
  ["answer", ["limited", "approver", "owner"], 409, { promptId: 99, said: { requestId: "abcde", behavior: "allow" } }],
  ["showPush", SIGNED_IN, 200],
  ["setPush", SIGNED_IN, 200, { subscription: null }],

  ["listRuns", SIGNED_IN, 200, { limit: 10 }],
  ["showRun", OF_RUN, 200, { id: run }],
  ["dismissRun", OF_RUN, 409, { id: run }],
  ["carryOn", OF_RUN, { ann: 200, owner: 409 }, { id: run }],
  ["runsByDay", OWNER, 200],
  ["stopSession", OWNER, 409, { id: "none" }],

  ["listChanges", SIGNED_IN, 200],
  ["showChange", OF_CHANGE, 200, { id: change }],
  ["diffFile", OF_CHANGE, 200, { id: change, tree, path: "secret.txt" }],
  ["actOnChange", OF_CHANGE, 409, { id: change, action: "restore" }],
  ["actOnChange", ["approver", "owner"], { approver: 200, owner: 409 }, { id: change, action: "apply" }],

  ["listEvents", OWNER, 200, { limit: 10 }],
  ["countEvents", OWNER, 200],
  ["showEvent", OWNER, 404, { id: "none" }],
  ["retryEvents", OWNER, 404, { ids: ["none"] }],
  ["dropEvents", OWNER, 404, { ids: ["none"] }],
  ["releaseEvents", OWNER, 404, { ids: ["none"] }],
  ["audit", OWNER, 200, { limit: 10 }],

  ["listAccess", OWNER, 200],
  ["newSignInCode", OWNER, 200],
  ["changeAccount", OWNER, 404, { ...nobody, role: "approver" }],
  ["remove", OWNER, 404, nobody],
  ["removeGroup", OWNER, 404, nobody],
  ["pair", OWNER, 404, { code: "none", role: "approver" }],
  ["decline", OWNER, 404, { code: "none" }],
  ["setPolicy", OWNER, 200, { source: "web", policy: "allowlist" }],
  ["revokeSignIn", OWNER, 404, { id: "none" }],
  ["listApprovals", OWNER, 200],
  ["forgetApprovals", OWNER, 200],

  ["signOut", SIGNED_IN, 200],
];

test("every route and method has a row", async () => {
  const { hub } = await startConsole();
  const routes = createConsole(hub).routes.map(({ method, path }) => `${method} ${path}`);
  const methods = Object.values(methodsByRole(hub)).flatMap(Object.keys);
  const served = [...routes.filter((route) => route !== "ALL /console/*"), ...methods];
  expect([...new Set(rows({}).map(([route]) => route))].sort()).toEqual(served.sort());
});

test("each route answers those who may use it, and refuses all others", async () => {
  const { bench, model, idle } = await startWorkspaceBench();
  await bench.configure(["sources", "web"], { type: "web" });
  const site = await serveConsole(bench);
  for (const id of ["ann", "member"]) await site.admit(id);
  await site.admit("approver", "approver");
  await bench.control("allow", { source: "web", id: "limited", role: "approver", sessions: ["docs-*"] });
  const browsers = { "signed out": { headers: {} } };
  for (const name of SIGNED_IN) browsers[name] = await site.signIn(name);

  model.script.push(bash("echo hush > secret.txt"), "The secret is written.");
  await browsers.ann.say({ text: "write my secret", session: "app" });
  await bench.until(async () => (await bench.control("listRuns", { limit: 1 }))[0]?.change).toBeDefined();
  await idle();
  const [{ id: run, change }] = await bench.control("listRuns", { limit: 1 });
  mkdirSync(bench.home.files, { recursive: true });
  writeFileSync(join(bench.home.files, FILE), "hush");
  const attachments = [{ name: "notes.txt", path: join(bench.home.files, FILE) }];
  await bench.hub.db.write((tx) => bench.hub.history.save(tx, "web:ann/app", "f", "ann", { text: "", attachments }));

  const whoIsTold = async (method, params) => {
    const told = [];
    for (const name of SIGNED_IN)
      if (/secret/.test(JSON.stringify((await browsers[name].call(method, params)).body))) told.push(name);
    return told;
  };
  expect(await whoIsTold("chat", { session: "app", limit: 10 })).toEqual(["ann"]);
  expect(await whoIsTold("listRuns", { limit: 10, person: "web:ann" })).toEqual(OF_RUN);
  expect(await whoIsTold("listChanges")).toEqual(OF_CHANGE);
  expect((await whoIsTold("overview")).filter((name) => !OF_RUN.includes(name))).toEqual([]);

  const request = (route, given = {}) => {
    const [method, path] = route.includes(" ") ? route.split(" ") : ["POST", `/console/api/${route}`];
    if (typeof given === "string" || method === "GET")
      return { method, path: typeof given === "string" ? given : path };
    const form = new FormData();
    form.set("message", JSON.stringify(given));
    return { method, path, body: path.endsWith("/say") ? form : JSON.stringify(given) };
  };
  const [got, wanted] = [[], []];
  for (const [route, allowed, status, given] of rows({ run, change, tree: bench.hub.changes.find(change).tree }))
    for (const name of ANYONE) {
      const { path, ...init } = request(route, given);
      const response = await fetch(site.url + path, { ...init, headers: browsers[name].headers });
      await response.body?.cancel();
      const refusal = name === "signed out" ? 401 : 403;
      got.push(`${route} as ${name}: ${response.status}`);
      wanted.push(`${route} as ${name}: ${allowed.includes(name) ? (status[name] ?? status) : refusal}`);
    }
  expect(got).toEqual(wanted);
  expect(bench.hub.signIns.list()).toEqual([]);
});

test("a prompt is shown to, and answered by, only those who may approve for its session", async () => {
  const site = await startConsole();
  await site.admit("ann");
  await site.admit("bob", "approver");
  await site.bench.control("allow", { source: "web", id: "cy", role: "approver", sessions: ["docs"] });
  const requestId = await site.ask(await site.bench.join("api"), { command: "ls" });
  const seen = [];
  for (const name of ["ann", "cy", "bob"]) {
    const { call } = await site.signIn(name);
    const { prompts } = (await call("overview")).body;
    seen.push([prompts.length, (await call("answer", { promptId: 1, said: { requestId, behavior: "allow" } })).status]);
  }
  expect(seen).toEqual([
    [0, 403],
    [0, 403],
    [1, 200],
  ]);
  expect(site.hub.audit.latest({ limit: 9 }).find(({ kind }) => kind === "verdict").who).toBe("web:bob");
});

test("a member does not see a terminal's run that also took in a webhook", async () => {
  const site = await startConsole();
  const { hub, bench } = site;
  await site.admit("ann");
  const { call, say } = await site.signIn("ann");
  const mine = (await say({ text: "hello", session: "api" })).body.id;
  const alert = await bench.add("an alert", { to: "nobody" });
  const { session } = await bench.join("api");
  const begin = (id) => hub.db.write((tx) => hub.runs.begin(tx, session, hub.lifecycle.events.findAll([id])));
  const { id } = await begin(mine);
  expect((await call("showRun", { id })).status).toBe(200);
  await begin(alert);
  expect([(await call("showRun", { id })).status, (await call("listRuns", { limit: 9 })).body]).toEqual([403, []]);
});

test("a link that is opened as its person is removed signs nobody in", async () => {
  const { hub, bench } = await startConsole();
  const code = await bench.control("newSignInCode", { person: "Ann" });
  const removal = hub.db.write((tx) => hub.access.remove(tx, "web", "ann", { kind: "owner", via: "cli" }));
  expect([await hub.signIns.redeem(code, ""), await removal, hub.signIns.list()]).toEqual([undefined, undefined, []]);
});
