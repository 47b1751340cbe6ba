import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { serveWorld, startWorld } from "../../support/world.ts";

test("a link works once; without its cookie and key, or from another origin, nothing can be read or sent", async () => {
  const world = await serveWorld({ http: { publicHosts: ["hub.example"] } });
  expect(await world.cli("console")).toMatch(/[▀▄█]{5}[\s\S]*https:\/\/hub.example\/console\/login/);
  const link = new URL((await world.json("console")).url);
  const { headers: given } = await world.http("GET", link.pathname + link.search);
  const [cookie] = given["set-cookie"];
  expect(cookie).toMatch(/HttpOnly; SameSite=Strict/);
  expect((await world.http("GET", link.pathname + link.search)).status).toBe(401);

  const routes = [
    ["POST", "api/overview"],
    ["POST", "api/listEvents"],
    ["POST", "say"],
    ["GET", "live"],
    ["GET", "files/x"],
  ];
  const statuses = (headers) =>
    Promise.all(
      routes.map(async ([method, path]) => (await world.http(method, `/console/${path}`, { headers })).status),
    );
  const signedIn = { cookie: cookie.split(";")[0], "x-console-key": given.location.split("=")[1] };
  for (const [name, value] of Object.entries(signedIn))
    expect(await statuses({ [name]: value }), `${name} alone`).toEqual(routes.map(() => 401));
  const { token } = await world.json("sender", "add", "far", "--approver");
  expect(await statuses({ "x-sender": token })).toEqual(routes.map(() => 401));
  expect(await statuses({ ...signedIn, origin: "http://localhost:3000" })).toEqual(routes.map(() => 403));
  expect(
    (await world.http("POST", "/console/api/overview", { headers: signedIn, body: "{}" })).headers[
      "content-security-policy"
    ],
  ).toContain("default-src 'none'");
  expect((await world.http("POST", "/console/api/addSender", { headers: signedIn, body: "{}" })).status).toBe(404);

  const live = await world.stream(null, { path: "/console/live", headers: signedIn });
  await world.cli("console", "revoke", (await world.json("console", "list"))[0].id);
  await expect.poll(() => live.ended).toBe(true);
  expect(await statuses(signedIn)).toEqual(routes.map(() => 401));
});

test("`switchboard console` says how to get a session, and leaves a demoted owner as they are", async () => {
  const world = await startWorld();
  expect(await world.cli("console")).toMatch(/switchboard project add[\s\S]*switchboard run/);
  await world.call("allow", { source: "web", id: "owner", role: "member" });
  await world.session();
  expect(await world.cli("console")).not.toContain("switchboard run");
  expect((await world.call("listAccess")).people).toMatchObject([{ id: "owner", role: "member" }]);

  const { icons, start_url } = await world.http("GET", "/console/manifest.webmanifest");
  for (const path of [start_url, "/console/service-worker.js", ...icons.map(({ src }) => src)])
    expect((await world.http("GET", path)).status, path).toBe(200);
  expect((await world.http("GET", "/console/..%2Fcli.js")).status).toBe(401);
});

test("the page's first script is under 30 KB gzipped, with the highlighter left for later", () => {
  const first = readdirSync("dist/web").filter((name) => /^(?:main|chunk-.*)\.js$/.test(name));
  expect(gzipSync(Buffer.concat(first.map((name) => readFileSync(`dist/web/${name}`)))).length).toBeLessThan(30_000);
});
