import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { isPublicAddress, lookUpPublic, postToPublic } from "../../../src/server/console/push/endpoint.ts";
import { startConsole } from "../../support/console.ts";

// The product posts only to public addresses. Here its requests go to the stand-in on loopback instead.
const seam = vi.hoisted(() => ({ url: "" }));
vi.mock("../../../src/server/console/push/notifier.ts", async (original) => {
  const { Notifier } = await original();
  const post = async ({ endpoint, headers, body }) =>
    (await fetch(seam.url + new URL(endpoint).pathname, { method: "POST", headers, body })).status;
  return {
    Notifier: class extends Notifier {
      constructor(hub) {
        super(hub, post, [1, 1]);
      }
    },
  };
});

/** A push service and the browser behind it, from RFC 8291 and RFC 8188. */
async function startPhone() {
  const [curve, auth] = [createECDH("prime256v1"), randomBytes(16)];
  const publicKey = curve.generateKeys();
  const derive = (secret, salt, info, length) => Buffer.from(hkdfSync("sha256", secret, salt, info, length));
  const decrypt = (body) => {
    const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), publicKey, sender]);
    const secret = derive(curve.computeSecret(sender), auth, info, 32);
    const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
    const cipher = createDecipheriv("aes-128-gcm", key, derive(secret, salt, "Content-Encoding: nonce\0", 12));
    cipher.setAuthTag(record.subarray(-16));
    const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
    return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)).toString());
  };
  const keys = { p256dh: publicKey.toString("base64url"), auth: auth.toString("base64url") };
  const phone = { pushes: [], statuses: [], at: (path) => ({ endpoint: `https://push.example.test${path}`, keys }) };
  const server = createServer(async (request, response) => {
    const notice = decrypt(Buffer.concat(await request.toArray()));
    phone.pushes.push({ path: request.url, headers: request.headers, notice });
    response.writeHead(phone.statuses.shift() ?? 201).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  seam.url = `http://127.0.0.1:${server.address().port}`;
  return phone;
}

async function subscribed() {
  const [site, phone] = [await startConsole(), await startPhone()];
  const browser = await site.signIn();
  expect((await browser.call("setPush", { subscription: phone.at("/one") })).status).toBe(200);
  return { site, phone, browser, report: () => site.post("api", "The secret summary.", { kind: "report" }) };
}

test("a prompt and a report are pushed, signed, with nothing of their text; quiet things are not", async () => {
  const { site, phone, browser, report } = await subscribed();
  const claude = await site.bench.join("api");
  await site.post("api", "A reply.");
  await site.post("api", "Done.", { kind: "report", silent: true });
  await site.ask(claude, { command: "pwd" }, { details: { fromTerminal: true } });
  await site.ask(claude, { command: "cat secret" });
  await expect.poll(() => phone.pushes.length).toBe(1);
  await report();
  await expect
    .poll(() => phone.pushes.map(({ notice }) => notice))
    .toEqual([
      { title: "api is waiting for your answer", tag: "prompt 2", hash: "#chat?prompt=2" },
      { title: "A report from api", tag: expect.stringMatching(/^report \d+$/), hash: "#chat?session=api" },
    ]);

  const [, head, claims, signature, given] = /^vapid t=(.+)\.(.+)\.(.+), k=(.+)$/.exec(
    phone.pushes[0].headers.authorization,
  );
  expect(given).toBe((await browser.call("showPush")).body.publicKey);
  const [x, y] = [1, 33].map((at) => Buffer.from(given, "base64url").toString("base64url", at, at + 32));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const signed = Buffer.from(`${head}.${claims}`);
  expect(verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url"))).toBe(true);
  expect(JSON.parse(Buffer.from(claims, "base64url")).aud).toBe("https://push.example.test");
});

test("revoking a browser ends its pushes, and one that signs in again is told once", async () => {
  const { site, phone, report } = await subscribed();
  const [{ id }] = site.hub.signIns.list();
  for (let i = 0; i < 2; i++) await (await site.signIn()).call("setPush", { subscription: phone.at("/two") });
  await site.bench.control("revokeSignIn", { id });
  expect(site.hub.db.all("select sign_in from push_subscriptions")).toHaveLength(1);
  await report();
  await expect.poll(() => phone.pushes.map(({ path }) => path)).toEqual(["/two"]);
});

test("each person is pushed only their own reports, and prompts only while they may answer them", async () => {
  const { site, phone } = await subscribed();
  const claude = await site.bench.join("api");
  await site.admit("ann");
  await site.admit("bob", "approver");
  await site.bench.control("allow", { source: "web", id: "cy", role: "approver", sessions: ["docs"] });
  for (const name of ["ann", "bob", "cy"])
    await (await site.signIn(name)).call("setPush", { subscription: phone.at(`/${name}`) });
  const pushedBy = async (act) => {
    await act();
    // A push that comes after any that `act` caused.
    await site.post("docs", "Last.", { kind: "report", to: "cy" });
    await expect.poll(() => phone.pushes.some(({ notice }) => notice.title === "A report from docs")).toBe(true);
    await new Promise((resolve) => setTimeout(resolve, 200));
    const pushes = phone.pushes.splice(0).map(({ path, notice }) => `${path} ${notice.title}`);
    return pushes.filter((push) => push !== "/cy A report from docs").sort();
  };
  const [ask, report] = [
    () => site.ask(claude, { command: "ls" }),
    (to) => site.post("api", "Hi.", { kind: "report", to }),
  ];

  expect(await pushedBy(() => report("ann"))).toEqual(["/ann A report from api"]);
  expect(await pushedBy(() => report("cy"))).toEqual([]);
  expect(await pushedBy(ask)).toEqual(["/bob api is waiting for your answer", "/one api is waiting for your answer"]);
  await site.admit("bob", "member");
  expect(await pushedBy(ask)).toEqual(["/one api is waiting for your answer"]);
  await site.bench.control("remove", { source: "web", id: "ann" });
  await site.admit("ann");
  expect(await pushedBy(() => report("ann"))).toEqual([]);
});

test.each([
  [[503, 429], 3, { endpoint: expect.any(String), failure: null }],
  [[403], 1, { endpoint: expect.any(String), failure: "The push service answered 403." }],
  [[410], 1, {}],
])("after the answers %j, the push was tried %i times", async (statuses, tries, left) => {
  const { phone, browser, report } = await subscribed();
  phone.statuses.push(...statuses);
  await report();
  await expect
    .poll(async () => [phone.pushes.length, (await browser.call("showPush")).body])
    .toEqual([tries, { publicKey: expect.any(String), ...left }]);
});

test("an endpoint that is not https, or is on this machine, is neither stored nor posted to", async () => {
  const { phone, browser } = await subscribed();
  const { port } = new URL(seam.url);
  const hosts = ["127.0.0.1", "localhost", "LOCALHOST.", "a.localhost", "2130706433", "[::ffff:127.0.0.1]"];
  for (const endpoint of [seam.url, "nonsense", ...hosts.map((host) => `https://${host}:${port}/`)]) {
    expect((await browser.call("setPush", { subscription: { ...phone.at(""), endpoint } })).status, endpoint).toBe(400);
    await expect(postToPublic({ endpoint, headers: {}, body: Buffer.of() })).rejects.toThrow("with a public name");
  }
  for (const all of [true, false])
    await expect(promisify(lookUpPublic)("localhost", { all })).rejects.toThrow("leads to a private address");
});

test("only public addresses count as such", () => {
  const others = ["127.0.0.1", "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "0.0.0.0", "255.255.255.255"];
  const others6 = ["::1", "::", "fd00::1", "fe80::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"];
  expect([...others, ...others6, "172.32.0.1", "2600::1"].filter(isPublicAddress)).toEqual(["172.32.0.1", "2600::1"]);
});
