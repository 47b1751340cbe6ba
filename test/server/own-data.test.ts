import { once } from "node:events";
import { request } from "node:http";
import { basename } from "node:path";
import { expect, test, vi } from "vitest";
import { keepBytes } from "../../src/hub/home/file-folder.ts";
import { startConsole } from "../support/console.ts";

const keep = ({ hub }, name) => keepBytes(hub.home, name, Buffer.from("content"));
const limitOwner = ({ bench }, change) => bench.control("allow", { source: "web", id: "owner", ...change });
async function addSender({ bench, url }, name, more) {
  const { token } = await bench.control("addSender", { name, ...more });
  return (path, { headers, ...init } = {}) =>
    fetch(url + path, { ...init, headers: { "x-sender": token, ...headers } });
}

test("a limited sender's metrics are its own", async () => {
  const site = await startConsole();
  const [bob, monitor] = [await addSender(site, "bob", { sessions: ["web"] }), await addSender(site, "monitor")];
  await site.bench.join("infra");
  await site.bench.add("another's", { to: "nobody" });
  await site.bench.pass(5000);
  await bob("/", { method: "POST", body: "mine" });
  await site.bench.pass(2000);
  expect((await (await bob("/metrics")).text()).match(/^switchboard_.*/gm)).toEqual([
    'switchboard_events{state="queued",source="http"} 1',
    "switchboard_queue_age_seconds 2",
    "switchboard_listening_sessions 0",
  ]);
  expect(await (await monitor("/metrics")).text()).toMatch(/source="test"[\s\S]*queue_age_seconds 7\n/);
});

test("a sender does not get another's file through a file that is named after it", async () => {
  const site = await startConsole();
  const bob = await addSender(site, "bob");
  const theirs = await keep(site, "plan.txt");
  const own = await keep(site, basename(theirs.path));
  await site.hub.db.write((tx) =>
    site.hub.outbox.post(tx, { chat: "http:bob", kind: "reply", body: { passages: [], files: [own] } }),
  );
  const status = async ({ path }) => (await bob(`/files/${basename(path)}`)).status;
  expect([await status(own), await status(theirs)]).toEqual([200, 404]);
});

test("a limited account is not told the figures of a full inbox", async () => {
  const site = await startConsole({ limits: { openEvents: 1 } });
  const [bob, { say }] = [await addSender(site, "bob", { sessions: ["web"] }), await site.signIn()];
  await limitOwner(site, { sessions: ["web"] });
  await site.bench.add("another's");
  const response = await bob("/", { method: "POST", body: "x" });
  const refused = { status: 503, body: { error: expect.stringMatching(/^The hub cannot take a message now\D*$/) } };
  expect([{ status: response.status, body: await response.json() }, await say({ text: "x" })]).toEqual([
    refused,
    refused,
  ]);
});

test("a browser gets only the conversations and files that its account may open", async () => {
  const site = await startConsole();
  const { headers, call, say } = await site.signIn();
  const paths = [];
  for (const chat of ["web:owner", "web:owner/api", "web:owner/infra", "web:owner2", "tg:7"]) {
    const file = await keep(site, "é.txt");
    await site.hub.db.write((tx) => site.hub.history.save(tx, chat, "1", null, { text: "hi", attachments: [file] }));
    paths.push(`${site.url}/console/files/${basename(file.path)}`);
  }
  const statuses = () => Promise.all(paths.map(async (path) => (await fetch(path, { headers })).status));
  expect(await statuses()).toEqual([200, 200, 200, 403, 403]);

  await limitOwner(site, { sessions: ["api"] });
  expect(await statuses()).toEqual([200, 200, 403, 403, 403]);
  expect((await call("overview")).body.conversations.map(({ session }) => session)).toEqual(["", "api"]);
  expect((await call("chat", { session: "infra", limit: 9 })).status).toBe(403);
  expect((await say({ session: "infra", text: "hi" })).status).toBe(403);
});

test.each([{ role: "member" }, { sessions: ["api"] }])(
  "a prompt leaves the chat of an owner with %j",
  async (change) => {
    const site = await startConsole();
    const { call } = await site.signIn();
    await site.ask(await site.bench.join("infra"), { command: "terraform apply" });
    const shown = async () => JSON.stringify((await call("chat", { limit: 9 })).body);
    await expect.poll(shown).toContain("terraform");
    await limitOwner(site, change);
    expect(await shown()).not.toContain("terraform");
  },
);

test("a browser that is signed out while its message arrives sends nothing", async () => {
  const site = await startConsole();
  const browser = await site.signIn();
  const identify = vi.spyOn(site.hub.signIns, "identify");
  const headers = { ...browser.headers, "content-type": "application/x-www-form-urlencoded" };
  const sending = request(`${site.url}/console/say`, { method: "POST", headers });
  sending.write("message=");
  await expect.poll(() => identify.mock.calls.length).toBe(1);
  await site.bench.control("revokeSignIn", { id: "all" });
  const [response] = await once(sending.end('{"text":"late"}'), "response");
  expect(response.resume().statusCode).toBe(401);
});
