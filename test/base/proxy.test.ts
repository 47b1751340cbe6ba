import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { FakeDiscord } from "../support/fake-discord.ts";
import { FakeSlack } from "../support/fake-slack.ts";
import { RunningSource } from "../support/running-source.ts";

// No name is really looked up. The mock also gives this file its own process, whose global agents it replaces.
vi.mock("node:dns", () => ({
  lookup: (host, _options, done) =>
    host.startsWith("private.")
      ? done(null, [{ address: "127.0.0.1" }])
      : done(Object.assign(new Error("not found"), { syscall: "getaddrinfo" })),
}));
vi.stubEnv("HTTP_PROXY", "127.0.0.1:1");
const { fetchBytes } = await import("../../src/base/fetch.ts");
const { variableFor } = await import("../../src/base/proxy.ts");
const { postToPublic } = await import("../../src/server/console/push/endpoint.ts");
const { default: slack } = await import("../../src/sources/slack/source.ts");
const { default: discord } = await import("../../src/sources/discord/source.ts");

afterEach(() => vi.unstubAllEnvs());

function setProxy(address, exempt = "") {
  for (const name of ["http_proxy", "https_proxy", "no_proxy"]) vi.stubEnv(name, "");
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY"]) vi.stubEnv(name, address);
  vi.stubEnv("NO_PROXY", exempt);
}

async function listen(server) {
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Leads every name to the same port on loopback, and refuses port 443. */
async function startProxy(login = "") {
  const asked = [];
  const proxy = createServer().on("connect", ({ url, headers }, client) => {
    asked.push([url, headers["proxy-authorization"]]);
    client.on("error", () => {});
    if (url.endsWith(":443")) return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(url.split(":")[1], "127.0.0.1").on("error", () => {})).pipe(client);
  });
  setProxy(`${login}127.0.0.1:${await listen(proxy)}`);
  return asked;
}

const startSite = () => listen(createServer((_request, response) => response.end("hello")));

test("a proxy with a password and no scheme carries our requests, and those of an adapter's own fetch", async () => {
  const [asked, port] = [await startProxy("ann:p%40ss@"), await startSite()];
  expect(Buffer.from(await fetchBytes(`http://a.invalid:${port}`, 30_000)).toString()).toBe("hello");
  expect(await (await fetch(`http://b.invalid:${port}`)).text()).toBe("hello");
  expect(asked).toEqual(["a", "b"].map((name) => [`${name}.invalid:${port}`, `Basic ${btoa("ann:p@ss")}`]));
});

test("a SOCKS5 proxy is given the name, and carries the request", async () => {
  const asked = [];
  const proxy = createTcpServer(async (client) => {
    await once(
      client.on("error", () => {}),
      "data",
    );
    client.write(Buffer.of(5, 0));
    const [request] = await once(client, "data");
    asked.push(request.subarray(5, -2).toString());
    client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    client.pipe(connect(request.readUInt16BE(request.length - 2), "127.0.0.1").on("error", () => {})).pipe(client);
  });
  setProxy(`socks5://127.0.0.1:${await listen(proxy)}`);
  const bytes = await fetchBytes(`http://a.invalid:${await startSite()}`, 30_000);
  expect([Buffer.from(bytes).toString(), asked]).toEqual(["hello", ["a.invalid"]]);
});

test.each([
  ["corp.test", "git.corp.test", true],
  ["a.test, .CORP.test", "corp.test", true],
  ["*.corp.test", "git.corp.test", true],
  ["corp.test:443", "git.corp.test", true],
  ["a.test,*", "corp.test", true],
  ["", "localhost", false],
  ["corp.test:8443", "corp.test", false],
  ["corp.test,", "notcorp.test", false],
])("with NO_PROXY=%s, whether %s is reached directly is %s", (exempt, host, isDirect) => {
  setProxy("127.0.0.1:1", exempt);
  expect(variableFor("https:", host, 443)).toBe(isDirect ? undefined : "HTTPS_PROXY");
});

test.each(["ftp://ann:hunter2@127.0.0.1:1", "http://ann:hunter2@"])("%s is named as the fault", async (address) => {
  setProxy(address);
  await expect(fetchBytes("https://a.invalid", 30_000)).rejects.toThrow(/^(?!.*hunter2).*HTTPS_PROXY must be/);
});

test.each([
  ["Slack", FakeSlack, slack, "U1"],
  ["Discord", FakeDiscord, discord, "1"],
])("%s's calls and its socket go through the proxy", async (_name, Fake, definition, id) => {
  const [fake] = [await Fake.start(), await startProxy()];
  fake.origin = fake.origin.replace("127.0.0.1", "chat.invalid");
  const hub = new RunningSource(definition, fake.driver, [{ kind: "person", id }]);
  onTestFinished(() => hub.stop().then(() => fake.close()));
  await hub.start();
  fake.say(id, "hello");
  await expect.poll(() => hub.texts).toEqual(["hello"]);
});

test("a push goes to the proxy, unless its name leads to a private address", async () => {
  const asked = await startProxy();
  const push = (host) => postToPublic({ endpoint: `https://${host}/`, headers: {}, body: Buffer.of() });
  await expect(push("push.invalid")).rejects.toThrow("the proxy answered 403");
  await expect(push("private.invalid")).rejects.toThrow("leads to a private address");
  expect(asked).toEqual([["push.invalid:443", undefined]]);
});
